"""GitLab's Code Quality report."""

from __future__ import annotations

from leaklint.project.findings import Result
from leaklint.report.json import dumped
from leaklint.report.page import Page
from leaklint.report.repository import Repository

_SEVERITIES = {"error": "major", "warning": "minor"}


def render(result: Result, page: Page) -> str:
    repository = Repository()
    return dumped(
        [
            {
                "description": f"{finding.code} {finding.message}",
                "check_name": finding.code,
                "fingerprint": fingerprint,
                "severity": _SEVERITIES[finding.level],
                "location": {
                    "path": repository.path(finding.place.path),
                    "lines": {"begin": finding.place.line, "end": finding.place.end_line},
                },
            }
            for finding, fingerprint in repository.fingerprinted(result.findings)
        ]
    )
