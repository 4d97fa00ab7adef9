"""Findings in the protocol's terms: lines and characters from 0, characters in the units that the client chose."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from lsprotocol import types
from pygls.uris import from_fs_path
from pygls.workspace import PositionCodec

from leaklint.project.findings import UNUSED_SUPPRESSION, Finding, Place
from leaklint.project.noqa import additions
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
        for line, column, text in additions(path, self._texts[path], [finding]):
            edit = types.TextEdit(self.range(Place(path, line, column, line, column)), text)
            yield self._action(f"Suppress {finding.code} on this line", finding, uri, [edit])

    def _action(self, title: str, finding: Finding, uri: str, edits: list[types.TextEdit]) -> types.CodeAction:
        change = types.WorkspaceEdit(changes={uri: edits})
        return types.CodeAction(title, types.CodeActionKind.QuickFix, [self.diagnostic(finding)], edit=change)

    def range(self, place: Place) -> types.Range:
        start, end = (place.line, place.column), (place.end_line, place.end_column)
        return types.Range(self._position(place.path, *start), self._position(place.path, *end))

    def _position(self, path: str, line: int, column: int) -> types.Position:
        text = "".join(self._lines_of(path)[line - 1 : line])
        return types.Position(line - 1, self._codec.client_num_units(text[: column - 1]))
