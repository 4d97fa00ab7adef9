"""Where chosen nodes are. LibCST's own provider places every node, at five times the cost."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import accumulate
from typing import Any

import libcst as cst
from libcst._nodes.internal import CodegenState

from leaklint.ir.source import Span

_UNWANTED = nullcontext()
_SOLID = re.compile(r"[^\s\\]|\Z")


class _Marking(CodegenState):
    """Regenerates the text, noting between which tokens each wanted node falls."""

    def __init__(self, tree: cst.Module, wanted: Sequence[cst.CSTNode]) -> None:
        super().__init__(tree.default_indent, tree.default_newline)
        self.marks: dict[cst.CSTNode, list[int]] = {node: [] for node in wanted}

    def before_codegen(self, node: cst.CSTNode) -> None:
        if node in self.marks:
            self.marks[node].append(len(self.tokens))

    after_codegen = before_codegen

    def record_syntactic_position(self, node: cst.CSTNode, **_: Any) -> AbstractContextManager[None]:  # type: ignore[override]
        return _Inner(self, node) if node in self.marks else _UNWANTED


class _Inner(AbstractContextManager[None]):
    """Marks a node again, this time without its brackets and white space."""

    def __init__(self, marking: _Marking, node: cst.CSTNode) -> None:
        self.marking = marking
        self.node = node

    def __enter__(self) -> None:
        self.marking.before_codegen(self.node)

    def __exit__(self, *_: object) -> None:
        self.marking.before_codegen(self.node)


def spans_of(tree: cst.Module, text: str, nodes: Sequence[cst.CSTNode], lines_before: int) -> list[Span]:
    marking = _Marking(tree, nodes)
    tree._codegen(marking)
    offsets = [0, *accumulate(map(len, marking.tokens))]
    line_starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    in_text = _alignment("".join(marking.tokens), text)

    def place(token: int, is_end: bool) -> tuple[int, int]:
        offset = in_text(offsets[min(token, len(offsets) - 1)], is_end)
        line = bisect_right(line_starts, offset)
        return line + lines_before, offset - line_starts[line - 1] + 1

    innermost = (marking.marks[node][len(marking.marks[node]) // 2 - 1 :] for node in nodes)
    return [Span(*place(marks[0], False), *place(marks[1], True)) for marks in innermost]


def _alignment(regenerated: str, text: str) -> Callable[[int, bool], int]:
    """LibCST loses some white space, as in `except E :`. The other characters still pair off in order."""
    if regenerated == text:
        return lambda offset, is_end: offset
    theirs, ours = ([match.start() for match in _SOLID.finditer(each)] for each in (regenerated, text))
    return lambda offset, is_end: ours[min(bisect_left(theirs, offset) - is_end, len(ours) - 1)] + is_end
