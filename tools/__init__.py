"""The scripts that fit the bundled models."""
