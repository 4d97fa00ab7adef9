"""SARIF 2.1.0, as GitHub's code scanning reads it."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

from leaklint import __version__
from leaklint.fixes.edits import Edit, Fix
from leaklint.project.discovery import language_for
from leaklint.project.findings import Finding, Place, Result
from leaklint.project.fixes import fix_for
from leaklint.project.texts import Texts
from leaklint.report import manual
from leaklint.report.json import dumped
from leaklint.report.page import Page
from leaklint.report.redaction import may_hold_secret
from leaklint.report.repository import Repository
from leaklint.rules.rule import Rule, all_rules

Json = dict[str, Any]
_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_LONGEST_DESCRIPTION = 1000


def render(result: Result, page: Page) -> str:
    repository = Repository()
    run = {
        "tool": {"driver": {"name": "leaklint", "version": __version__, "rules": [*map(_rule, all_rules().values())]}},
        "columnKind": "unicodeCodePoints",
        "results": [_result(*each, repository, page.texts) for each in repository.fingerprinted(result.findings)],
    }
    return dumped({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]})


def _rule(rule: Rule) -> Json:
    security = {"tags": ["security"], "security-severity": str(rule.security_severity)}
    return {
        "id": rule.code,
        "name": rule.name,
        "shortDescription": {"text": manual.summary(rule)},
        "fullDescription": {"text": manual.what_goes_wrong(rule)[:_LONGEST_DESCRIPTION]},
        "help": {"text": manual.page(rule), "markdown": manual.page(rule)},
        "defaultConfiguration": {"level": rule.level, "enabled": rule.is_default},
        "properties": security if rule.security_severity else {"tags": ["reliability"]},
    }


def _result(finding: Finding, fingerprint: str, repository: Repository, texts: Texts) -> Json:
    result = {
        "ruleId": finding.code,
        "ruleIndex": list(all_rules()).index(finding.code),
        "level": finding.level,
        "message": _message(finding.message),
        "locations": [_location(finding.place, repository)],
        "partialFingerprints": {"leaklintStatement/v1": fingerprint},
    }
    if finding.trail:
        steps = [
            {"location": _location(step, repository) | {"message": _message(step.label)}} for step in finding.trail
        ]
        result["codeFlows"] = [{"threadFlows": [{"locations": steps}]}]
    path = finding.place.path
    fix = fix_for(finding, texts.source(path))
    if fix and not any(may_hold_secret(edit.text, language_for(path)) for edit in fix.all_edits):
        result["fixes"] = [_fix(fix, _artifact(path, repository))]
    return result


def _fix(fix: Fix, artifact: Json) -> Json:
    replacements = [{"deletedRegion": _region(edit), "insertedContent": {"text": edit.text}} for edit in fix.all_edits]
    return {
        "description": _message(fix.title),
        "artifactChanges": [{"artifactLocation": artifact, "replacements": replacements}],
        "properties": {"safe": fix.is_safe},
    }


def _message(text: str) -> Json:
    """Square brackets would make a link."""
    return {"text": re.sub(r"[\[\]]", r"\\\g<0>", text)}


def _location(place: Place, repository: Repository) -> Json:
    return {"physicalLocation": {"artifactLocation": _artifact(place.path, repository), "region": _region(place)}}


def _artifact(path: str, repository: Repository) -> Json:
    shown = repository.path(path)
    return {"uri": Path(shown).as_uri() if os.path.isabs(shown) else quote(os.fsencode(shown))}


def _region(place: Place | Edit) -> Json:
    return {
        "startLine": place.line,
        "startColumn": place.column,
        "endLine": place.end_line,
        "endColumn": place.end_column,
    }
