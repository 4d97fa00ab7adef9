"""Edits to a text, and how they are spliced into the bytes that it was decoded from."""

from __future__ import annotations

import codecs
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace


class Edit(Struct, frozen=True, order=True):
    """Lines and columns count from 1, columns in code points, after any BOM. The end is exclusive."""

    line: int
    column: int
    end_line: int
    end_column: int
    text: str


class Fix(Struct, frozen=True):
    title: str
    edits: tuple[Edit, ...]
    """In order, and apart from each other."""
    is_safe: bool = False
    """Whether every path that did not leak runs as it did."""
    imports: tuple[Edit, ...] = ()
    """Kept apart, since several fixes may ask for the same one."""

    @property
    def all_edits(self) -> list[Edit]:
        return combined([self])


def combined(fixes: Iterable[Fix]) -> list[Edit]:
    fixes = list(fixes)
    imports = sorted({edit for fix in fixes for edit in fix.imports})
    edits = [*imports, *(edit for fix in fixes for edit in fix.edits)]
    return sorted(edits, key=lambda edit: (edit.line, edit.column, edit.end_line, edit.end_column))


def with_line_ends(edit: Edit, lines: Sequence[bytes]) -> Edit:
    """The edit, ending its lines as the line that it is on ends."""
    nearest = (line for line in reversed(lines[max(edit.line - 2, 0) : edit.line]) if line.endswith((b"\n", b"\r")))
    line = next(nearest, b"\n")
    return replace(edit, text=edit.text.replace("\n", "\r\n" if line.endswith(b"\r\n") else chr(line[-1])))


def spliced(source: bytes, encoding: str, edits: Iterable[Edit]) -> bytes:
    """Every byte outside the edits is kept. Raises UnicodeError if the encoding cannot spell them."""
    mark = codecs.BOM_UTF8 if source.startswith(codecs.BOM_UTF8) else b""
    lines = [*source[len(mark) :].splitlines(keepends=True), b""]
    starts = [len(mark)]
    for line in lines:
        starts.append(starts[-1] + len(line))

    def offset(line: int, column: int) -> int:
        return starts[line - 1] + len(lines[line - 1].decode(encoding)[: column - 1].encode(encoding))

    pieces, copied = [], 0
    for edit in edits:
        pieces += [source[copied : offset(edit.line, edit.column)], edit.text.encode(encoding)]
        copied = offset(edit.end_line, edit.end_column)
    return b"".join([*pieces, source[copied:]])


def moved_line(line: int, column: int, edits: Iterable[Edit]) -> int:
    """The line on which a place ends up after the edits."""
    before = [edit for edit in edits if (edit.end_line, edit.end_column) <= (line, column)]
    return line + sum(_breaks(edit.text) - (edit.end_line - edit.line) for edit in before)


def _breaks(text: str) -> int:
    return text.count("\n") or text.count("\r")
