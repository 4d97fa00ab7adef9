"""flake8's `%`-templates, which editors pass as `--format`."""

from __future__ import annotations

from leaklint.project.findings import Result, UsageError
from leaklint.report.page import Page
from leaklint.report.text import printable, shown_path

_SAMPLE = {"path": "a.py", "row": 1, "col": 1, "code": "LK101", "text": ""}


def checked(template: str) -> str:
    try:
        template % _SAMPLE
    except KeyError as error:
        raise UsageError(f"unknown field {error} in --format; the fields are {', '.join(_SAMPLE)}") from error
    except (ValueError, TypeError) as error:
        raise UsageError(f"--format is not a valid template: {error}") from error
    return template


def render(template: str, result: Result, page: Page) -> str:
    rows = (
        (printable(shown_path(f.place.path)), f.place.line, f.place.column, f.code, printable(f.message))
        for f in result.findings
    )
    return "".join(template % dict(zip(_SAMPLE, row, strict=True)) + "\n" for row in rows)
