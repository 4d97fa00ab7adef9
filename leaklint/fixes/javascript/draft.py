"""Collects the edits of one fix, and answers questions about the source around them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property

from tree_sitter import Node

from leaklint.fixes.edits import Edit, Fix
from leaklint.frontends.javascript import syntax
from leaklint.frontends.javascript.reader import Script

SCOPES = syntax.FUNCTIONS | syntax.FUNCTION_DECLARATIONS | {"method_definition"}
_CALLS = ("call_expression", "new_expression")
_INDENT = re.compile(rb"[ \t]*")


class Draft:
    def __init__(self, script: Script) -> None:
        self.script = script
        self.source = script.source
        self._changes: list[tuple[int, int, str]] = []

    def call_ending(self, line: int, column: int) -> Node | None:
        offset = self.offset(line, column)
        node = self.script.root and self.script.root.descendant_for_byte_range(offset - 1, offset)
        return next((n for n in (node, *ancestors(node)) if n.type in _CALLS), None) if node else None

    def offset(self, line: int, column: int) -> int:
        lines = self.script.lines
        return len("\n".join([*lines[: line - 1], lines[line - 1][: column - 1]]).encode())

    def line_start(self, offset: int) -> int:
        return self.source.rfind(b"\n", 0, offset) + 1

    def line_end(self, offset: int) -> int:
        end = self.source.find(b"\n", offset)
        return len(self.source) if end < 0 else end

    def indent(self, node: Node) -> str:
        found = _INDENT.match(self.source, self.line_start(node.start_byte))
        return found[0].decode() if found else ""

    def has_own_lines(self, node: Node) -> bool:
        """Whether only a comment shares its lines."""
        after = self.source[node.end_byte : self.line_end(node.end_byte)].strip()
        is_first = not self.source[self.line_start(node.start_byte) : node.start_byte].strip()
        return is_first and (not after or after.startswith(b"//"))

    @cached_property
    def quote(self) -> str:
        """The file's own habit, as its first string shows it."""
        first = next((node for node in descendants(self.script.root) if node.type == "string"), None)
        return syntax.text(first)[:1] or "'"

    def replace(self, start: int, end: int, text: str) -> None:
        self._changes.append((start, end, text))

    def insert(self, offset: int, text: str) -> None:
        self.replace(offset, offset, text)

    def remove(self, statement: Node) -> None:
        """With its line, unless a comment is there too."""
        start, end = self.line_start(statement.start_byte), self.line_end(statement.end_byte)
        rest = self.source[statement.end_byte : end]
        if rest.strip():
            self.replace(statement.start_byte, end - len(rest.lstrip()), "")
        else:
            self.replace(start - 1, end, "")

    def shift(self, start: int, end: int, within: Node, step: str) -> None:
        """Indents the lines that begin in a range, apart from those inside a string and those being removed."""
        fixed = [(n.start_byte, n.end_byte) for n in descendants(within) if n.type in ("string", "template_string")]
        fixed += [(first, last) for first, last, _ in self._changes]
        for line in re.compile(rb"\n(?=[^\n]*\S)").finditer(self.source, start, end):
            if not any(first < line.end() < last for first, last in fixed):
                self.insert(line.end(), step)

    def fix(self, title: str, is_safe: bool = False) -> Fix:
        edits = []
        for start, end, text in sorted(self._changes, key=lambda change: change[:2]):
            span = self.script.span(start, end)
            edits.append(Edit(span.line, span.column, span.end_line, span.end_column, text))
        return Fix(title, tuple(edits), is_safe)


def ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        yield (node := node.parent)


def descendants(node: Node | None) -> Iterator[Node]:
    """In order, itself first."""
    waiting = [node] if node else []
    while waiting:
        yield (node := waiting.pop())
        waiting += reversed(node.named_children)


def mentions(node: Node, name: str) -> list[Node]:
    kinds = ("identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern", "type_identifier")
    return [each for each in descendants(node) if each.type in kinds and syntax.text(each) == name]


def scope_of(node: Node) -> Node:
    return next(above for above in ancestors(node) if above.type in SCOPES or above.parent is None)


def semicolon(statement: Node) -> str:
    return ";" if syntax.text(statement).endswith(";") else ""
