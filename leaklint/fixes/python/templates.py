"""Reads an expression that builds text as one run of characters and holes, and writes such a run as literals."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import TypeAlias

from msgspec import Struct

from leaklint.fixes.python.excerpt import Excerpt, Uncertain, parse, require

_OPENING = re.compile(r"""([rRfFuU]{0,2})('''|\"\"\"|'|")""")
_GAP = re.compile(r"(?:\s|\\\n|#.*\n)*")
_ESCAPES = {"\\'": "'", '\\"': '"', "\\n": "\n", "\\t": "\t", "\\r": "\r", "\\\n": ""}
_FIELD = re.compile(r"""\{((?:[^{}'"!:()\[\]]|\((?:[^()]|\([^()]*\))*\)|\[[^\[\]]*\])*)(![rsa])?(:[^{}]*)?\}""")
_PERCENT_FIELD = re.compile(r"%(?:\((\w+)\))?([sdr])")


class Opening(Struct, frozen=True):
    """The start of a string literal."""

    prefix: str
    quote: str
    gap: str = ""
    """The white space and comments between it and the one before."""


class Character(Struct, frozen=True):
    value: str
    spelling: str
    """As a plain literal with the current quotes would spell it."""


class Hole(Struct, frozen=True):
    code: str
    suffix: str = ""
    """A conversion and a format, as in an f-string."""


Piece: TypeAlias = Opening | Character | Hole


def characters(text: str) -> list[Piece]:
    return [Character(character, character) for character in text]


def read(excerpt: Excerpt, node: ast.expr) -> list[Piece]:
    """Understands literals, f-strings, `+`, `%` and `format`. Anything else is a hole."""
    match node:
        case ast.JoinedStr() | ast.Constant(str()):
            return list(_literals(excerpt.text(node)))
        case ast.BinOp(left, ast.Add(), right) if is_text(node):
            return _joined(excerpt, left, right)
        case ast.BinOp(ast.Constant(str()) as template, ast.Mod(), values):
            return _filled(read(excerpt, template), "%", _percent_values(excerpt, values))
        case ast.Call(ast.Attribute(ast.Constant(str()) as template, "format"), positional, named):
            require(not any(isinstance(value, ast.Starred) for value in positional))
            given = {str(index): value for index, value in enumerate(positional)}
            given |= {require(keyword.arg): keyword.value for keyword in named}
            return _filled(read(excerpt, template), "{", {key: _code(excerpt, value) for key, value in given.items()})
        case ast.Call(ast.Name("str"), [value], []):
            return [Hole(_code(excerpt, value))]
    return [Hole(_code(excerpt, node))]


def is_text(node: ast.expr) -> bool:
    match node:
        case ast.BinOp(left, ast.Add(), right):
            return is_text(left) or is_text(right)
        case ast.BinOp(template, ast.Mod()) | ast.Call(ast.Attribute(template, "format")):
            return isinstance(template, ast.Constant) and is_text(template)
    return isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str))


def _code(excerpt: Excerpt, node: ast.expr) -> str:
    require(node.lineno == node.end_lineno and not isinstance(node, ast.Starred | ast.Lambda | ast.NamedExpr))
    return excerpt.text(node)


def _literals(source: str) -> Iterator[Piece]:
    at, gap = 0, ""
    while at < len(source):
        opening = require(_OPENING.match(source, at))
        prefix, quote, at = opening[1].lower(), opening[2], opening.end()
        yield Opening(re.sub("[fF]", "", opening[1]), quote, gap)
        while not source.startswith(quote, at):
            piece, length = _piece(source, at, prefix)
            yield piece
            at += length
        gap = require(_GAP.match(source, at + len(quote)))[0]
        at += len(quote) + len(gap)


def _piece(source: str, at: int, prefix: str) -> tuple[Piece, int]:
    pair = require(source[at : at + 2])
    if "f" in prefix and pair in ("{{", "}}"):
        return Character(pair[0], pair[0]), 2
    if "f" in prefix and pair[0] == "{":
        field = require(_FIELD.match(source, at))
        require(not field[1].rstrip().endswith("=") and "\n" not in field[0])
        return Hole(field[1].strip(), (field[2] or "") + (field[3] or "")), len(field[0])
    if pair[0] == "\\":
        require(pair[1:] not in ("{", "}", "N", "x", "u", "U", "%") and not pair[1:].isdigit())
        return Character(pair if "r" in prefix else _ESCAPES.get(pair, pair), pair), 2
    return Character(pair[0], pair[0]), 1


def _joined(excerpt: Excerpt, left: ast.expr, right: ast.expr) -> list[Piece]:
    first, second = read(excerpt, left), read(excerpt, right)
    between = excerpt.between(excerpt.end(left), excerpt.start(right))
    require("#" not in between and between.count("(") == between.count(")") == 0)
    openings = [piece for piece in first if isinstance(piece, Opening)]
    following = second[0]
    if not isinstance(following, Opening):
        return first + second
    if not openings:
        return [following, *first, *second[1:]]
    if "\n" not in between and (following.prefix, following.quote) == (openings[-1].prefix, openings[-1].quote):
        return first + second[1:]
    gap = re.sub(r" *\+ *(?=\n)|\+ *", "", between) or " "
    return [*first, Opening(following.prefix, following.quote, gap), *second[1:]]


def _percent_values(excerpt: Excerpt, values: ast.expr) -> dict[str, str]:
    if isinstance(values, ast.Dict):
        keys = [key.value if isinstance(key, ast.Constant) else None for key in values.keys]
        return {str(require(key)): _code(excerpt, value) for key, value in zip(keys, values.values, strict=True)}
    items = values.elts if isinstance(values, ast.Tuple) else [values]
    return {str(index): _code(excerpt, item) for index, item in enumerate(items)}


def _filled(template: list[Piece], mark: str, values: dict[str, str]) -> list[Piece]:
    """The template with a hole for each of its fields, which start with `mark`."""
    text = "".join(piece.value[:1] or "\0" if isinstance(piece, Character) else "\0" for piece in template)
    pieces: list[Piece] = []
    at = count = 0
    used = set()
    while at < len(text):
        if text[at : at + 2] in (("%%",) if mark == "%" else ("{{", "}}")):
            piece, length = template[at], 2
        elif text[at] == mark:
            field = require((_PERCENT_FIELD if mark == "%" else _FIELD).match(text, at))
            key, count = field[1] or str(count), count + (not field[1])
            suffix = {"s": "", "d": ":d", "r": "!r"}[field[2]] if mark == "%" else (field[2] or "") + (field[3] or "")
            piece, length = Hole(require(values.get(key)), suffix), len(field[0])
            used.add(key)
        else:
            piece, length = template[at], 1
        pieces.append(piece)
        at += length
    require(used == values.keys())
    return pieces


def written(pieces: list[Piece]) -> str:
    """Adjacent literals. Only those that still have a hole are f-strings."""
    literals: list[tuple[Opening, list[Character | Hole]]] = []
    for piece in pieces:
        if isinstance(piece, Opening):
            literals.append((piece, []))
        else:
            require(literals)[-1][1].append(piece)
    kept = [(opening, parts) for opening, parts in literals if parts or "#" in opening.gap] or literals[:1]
    text = "".join(opening.gap * bool(index) + _literal(opening, parts) for index, (opening, parts) in enumerate(kept))
    parse(f"({text})")
    return text


def _literal(opening: Opening, parts: list[Character | Hole]) -> str:
    if not any(isinstance(part, Hole) for part in parts):
        body = "".join(part.spelling for part in parts if isinstance(part, Character))
        return f"{opening.prefix}{opening.quote}{body}{opening.quote}"
    body = "".join(_in_f_string(part, opening.quote) for part in parts)
    return f"{re.sub('[uU]', '', opening.prefix)}f{opening.quote}{body}{opening.quote}"


def _in_f_string(part: Character | Hole, quote: str) -> str:
    if isinstance(part, Character):
        return part.spelling * (2 if part.spelling in "{}" else 1)
    code = part.code
    if quote in code:  # Before Python 3.12, a field cannot use the quotes that are around it.
        other = "'" if quote[0] == '"' else '"'
        require(other not in code)
        code = code.replace(quote[0], other)
    if "\\" in code or "#" in code or code.startswith("{"):
        raise Uncertain
    return f"{{{code}{part.suffix}}}"
