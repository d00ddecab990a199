"""The typed parts of a message, and their wording for a Python caller.

A message is a sequence of plain text, ``Keyword``, ``Remedy`` and ``Accept``. The text is never changed. The other
parts are worded by the front end that shows the message, through its own ``Wording``.
"""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from enum import StrEnum, auto
from typing import Any


@dataclass(frozen=True)
class Keyword:
    """Something that the user gives: a keyword, a flag, a table's column or a control.

    Attributes:
        name: The library's keyword, without a role, such as ``hu_offset``.
        value: What to give, if the message says. A list holds placeholders, as in ``["X", "Y", "Z"]``.
        role: Of the scan that it is about, if there is one for each scan.
    """

    name: str
    value: str | float | list[str] | dict[str, str] | None = None
    role: str = "inspiration"

    @property
    def full_name(self) -> str:
        """With the role, as in ``expiration_mask``. The inspiration's has none."""
        return self.name if self.role == "inspiration" else f"{self.role}_{self.name}"


class Action(StrEnum):
    """The ways out that some front end offers by other means than a keyword."""

    SWAP_SCANS = auto()
    GIVE_EXPIRATION = auto()
    GIVE_SPACING = auto()
    GIVE_HU_OFFSET = auto()
    GIVE_MASK = auto()
    GIVE_MASK_LABELS = auto()
    CORRECT_MASK_LABELS = auto()
    GIVE_SOURCE = auto()
    GIVE_MODEL = auto()
    REMOVE_MODEL = auto()
    REPLACE_MODEL = auto()
    COPY_MODEL = auto()
    UPDATE_FOR_MODEL = auto()
    LEAVE_OUT_STEP = auto()
    OVERWRITE = auto()
    MOVE_FILES = auto()
    FEWER_WORKERS = auto()
    MORE_TIME = auto()
    INSTALL_PACKAGES = auto()


@dataclass(frozen=True, init=False)
class Remedy:
    """A way out, as a clause that a front end may put in its own words. ``parts`` say it for all the others."""

    action: Action
    parts: tuple[str | Keyword, ...]

    def __init__(self, action: Action, *parts: str | Keyword) -> None:
        object.__setattr__(self, "action", action)
        object.__setattr__(self, "parts", parts)

    @property
    def starts_sentence(self) -> bool:
        """Whether other words for it need a capital."""
        return isinstance(self.parts[0], str) and self.parts[0][:1].isupper()


@dataclass(frozen=True)
class Accept:
    """The way out of a plausibility check: to overrule it. It follows other advice, and goes before the full stop."""

    check: str


Part = str | Keyword | Remedy | Accept
Message = tuple[Part, ...]


class Wording:
    """Words a message for a Python caller. Each other front end overrides what it says differently."""

    def word(self, parts: Iterable[Part]) -> str:
        """The message as text."""
        return "".join(map(self._word_part, parts))

    def word_keyword(self, keyword: Keyword) -> str:
        """As in ``hu_offset=-1024``, or ``expiration_mask=`` without a value."""
        return f"{keyword.full_name}={_as_python(keyword.value)}"

    def word_remedy(self, remedy: Remedy) -> str:
        """The clause, with its keywords worded."""
        return self.word(remedy.parts)

    def word_accept(self, accept: Accept) -> str:
        """The clause, with the comma that joins it to the advice before it."""
        return f", or give {self.word_keyword(Keyword('accept', accept.check))} if this is right"

    def _word_part(self, part: Part) -> str:
        match part:
            case Keyword():
                return self.word_keyword(part)
            case Remedy():
                return self.word_remedy(part)
            case Accept():
                return self.word_accept(part)
        return part


def format_value(value: str | float | list[str] | dict[str, str]) -> str:
    """A keyword's value as it is typed on a command line or into a table."""
    if isinstance(value, dict):
        return ",".join(f"{key}={item}" for key, item in value.items())
    if isinstance(value, list):
        return ",".join(value)
    return value if isinstance(value, str) else f"{value:g}"


def _as_python(value: str | float | list[str] | dict[str, str] | None) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_as_python(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(value)}]"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else format_value(value)


def encode_part(part: Part) -> Any:
    """A part as JSON."""
    if isinstance(part, Remedy):
        return {"action": part.action.value, "parts": list(map(encode_part, part.parts))}
    return part if isinstance(part, str) else asdict(part)


def decode_part(encoded: Any) -> Any:
    """The part that ``encode_part`` was given."""
    if isinstance(encoded, str):
        return encoded
    if "action" in encoded:
        return Remedy(Action(encoded["action"]), *map(decode_part, encoded["parts"]))
    return Accept(**encoded) if "check" in encoded else Keyword(**encoded)
