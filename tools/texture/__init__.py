"""Fitting the bundled subtype and tissue models: real lung, planted disease and simulated scanners."""
