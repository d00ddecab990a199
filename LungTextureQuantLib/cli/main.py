"""The ``lungtexturequant`` command."""

import argparse
import atexit
import gc
import io
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from ..core.errors import LungTextureQuantError
from ..core.notices import collect_notices
from ..core.version import VERSION
from .commands import COMMANDS
from .wording import FLAGS

DONE, BAD_INPUT, INTERRUPTED = 0, 2, 130
STOP_SIGNALS = [signal.Signals[name] for name in ("SIGTERM", "SIGHUP") if name in signal.Signals.__members__]
"""Windows has no SIGHUP."""
OBJECTS_BETWEEN_COLLECTIONS = 50_000


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="lungtexturequant", description="Quantitative lung CT. For research; not a medical device."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {VERSION}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in COMMANDS:
        command.add_to(commands)
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a log file on Windows cannot take every sign
    options = vars(build_parser().parse_args(arguments))
    try:
        with _stop_cleanly(), _print_notices():
            return options.pop("run")(**options) or DONE
    except LungTextureQuantError as error:
        _tell(f"lungtexturequant: error: {error.word(FLAGS)}")
        return BAD_INPUT
    except KeyboardInterrupt:
        _tell("lungtexturequant: cancelled")
        return INTERRUPTED


def run_program() -> int:
    """``main`` in a process of its own, which need not search the libraries' many objects for cycles so often."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # or Python would search them all once more as it ends
    return main()


@contextmanager
def _stop_cleanly() -> Iterator[None]:
    """Let the signals clean up as Ctrl+C does. One that is ignored, as SIGHUP is under ``nohup``, stays so."""
    with ExitStack() as stack:
        for number in STOP_SIGNALS:
            if signal.getsignal(number) != signal.SIG_IGN:
                previous = signal.signal(number, signal.default_int_handler)
                stack.callback(signal.signal, number, previous)
        yield


@contextmanager
def _print_notices() -> Iterator[None]:
    """They come last, however the command ends, so that no progress scrolls them away."""
    with collect_notices() as notices:
        try:
            yield
        finally:
            for notice in notices:
                _tell(notice)


def _tell(message: str) -> None:
    with suppress(OSError):  # the terminal is gone after a hang-up
        print(message, file=sys.stderr)
