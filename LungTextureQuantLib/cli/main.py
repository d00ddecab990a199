"""The ``lungtexturequant`` command."""

import signal
import sys
from collections.abc import Sequence

from ..core.errors import LungTextureQuantError
from .arguments import build_parser

DONE, BAD_INPUT, INTERRUPTED = 0, 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    options = vars(build_parser().parse_args(arguments))
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it cleans up, as Ctrl+C does
    try:
        from . import commands

        getattr(commands, options.pop("run"))(**options)
    except LungTextureQuantError as error:
        print(f"lungtexturequant: error: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("lungtexturequant: cancelled", file=sys.stderr)
        return INTERRUPTED
    finally:
        signal.signal(signal.SIGTERM, previous)
    return DONE
