"""The steps, in running order."""

from . import (
    density,
    lobes,
    lungs,
    motion,
    multiscale,
    pairing,
    patterns,
    phenotypes,
    prm,
    regions,
    report,
    subtypes,
    tissue,
    vessels,
)

STEPS = {
    module.STEP.name: module.STEP
    for module in (
        lungs,
        vessels,
        lobes,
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
