"""Measurements on published packages: `python -m benchmarks.speed` and `python -m benchmarks.changes`."""
