"""One JSON array, with everything that is known of each finding."""

from __future__ import annotations

import json
from typing import Any

from msgspec.structs import asdict

from leaklint.project.findings import Place, Result
from leaklint.report.page import Page
from leaklint.report.text import shown_path


def dumped(document: object) -> str:
    """ASCII only, so that no text from a source file reaches a terminal raw; and `#` cannot start a CI command."""
    return json.dumps(document, indent=2).replace("\x7f", r"\u007f").replace("##", r"#\u0023") + "\n"


def render(result: Result, page: Page) -> str:
    return dumped(
        [
            {
                "code": finding.code,
                "level": finding.level,
                **_place(finding.place),
                "function": finding.function,
                "message": finding.message,
                "problem": finding.problem,
                "repair": finding.repair,
                "fix": finding.fix,
                "trail": [_place(step) | {"label": step.label} for step in finding.trail],
            }
            for finding in result.findings
        ]
    )


def _place(place: Place) -> dict[str, Any]:
    return {name: value for name, value in asdict(place).items() if name != "label"} | {"path": shown_path(place.path)}
