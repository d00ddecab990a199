"""The measures as a DICOM structured report after template TID 1500, with a measurement group for each region."""

import highdicom as hd
from pydicom.dataset import Dataset
from pydicom.sr.codedict import codes

from ..core.measures import MeasureKind
from ..core.outputs import Measure
from ..core.version import VERSION
from .dicom_codes import measure_codes, own_code, site_of, unit_code
from .dicom_segmentation import PROGRAM, deriving, new_series
from .dicom_source import SourceSeries
from .results import Results

DEVICE_UID = "2.25.96314425587210369440613577930254741907"
"""Names this program as the observer."""


def measurement_report(results: Results, source: SourceSeries, segmentations: dict[str, Dataset]) -> Dataset:
    """``segmentations`` are those of the same export by map name. Quality findings go with the whole lungs."""
    regions: dict[str, list[Measure]] = {}
    for row in results.measures:
        regions.setdefault(row.region, []).append(row)
    kinds = results.measure_kinds()
    with deriving():
        groups = {name: _group(name, rows, kinds, source, segmentations) for name, rows in regions.items()}
        remarks = ["For research; not a medical device.", *(finding.message for finding in results.findings)]
        groups["lungs"][0].ContentSequence.extend(
            hd.sr.TextContentItem(own_code("remark", "Remark on quality"), text, hd.sr.RelationshipTypeValues.CONTAINS)
            for text in remarks
        )
        device = hd.sr.DeviceObserverIdentifyingAttributes(DEVICE_UID, name=PROGRAM)
        context = hd.sr.ObservationContext(observer_device_context=hd.sr.ObserverContext(codes.DCM.Device, device))
        report = hd.sr.MeasurementReport(context, codes.LN.CTUnspecifiedBodyRegion, list(groups.values()))
        evidence = [*source.headers, *segmentations.values()]
        return hd.sr.EnhancedSR(evidence, report[0], is_complete=True, **new_series("Lung measures", 0))


def _group(
    region: str,
    rows: list[Measure],
    kinds: dict[str, MeasureKind],
    source: SourceSeries,
    segmentations: dict[str, Dataset],
) -> "hd.sr.MeasurementsAndQualitativeEvaluations":
    """A side or a lobe refers to its segment. The other regions span several, so their sites alone name them."""
    content = {
        "finding_sites": [hd.sr.FindingSite(*site_of(region))],
        "algorithm_id": hd.sr.AlgorithmIdentification(PROGRAM, VERSION),
        "measurements": [_measurement(row, kinds[row.measure]) for row in rows],
    }
    for seg in (segmentations[name] for name in ("lungs", "lobes") if name in segmentations):
        for segment in seg.SegmentSequence:
            if segment.TrackingID == region:
                series = hd.sr.SourceSeriesForSegmentation(source.headers[0].SeriesInstanceUID)
                return hd.sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
                    hd.sr.TrackingIdentifier(segment.TrackingUID, region),
                    referenced_segment=hd.sr.ReferencedSegment(
                        seg.SOPClassUID, seg.SOPInstanceUID, segment.SegmentNumber, source_series=series
                    ),
                    **content,
                )
    return hd.sr.MeasurementsAndQualitativeEvaluations(hd.sr.TrackingIdentifier(hd.UID(), region), **content)


def _measurement(row: Measure, kind: MeasureKind) -> "hd.sr.Measurement":
    concept, derivation = measure_codes(row.measure, kind)
    return hd.sr.Measurement(concept, row.value, unit_code(row.unit), derivation=derivation)
