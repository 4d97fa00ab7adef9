"""Finds the values in a run of SQL text, and puts placeholders where they stood."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable

from msgspec import Struct

from leaklint.fixes.python.excerpt import parse, require
from leaklint.fixes.python.templates import Character, Hole, Opening, Piece, characters, written

HOLE = "\0"
_TOKEN = re.compile(r"""'(?:[^']|'')*'|"[^"]*"|`[^`]*`|--.*|/\*(?s:.*?)\*/|\0|['"`]""")
_BEFORE_VALUE = re.compile(r"(?:[=<>~]\*?|\b(?:I?LIKE|REGEXP|RLIKE|GLOB|MATCH|BETWEEN|LIMIT|OFFSET))\s*$", re.I)
_BEFORE_QUOTED = re.compile(r"(?:[(,]|\|\||\b(?:AND|THEN|ELSE|WHEN))\s*$", re.IGNORECASE)
_BEFORE_BOUND = re.compile(r"\bBETWEEN\s+\S+\s+AND\s*$", re.IGNORECASE)
_IN_ROW = re.compile(r"\b(?:VALUES|IN)\s*\((?:[^()]|\([^()]*\))*(?<=[(,])\s*$", re.IGNORECASE)
_BEFORE_COUNT = re.compile(r"\b(?:LIMIT|OFFSET)\s*$", re.IGNORECASE)
_AFTER_VALUE = re.compile(r"$|[\s,;)]|::")
_ALONE_IN_LIST = re.compile(r"\b(?:IN|VALUES)\s*\(\s*$", re.IGNORECASE)


class Value(Struct, frozen=True):
    start: int
    end: int
    """The range of pieces that it takes up, quotes and all."""
    code: str
    holes: tuple[Hole, ...]
    is_list: bool = False
    """It is all that stands in the brackets of an `IN`, so it is several values, or none."""


def shape(pieces: list[Piece]) -> str:
    """One character for each piece, so that positions carry over."""
    return "".join(
        HOLE if isinstance(p, Hole) else p.value[:1] or "\1" if isinstance(p, Character) else "\1" for p in pieces
    )


def outside_quotes(text: str) -> str:
    return _TOKEN.sub(" ", text.replace("\1", ""))


def values_in(pieces: list[Piece], is_unsafe: Callable[[Hole], bool]) -> list[Value]:
    """Every quoted text with a hole in it, and every unsafe hole that stands for a value."""
    text, found = shape(pieces), []
    for token in _TOKEN.finditer(text):
        require(token[0] not in ("'", '"', "`"))
        start, end = token.span()
        before, after = (part.replace("\1", "") for part in (text[:start], text[end:]))
        holes = tuple(piece for piece in pieces[start:end] if isinstance(piece, Hole))
        if token[0].startswith("'") and holes:
            # After a type's name, as in `INTERVAL '1 day'`, only a literal will do.
            if _BEFORE_VALUE.search(before) or _BEFORE_QUOTED.search(before):
                found.append(Value(start, end, _quoted_code(pieces[start + 1 : end - 1]), holes))
            else:
                require(not any(map(is_unsafe, holes)))
        elif token[0] == HOLE and is_unsafe(holes[0]):
            if any(pattern.search(before) for pattern in (_BEFORE_VALUE, _BEFORE_BOUND, _IN_ROW)):
                require(_AFTER_VALUE.match(after) and holes[0].suffix in ("", "!r", "!s", ":d"))
                # Without quotes, what an object holds may as well be SQL, such as `now() - interval '1 day'`.
                require(not re.match(r"(?:self|cls)\.", holes[0].code) or _BEFORE_COUNT.search(before))
                is_list = bool(_ALONE_IN_LIST.search(before)) and after.lstrip().startswith(")")
                found.append(Value(start, end, holes[0].code, holes, is_list))
    return found


def _quoted_code(inside: list[Piece]) -> str:
    """An expression for what the quotes held."""
    parts = [piece for piece in inside if not isinstance(piece, Opening)]
    if len(parts) == 1 and isinstance(hole := parts[0], Hole) and hole.suffix in ("", "!s"):
        return hole.code
    text = shape(list(parts))
    require(not any(mark in text for mark in ("\\", '"', "\n", "\1", "''")))
    plain = [Character(part.value, part.value) if isinstance(part, Character) else part for part in parts]
    return written([Opening("", '"'), *plain])


def replaced(pieces: list[Piece], values: dict[Value, list[Piece]], doubles_percent: bool) -> list[Piece]:
    """The run with new pieces for each value. The literals that a value spanned still open where they did."""
    result: list[Piece] = []
    copied = 0
    for value, placeholder in values.items():
        result += _escaped(pieces[copied : value.start], doubles_percent) + placeholder
        result += [piece for piece in pieces[value.start : value.end] if isinstance(piece, Opening)]
        copied = value.end
    return result + _escaped(pieces[copied:], doubles_percent)


def _escaped(pieces: list[Piece], doubles_percent: bool) -> list[Piece]:
    percent = characters("%")
    return [copy for piece in pieces for copy in [piece] * (2 if doubles_percent and [piece] == percent else 1)]


def expression(code: str) -> ast.expr:
    statement = parse(f"({code})").body[0]
    assert isinstance(statement, ast.Expr)
    return statement.value
