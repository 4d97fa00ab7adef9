"""Everything that needs LibCST, which is slow to import and so is loaded on first use."""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache

import libcst as cst

from leaklint.frontends.python import limits
from leaklint.frontends.python.diagnosis import explained
from leaklint.frontends.python.outline import Extent, extent_of
from leaklint.frontends.python.positions import spans_of
from leaklint.frontends.python.statements import StatementLowering, empty_block
from leaklint.ir import nodes as ir
from leaklint.ir.source import Part, Span, Unreadable

_CONFIG = cst.PartialParserConfig(encoding="utf-8")


def parse(text: str, lines_before: int = 0) -> cst.Module:
    limits.check_statement(text, lines_before)
    try:
        return cst.parse_module(text, _CONFIG)
    except cst.ParserSyntaxError as error:
        raise explained(text, lines_before, (error.raw_line, error.raw_column + 1)) from error
    except Exception as error:  # LibCST refuses some valid code with errors of other kinds.
        raise Unreadable(f"the parser failed with {type(error).__name__}", lines_before + 1) from error


_parse_or_recall = lru_cache(maxsize=500)(parse)


def _tree(part: Part, text: str, lines_before: int) -> cst.Module:
    if part.module.is_being_edited:
        with suppress(Unreadable):  # A tree holds no line numbers, but a fault does.
            return _parse_or_recall(text)
    return parse(text, lines_before)


def lower(part: Part, text: str, lines_before: int, owner: ir.Class | None) -> ir.Function:
    try:
        return StatementLowering(part).part_block(_tree(part, text, lines_before), owner)
    except Unreadable as fault:
        fault.line = max(fault.line, lines_before + 1 + bool(owner))  # Not on a member's stand-in header.
        part.module.faults.append(fault)
        return empty_block(part, owner)


def spans(part: Part, text: str, lines_before: int, owner: ir.Class | None) -> list[Span]:
    """The span of each site, found by lowering the part again: keeping every tree would cost too much memory."""
    tree = _tree(part, text, lines_before)
    lowering = StatementLowering(part)
    lowering.part_block(tree, owner)
    return spans_of(tree, text, lowering.located, lines_before)


def outline(text: str, code: str) -> list[Extent]:
    """The top-level statements, by a full parse. `code` is `text` after blanking."""
    tree = parse(text)
    firsts = [(getattr(node, "decorators", None) or [node])[0] for node in tree.body]
    lines = code.split("\n")
    starts = [span.line - 1 for span in spans_of(tree, text, firsts, 0)]
    return [
        extent_of("\n".join(lines[start:end]) + "\n", start)
        for start, end in zip(starts, [*starts[1:], len(lines) - 1], strict=False)
    ]
