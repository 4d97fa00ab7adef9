"""A static linter for database connection leaks."""

from leaklint.project.api import lint
from leaklint.project.findings import Finding, Place, Result, UsageError

__all__ = ["Finding", "Place", "Result", "UsageError", "lint"]
__version__ = "0.1.0"
