"""What the user must hear of though nothing failed, such as where an edited file was kept.

Notices are warnings of the logger ``LungTextureQuantLib``, which Python prints unless logging is set up otherwise.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

LOGGER = logging.getLogger("LungTextureQuantLib")


class _Collector(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.notices: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.notices.append(record.getMessage())


def notify(notice: str) -> None:
    LOGGER.warning(notice)


@contextmanager
def collect_notices() -> Iterator[list[str]]:
    """Yield a list that fills with the notices, for a front end to show when the work is over."""
    collector = _Collector()
    LOGGER.addHandler(collector)
    try:
        yield collector.notices
    finally:
        LOGGER.removeHandler(collector)
