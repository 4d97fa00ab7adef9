"""The default format: `path:line:col: CODE message`, as flake8 prints it."""

from __future__ import annotations

import os

from leaklint.project.findings import Finding, Result


def shown_path(path: str) -> str:
    """Relative to the working directory, if it is below it."""
    return path.removeprefix(os.path.join(os.getcwd(), ""))


def printable(text: str) -> str:
    """Text from a source file or its name must not be able to forge a line or a terminal escape."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def line(finding: Finding) -> str:
    place = finding.place
    return printable(f"{shown_path(place.path)}:{place.line}:{place.column}: {finding.code} {finding.message}")


def summary(result: Result) -> str:
    files = _count(result.files_checked, "file")
    if not result.findings:
        return f"No findings in {files}."
    errors = sum(finding.level == "error" for finding in result.findings)
    return f"Found {_count(errors, 'error')} and {_count(len(result.findings) - errors, 'warning')} in {files}."


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
