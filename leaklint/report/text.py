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
    files = count(result.files_checked, "file")
    errors = sum(finding.level == "error" for finding in result.findings)
    found = f"Found {count(errors, 'error')} and {count(len(result.findings) - errors, 'warning')}"
    sentences = [f"{found if result.findings else 'No findings'} in {files}."]
    if result.in_baseline:
        sentences.append(f"The baseline holds back {result.in_baseline}.")
    if result.stale:
        sentences.append(f"{count(result.stale, 'finding')} in the baseline did not occur.")
    return " ".join(sentences)


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
