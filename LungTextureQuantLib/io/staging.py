"""Hidden names to write under, and the clearing of those that a killed run left behind.

A run holds a lock for as long as its names are in use. The system frees that lock however the run ends.
"""

import os
import platform
import re
import shutil
import sqlite3
import uuid
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

HIDDEN_NAME = re.compile(r"\.(?P<label>.+)\.(?P<token>[0-9a-f]{12}|[0-9a-f]{20})\.(partial|replaced)")
LABEL_LENGTH = 40
"""Characters, which at four bytes each leave room within a file name's 255."""


class Stage(NamedTuple):
    """``partial`` is being written or deleted. ``replaced`` is what lay at the target, on its way out."""

    partial: Path
    replaced: Path
    lock: Path

    @classmethod
    def named(cls, folder: Path, label: str, token: str) -> "Stage":
        return cls(*(folder / f".{label}.{token}.{state}" for state in cls._fields))

    def clear(self) -> None:
        """``replaced`` is never deleted here, as it may be the only copy."""
        with suppress(OSError):
            if self.partial.is_file():
                self.partial.unlink()
            shutil.rmtree(self.partial, ignore_errors=True)
            self.lock.unlink(missing_ok=True)


@contextmanager
def open_stage(target: Path) -> Iterator[Stage]:
    """Yield new names beside the target, which no other run touches while this one lives."""
    target.parent.mkdir(parents=True, exist_ok=True)
    stage = Stage.named(target.parent, _label(target), _machine_token() + uuid.uuid4().hex[:12])
    stage.lock.touch()
    with ExitStack() as stack:
        stack.callback(stage.clear)
        with suppress(sqlite3.Error):  # on a file system without locks, no other run can take it either
            stack.enter_context(_hold(stage.lock))
        yield stage


def clear_dead_stages(target: Path) -> list[Stage]:
    """Delete what dead runs were writing beside the target, and return this target's stages that hold a ``replaced``.

    Those of other targets count only if they are from this machine, since some file systems share no locks.
    """
    try:
        matches = filter(None, map(HIDDEN_NAME.fullmatch, os.listdir(target.parent)))  # noqa: PTH208
    except OSError:
        return []
    interrupted = []
    for label, token in sorted({match.group("label", "token") for match in matches}):
        stage = Stage.named(target.parent, label, token)
        is_own = label == _label(target)
        if not (is_own or token.startswith(_machine_token())) or _is_live(stage):
            continue
        if not stage.replaced.exists():
            stage.clear()
        elif is_own:
            interrupted.append(stage)
    return interrupted


def _is_live(stage: Stage) -> bool:
    """A lock that cannot be tried counts as held."""
    if not stage.lock.exists():
        return False
    try:
        with _hold(stage.lock):
            return False
    except sqlite3.Error:
        return True


@contextmanager
def _hold(path: Path) -> Iterator[None]:
    with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as lock:
        lock.execute("PRAGMA journal_mode=OFF")
        lock.execute("BEGIN EXCLUSIVE")
        yield


def _label(target: Path) -> str:
    if len(target.name) <= LABEL_LENGTH:
        return target.name
    return f"{target.name[:LABEL_LENGTH]}-{zlib.crc32(os.fsencode(target.name)):08x}"


def _machine_token() -> str:
    return f"{zlib.crc32(os.fsencode(platform.node())):08x}"
