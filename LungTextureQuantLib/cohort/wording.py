"""Messages in the words of a batch, where a case's inputs are the columns of a table."""

from collections.abc import Iterable, Iterator

from ..core.errors import LungTextureQuantError
from ..core.remedies import Accept, Action, Keyword, Part, Remedy, Wording, format_value
from .cohort_table import OPTIONS

OF_ONE_CASE = {
    Action.SWAP_SCANS,
    Action.GIVE_EXPIRATION,
    Action.GIVE_SPACING,
    Action.GIVE_HU_OFFSET,
    Action.GIVE_MASK,
    Action.GIVE_MASK_LABELS,
    Action.CORRECT_MASK_LABELS,
}
"""What is done in the table, whichever front end runs the batch."""


def name_columns(error: LungTextureQuantError) -> LungTextureQuantError:
    """The error with the table's columns worded. What holds for the whole run is left for the front end to word."""
    return LungTextureQuantError(*_name_columns(error.parts), private=error.private)


def _name_columns(parts: Iterable[Part]) -> Iterator[Part]:
    for part in parts:
        if isinstance(part, Accept):
            yield f", or give {_word_column(Keyword('accept', part.check))} if this is right"
        elif isinstance(part, Keyword) and part.full_name in OPTIONS:
            yield _word_column(part)
        elif isinstance(part, Remedy) and part.action in OF_ONE_CASE:
            yield from _name_columns(part.parts)
        else:
            yield part


def _word_column(keyword: Keyword) -> str:
    column = f"the column '{keyword.full_name}'"
    return column if keyword.value is None else f"{format_value(keyword.value)} in {column}"


class _FileWording(Wording):
    """Plain words, as a file does not know from which front end its reader will run the batch again."""

    def word_keyword(self, keyword: Keyword) -> str:
        return keyword.full_name.replace("_", " ")


def word_for_file(error: LungTextureQuantError) -> str:
    """A case's failure without its private detail."""
    parts = list(_name_columns(error.parts))
    if error.private:
        parts.append(" (The details may identify a patient. A run of this case alone shows them.)")
    return _FileWording().word(parts)


class Cause(str):
    """Why a case failed, worded for a Python caller. Another front end words its ``error``."""

    error: LungTextureQuantError

    @classmethod
    def of(cls, error: LungTextureQuantError) -> "Cause":
        """From the error that stopped the case."""
        error = name_columns(error)
        cause = cls(error)
        cause.error = error
        return cause
