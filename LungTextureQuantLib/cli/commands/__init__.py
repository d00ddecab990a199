"""A file for each command, whose ``add_to`` declares it.

Each imports the library only when it runs, so that ``--help`` answers at once.
"""

from . import analyze, batch, cohort, compare, export, register, reproduce, train

COMMANDS = (analyze, compare, register, batch, export, train, cohort, reproduce)
