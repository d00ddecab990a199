"""Reading scans and masks; writing and reading results folders."""
