"""Change between two visits of one patient. Start at ``comparing``."""
