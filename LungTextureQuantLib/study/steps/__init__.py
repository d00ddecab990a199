"""The steps, in running order."""

from . import density, lungs, motion, multiscale, pairing, patterns, phenotypes, prm, regions, report, subtypes, tissue

STEPS = {
    module.STEP.name: module.STEP
    for module in (
        lungs,
        regions,
        pairing,
        density,
        subtypes,
        tissue,
        motion,
        prm,
        multiscale,
        phenotypes,
        patterns,
        report,
    )
}
