"""Progress on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from ..core.progress import ProgressCallback


@contextmanager
def progress_display() -> Iterator[ProgressCallback]:
    """A bar on a terminal; in a log, a line for each activity."""
    from ..core.compiled import report_compilation

    with tqdm(
        total=1.0, disable=None, leave=False, bar_format="{desc:<34} {percentage:3.0f}% |{bar}| {elapsed}"
    ) as bar:
        shown = ""

        def show(fraction: float, message: str) -> None:
            nonlocal shown
            if not bar.disable:
                bar.set_description_str(message, refresh=message != shown)
                bar.update(fraction - bar.n)
            elif message != shown:
                print(f"{fraction:4.0%} {message}", file=sys.stderr, flush=True)
            shown = message

        with report_compilation(show) as callback:
            yield callback
