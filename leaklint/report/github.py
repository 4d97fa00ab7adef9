"""GitHub Actions annotations."""

from __future__ import annotations

from leaklint.project.findings import Finding, Result
from leaklint.report import text
from leaklint.report.page import Page
from leaklint.report.repository import Repository

_IN_MESSAGE = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_IN_PROPERTY = _IN_MESSAGE | {":": "%3A", ",": "%2C"}


def render(result: Result, page: Page) -> str:
    repository = Repository()
    return "".join(_annotation(finding, repository) for finding in result.findings)


def _annotation(finding: Finding, repository: Repository) -> str:
    place = finding.place
    properties = {"file": repository.path(place.path), "line": place.line, "endLine": place.end_line}
    if place.line == place.end_line:  # GitHub refuses columns on a range of lines.
        properties |= {"col": place.column, "endColumn": place.end_column}
    properties["title"] = f"leaklint {finding.code}"
    listed = ",".join(f"{name}={_escaped(str(value), _IN_PROPERTY)}" for name, value in properties.items())
    # The log shows only the message, so it repeats the place.
    return f"::{finding.level} {listed}::{_escaped(text.line(finding), _IN_MESSAGE)}\n"


def _escaped(value: str, escapes: dict[str, str]) -> str:
    return text.printable(value.translate(str.maketrans(escapes)))
