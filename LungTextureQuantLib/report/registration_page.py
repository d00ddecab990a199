"""The report of ``register``: one HTML file that needs nothing else, and holds no path, UID, name or date."""

import numpy as np

from ..core.volume import Volume
from ..io.results import Results
from .measure_tables import measure_table
from .planes import checkerboard_figure, choose_cuts, value_figure
from .rendering import embed_figure, render_template

COLUMNS = ("volume", "jacobian_median", "adi_median")
JACOBIAN_PERCENTILES = (1, 99)
MIN_JACOBIAN_REACH = 0.1
"""On each side of the middle of the colour scale, so that the noise of an even breath does not fill it."""


def registration_page(results: Results, hu: Volume, lungs: Volume) -> str:
    """``hu`` and ``lungs`` are the fixed scan's, on one upright grid."""
    maps = results.maps
    covered = maps["covered"].volume
    jacobian = maps["jacobian"].volume
    cuts = choose_cuts(lungs, lungs.array, True)
    values = jacobian.array[covered.resampled(jacobian.geometry, nearest=True, outside=0).array > 0]
    low, high = np.percentile(values, JACOBIAN_PERCENTILES)
    reach = max((high - low) / 2, MIN_JACOBIAN_REACH)
    limits = ((low + high) / 2 - reach, (low + high) / 2 + reach)
    if lungs.array.dtype == bool:  # a user's mask does not say which lung is which
        cuts = [cut._replace(title=cut.title.partition(",")[0]) for cut in cuts]
    return render_template(
        "registration.html",
        results=results,
        checkerboard=embed_figure(checkerboard_figure(hu, cuts, maps["registered_moving"].volume, covered)),
        jacobian=embed_figure(value_figure(hu, cuts, maps["jacobian"], covered, limits)),
        table=measure_table(results, "The fixed scan's lung that both scans show", COLUMNS),
        **results.record,
    )
