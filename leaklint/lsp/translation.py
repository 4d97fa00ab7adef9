"""Findings in the protocol's terms: lines and characters from 0, characters in the units that the client chose."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from lsprotocol import types
from pygls.uris import from_fs_path
from pygls.workspace import PositionCodec

from leaklint.fixes.edits import Edit
from leaklint.project.findings import UNUSED_SUPPRESSION, Finding, Place
from leaklint.project.fixes import fix_for
from leaklint.project.noqa import suppressing_edits
from leaklint.project.texts import Texts

_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}


class Translation:
    """Of the texts that the findings were found in."""

    def __init__(self, texts: Texts, codec: PositionCodec) -> None:
        self._texts = texts
        self._codec = codec
        # Not pygls's own lines, which also break at form feeds.
        self._lines_of = cache(lambda path: texts[path].split("\n"))

    def diagnostic(self, finding: Finding) -> types.Diagnostic:
        related = [
            types.DiagnosticRelatedInformation(types.Location(from_fs_path(at.path) or "", self.range(at)), at.label)
            for at in finding.trail
        ]
        return types.Diagnostic(
            range=self.range(finding.place),
            message=finding.message,
            severity=_SEVERITIES[finding.level],
            code=finding.code,
            source="leaklint",
            tags=[types.DiagnosticTag.Unnecessary] if finding.code == UNUSED_SUPPRESSION else None,
            related_information=related,
        )

    def actions(self, finding: Finding, uri: str) -> Iterator[types.CodeAction]:
        path = finding.place.path
        if fix := fix_for(finding, self._texts.source(path)):
            title = fix.title if fix.is_safe else f"{fix.title} (can change behaviour)"
            yield self._action(title, finding, uri, fix.all_edits, fix.is_safe)
        if edits := suppressing_edits(path, self._texts[path], [finding]):
            yield self._action(f"Suppress {finding.code} on this line", finding, uri, edits, False)

    def _action(self, title: str, finding: Finding, uri: str, edits: list[Edit], is_safe: bool) -> types.CodeAction:
        places = (Place(finding.place.path, e.line, e.column, e.end_line, e.end_column) for e in edits)
        changes = [types.TextEdit(self.range(place), edit.text) for place, edit in zip(places, edits, strict=True)]
        return types.CodeAction(
            title=title,
            kind=types.CodeActionKind.QuickFix,
            diagnostics=[self.diagnostic(finding)],
            is_preferred=is_safe,
            edit=types.WorkspaceEdit(changes={uri: changes}),
        )

    def range(self, place: Place) -> types.Range:
        start, end = (place.line, place.column), (place.end_line, place.end_column)
        return types.Range(self._position(place.path, *start), self._position(place.path, *end))

    def _position(self, path: str, line: int, column: int) -> types.Position:
        text = "".join(self._lines_of(path)[line - 1 : line])
        return types.Position(line - 1, self._codec.client_num_units(text[: column - 1]))
