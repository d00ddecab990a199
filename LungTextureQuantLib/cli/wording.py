"""Messages in the words of the command line."""

from ..core.remedies import Keyword, Wording, format_value

REPEATED_FLAGS = {
    "correlates": "correlate",
    "groups": "group",
    "masks": "mask",
    "models": "model",
    "outcomes": "outcome",
    "positives": "positive",
    "scans": "scan",
}
"""By keyword, the flags that are given once for each item of its list."""


class FlagWording(Wording):
    """Names flags, as in ``--expiration-hu-offset -1024``."""

    def word_keyword(self, keyword: Keyword) -> str:
        flag = "--" + REPEATED_FLAGS.get(keyword.full_name, keyword.full_name).replace("_", "-")
        if keyword.value is None or keyword.value is True:
            return flag
        return f"{flag} {format_value(keyword.value)}"


FLAGS = FlagWording()
