"""The scans of a visit. Every per-scan name comes from here."""

from enum import StrEnum


class Role(StrEnum):
    """What a scan is for. The inspiration's things have plain names, and the others' carry their role."""

    INSPIRATION = "inspiration"
    EXPIRATION = "expiration"

    def prefixed(self, name: str) -> str:
        """The name of a map, fact, keyword or table column, such as ``expiration_lungs``."""
        return name if self is Role.INSPIRATION else f"{self}_{name}"

    def suffixed(self, name: str) -> str:
        """The name of a measure, such as ``volume_expiration``."""
        return name if self is Role.INSPIRATION else f"{name}_{self}"

    def titled(self, title: str) -> str:
        """The title of a map, a measure or a step, such as "Volume, expiration"."""
        return title if self is Role.INSPIRATION else f"{title}, {self}"


INSPIRATION = Role.INSPIRATION
EXPIRATION = Role.EXPIRATION
