"""Asks CPython about a text. It is quicker than LibCST and names errors better, but knows only its own version."""

from __future__ import annotations

import symtable
import warnings

from leaklint.ir.source import Unreadable


def first_error(text: str) -> Exception | None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            symtable.symtable(text, "<source>", "exec")
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            return error
    return None


def explained(text: str, lines_before: int, refused_at: tuple[int, int]) -> Unreadable:
    """Why LibCST refused a text, given the line and column that it blamed."""
    error = first_error("\n" * lines_before + text)  # Its message may name a line.
    if isinstance(error, SyntaxError) and error.lineno:
        return Unreadable(error.msg, error.lineno, max(error.offset or 1, 1))
    reason = str(error or "the parser does not read this statement, though it is valid") or "invalid syntax"
    return Unreadable(reason, refused_at[0] + lines_before, refused_at[1])
