"""Lists of names, as users give them."""

from collections.abc import Sequence


def split_names(names: str | Sequence[str]) -> tuple[str, ...]:
    """Each name once, from one text or several, with commas between the names."""
    parts = (part.strip() for name in ([names] if isinstance(names, str) else names) for part in name.split(","))
    return tuple(dict.fromkeys(filter(None, parts)))
