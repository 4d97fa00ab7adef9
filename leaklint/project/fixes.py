"""The fix for one finding."""

from __future__ import annotations

from msgspec.structs import replace

from leaklint.fixes.edits import Fix, with_line_ends
from leaklint.fixes.languages import fixer_for
from leaklint.frontends.languages import frontend_for
from leaklint.ir.remedies import SetOptions
from leaklint.ir.source import Module, Span
from leaklint.project.discovery import language_for
from leaklint.project.findings import Finding
from leaklint.project.settings import Settings


def fix_for(finding: Finding, source: bytes) -> Fix | None:
    """The edits that repair a finding, given the bytes of its file. They have not been analysed again."""
    return fixes_for([finding], source)[0]


def fixes_for(findings: list[Finding], source: bytes) -> list[Fix | None]:
    """The same for several findings in one file, which is read once."""
    if not any(finding.remedy for finding in findings):
        return [None] * len(findings)
    path = findings[0].place.path
    module = frontend_for(language_for(path)).read_module(path, source, True)
    lines = source.splitlines(keepends=True)
    return [(fix := _plan(finding, module)) and _with_line_ends(fix, lines) for finding in findings]


def with_fixability(finding: Finding, module: Module, settings: Settings) -> Finding:
    """Says on the finding which kind of fix it has, so that a cached run can count them without the source."""
    if finding.remedy is None:
        return finding
    if isinstance(remedy := finding.remedy, SetOptions):
        options = tuple((name, _with_timeout(value, settings.acquire_timeout)) for name, value in remedy.options)
        finding = replace(finding, remedy=replace(remedy, options=options))
    fix = _plan(finding, module)
    return replace(finding, fix="safe" if fix.is_safe else "unsafe") if fix else replace(finding, remedy=None)


def _with_timeout(value: str, seconds: float) -> str:
    return value.replace("{seconds}", f"{seconds:g}").replace("{milliseconds}", str(round(seconds * 1000)))


def _plan(finding: Finding, module: Module) -> Fix | None:
    place = finding.place
    span = Span(place.line, place.column, place.end_line, place.end_column)
    try:
        return fixer_for(module.language).plan(module, span, finding.remedy) if finding.remedy else None
    except Exception:  # A fault in working out a fix must not cost the finding.
        return None


def _with_line_ends(fix: Fix, lines: list[bytes]) -> Fix:
    edits, imports = (tuple(with_line_ends(edit, lines) for edit in group) for group in (fix.edits, fix.imports))
    return replace(fix, edits=edits, imports=imports)
