"""``python -m LungTextureQuantLib``."""

import sys

from .cli.main import run_program

sys.exit(run_program())
