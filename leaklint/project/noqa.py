"""Writes the comments that suppress findings."""

from __future__ import annotations

from collections.abc import Iterable

from leaklint.frontends.languages import frontend_for
from leaklint.project.findings import Finding
from leaklint.project.suppressions import Comments
from leaklint.project.texts import language_for


def additions(path: str, text: str, findings: Iterable[Finding]) -> list[tuple[int, int, str]]:
    language = language_for(path)
    return list(Comments(path, language, text, frontend_for(language).comments).additions(findings))
