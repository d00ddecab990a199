"""The command line, and the worker process that Slicer starts."""
