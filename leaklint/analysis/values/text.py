"""Evaluates an expression to literal pieces and holes. Alternatives share their pieces, so branches cost little."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, TypeAlias

from msgspec import Struct

from leaklint.analysis.values import containers
from leaklint.analysis.values.domain import External, Frame, Items, Known, Term, Value, Values, known_of
from leaklint.ir import nodes as ir

if TYPE_CHECKING:
    from leaklint.analysis.values.resolver import Resolver

HOLE = "\0"
SAFE = "0"
"""Stands for a number, or for anything else that cannot change a statement's meaning."""
MAX_SPELLINGS = 16
_LONGEST_SPELLING = 1_000_000
"""`sql += sql` doubles it."""
_OPENING = 120
BEGINS = re.compile(r"\s*(?:BEGIN|START\s+TRANSACTION)(?:\s+(?!.*\bEND\b)[\w\s,]*)?;?\s*", re.IGNORECASE | re.DOTALL)
_SAME_TEXT = frozenset(
    "strip lstrip rstrip encode decode upper lower title casefold replace removeprefix removesuffix expandtabs "
    "trim trimStart trimEnd toUpperCase toLowerCase toString".split()
)
_PERCENT_FIELD = re.compile(r"%(?:\((?P<name>\w*)\))?[-#0 +]*\d*(?:\.\d+)?(?P<style>[a-zA-Z%])")
_BRACE_FIELD = re.compile(
    r"(?P<escape>\{\{|\}\})|\{(?P<name>\w*)(?P<path>[.\[][^{}!:]*)?(?:![rsa])?(?::[^{}]*?(?P<style>[a-zA-Z%])?)?\}"
)
_ALL_BUT_WORDS = re.compile(r"(?:\\[WD]|\[\^(?:a-z|A-Z|a-f|0-9|\\[wd]|\\?\.|_)+(?:\\?-)?\])\+?")
_WORD = re.compile(r"\w*")
_NUMERIC_STYLES = frozenset("difFeEgGxXon")


class Hole(Struct, eq=False):
    term: Term | None
    """What fills it."""
    spelling: Term | None = None
    """The expression as it was written into the text."""


class Concat(Struct, eq=False):
    pieces: list[Text]


class Either(Struct, eq=False):
    options: list[Text]


class Repeat(Struct, eq=False):
    """One or more of `piece`, with `separator` between them."""

    piece: Text
    separator: Text = ""


Text: TypeAlias = str | Hole | Concat | Either | Repeat


def of_expression(resolver: Resolver, expr: ir.Expr, frame: Frame) -> Text:
    return _of_values(resolver, resolver.resolve(expr, frame), Term(expr, frame))


def _of_values(resolver: Resolver, values: Values, spelling: Term) -> Text:
    if values and all(isinstance(v, Term) and isinstance(v.expr, ir.Constant) and v.expr.value is None for v in values):
        return SAFE
    if values and all(type(value) is External for value in values) and _is_imported(spelling.expr):
        return SAFE  # A constant of a package that is not read.
    options = [of_value(resolver, value) for value in values]
    options = [Hole(o.term or spelling, spelling) if isinstance(o, Hole) and not o.spelling else o for o in options]
    return options[0] if len(options) == 1 else Either(options)


def _is_imported(expr: ir.Expr) -> bool:
    return isinstance(expr, ir.Name) and not expr.captures and isinstance(expr.definition, ir.Import | None)


def of_value(resolver: Resolver, value: Value) -> Text:
    if isinstance(value, Term):
        if isinstance(value.expr, ir.Constant):
            return "" if value.expr.value is None else str(value.expr.value)
        return resolver.remember(value.frame, (value.expr, "text"), "", _Evaluation(resolver, value).text)
    if isinstance(value, Known) and value.type.role == "safe":
        return SAFE
    if isinstance(value, Known) and value.type.is_text and value.origin and isinstance(value.origin.expr, ir.Call):
        return of_value(resolver, value.origin)
    if isinstance(value, Items):
        return Repeat(Either([of_value(resolver, item) for item in value.values]), ", ")
    return Hole(None)


def openings(text: Text) -> list[str]:
    """How the text can start: enough to tell what kind of statement it is."""
    return spellings(text, _OPENING, most=4)


def spellings(text: Text, longest: int = _LONGEST_SPELLING, most: int = MAX_SPELLINGS) -> list[str]:
    """Some of the strings that the text can be."""
    memo: dict[Text, list[str]] = {}

    def spell(text: Text) -> list[str]:
        if isinstance(text, str | Hole):
            return [text if isinstance(text, str) else HOLE]
        if text not in memo:
            if isinstance(text, Concat):
                found = [""]
                for piece in text.pieces:
                    if min(map(len, found)) >= longest:
                        break
                    joined = ((start + end)[:longest] for start in found for end in spell(piece))
                    found = list(islice(joined, most))
            else:
                options = text.options if isinstance(text, Either) else [text.piece]
                found = list(dict.fromkeys(spelling for option in options for spelling in spell(option)))
            memo[text] = found[:most] or [""]
        return memo[text]

    return spell(text)


def holes(text: Text) -> Iterator[Hole]:
    seen: set[Text] = set()
    waiting = [text]
    while waiting:
        text = waiting.pop()
        if isinstance(text, Hole):
            yield text
        elif not isinstance(text, str) and text not in seen:
            seen.add(text)
            waiting += reversed(_children(text))


def _children(text: Concat | Either | Repeat) -> list[Text]:
    return (
        text.pieces
        if isinstance(text, Concat)
        else text.options
        if isinstance(text, Either)
        else [text.piece, text.separator]
    )


class _Evaluation:
    def __init__(self, resolver: Resolver, term: Term) -> None:
        self.resolver = resolver
        self.term = term
        self.frame = term.frame

    def of(self, expr: ir.Expr) -> Text:
        return of_expression(self.resolver, expr, self.frame)

    def items(self, expr: ir.Expr, of_values: bool = False) -> Text:
        here = Term(expr, self.frame)
        return _of_values(
            self.resolver, containers.elements(self.resolver, self.resolver.force(here), here, of_values), here
        )

    def text(self) -> Text:
        match self.term.expr:
            case ir.Text(pieces) | ir.Operation("+", pieces):
                return Concat([self.of(piece) for piece in pieces])
            case ir.Operation("%", [template, arguments]):
                return self.percent(template, arguments)
            case ir.Operation("*", [left, right]) if any(map(self.is_literal_text, (left, right))):
                return Repeat(self.of(left if self.is_literal_text(left) else right))
            case ir.Operation("*" | "/" | "arithmetic", operands):
                return next((hole for operand in operands for hole in holes(self.of(operand))), SAFE)
            case ir.Operation("number" | "not" | "is" | "==" | "in" | "<"):
                return SAFE
            case ir.Operation("bound", [value]):
                fragments = (
                    v for v in self.resolver.resolve(value, self.frame) if isinstance(v, Known) and v.type.is_text
                )
                return Either([SAFE, *(of_value(self.resolver, fragment) for fragment in fragments)])
            case ir.Item(base, ir.Operation("slice")):
                return self.of(base)
            case ir.Sequence() | ir.Comprehension() | ir.Changed(_, []):
                return Repeat(self.items(self.term.expr), ", ")
            case ir.Call() as call:
                return self.call(call)
            case _:
                return Hole(self.term)

    def is_literal_text(self, expr: ir.Expr) -> bool:
        values = self.resolver.resolve(expr, self.frame)
        return all(
            isinstance(v, Term) and isinstance(v.expr, ir.Constant) and isinstance(v.expr.value, str) for v in values
        )

    def call(self, call: ir.Call) -> Text:
        action = self.resolver.action(call, self.frame)
        if action in ("sql", "same-text") and call.arguments:
            return self.of(call.arguments[0])
        if action == "substitute" and self.leaves_only_words(call):
            return SAFE
        if not isinstance(call.callee, ir.Attribute):
            return Hole(self.term)
        receiver = call.callee.base
        if call.name == "join" and len(call.positional) == 1:
            return self.join(receiver, call.positional[0])
        if call.name in ("format", "format_map"):
            return self.format(receiver, call, quotes=action == "compose")
        if call.name in _SAME_TEXT:
            inserted = call.positional[1:2] if call.name == "replace" else []
            return self.replace(receiver, call.positional[0], inserted[0]) if inserted else self.of(receiver)
        return Hole(self.term)

    def leaves_only_words(self, call: ir.Call) -> bool:
        if len(call.arguments) != 3 or len(call.positional) < 2:  # A count would leave the rest as it is.
            return False
        pattern, replacement = map(self.of, call.positional[:2])
        return all(
            isinstance(text, str) and shape.fullmatch(text)
            for text, shape in ((pattern, _ALL_BUT_WORDS), (replacement, _WORD))
        )

    def join(self, separator: ir.Expr, items: ir.Expr) -> Text:
        between = self.of(separator)
        if isinstance(between, Hole):  # Not a string's `join`, for all we know.
            return Hole(self.term)
        if isinstance(items, ir.Sequence) and not any(isinstance(item, ir.Spread) for item in items.items):
            return Concat([piece for item in items.items for piece in (between, self.of(item))][1:])
        return Repeat(self.items(items), between)

    def replace(self, template: ir.Expr, old: ir.Expr, new: ir.Expr) -> Text:
        marker, inserted = self.of(old), self.of(new)
        if not isinstance(marker, str) or not marker or next(holes(inserted), None) is None:
            return self.of(template)
        return _fill(self.of(template), re.compile(re.escape(marker)), lambda *_: (inserted, False))

    def percent(self, template: ir.Expr, arguments: ir.Expr) -> Text:
        spelled = next((v for v in self.resolver.resolve(arguments, self.frame) if isinstance(v, Term)), None)

        def field(match: re.Match[str], position: int) -> tuple[Text, bool]:
            if match["style"] == "%":
                return "%", False
            if match["style"] in _NUMERIC_STYLES:
                return SAFE, True
            if match["name"] is not None:
                return self.of(ir.Item(arguments, ir.Constant(match["name"]))), False
            items = spelled.expr.items if spelled and isinstance(spelled.expr, ir.Sequence) else None
            if spelled and items and position < len(items):
                return of_expression(self.resolver, items[position], spelled.frame), True
            return self.of(arguments), True

        return _fill(self.of(template), _PERCENT_FIELD, field)

    def format(self, template: ir.Expr, call: ir.Call, quotes: bool) -> Text:
        """With `quotes`, the method quotes every argument that is not SQL already."""
        spreads = [a.value for a in call.positional if isinstance(a, ir.Spread)]

        def field(match: re.Match[str], position: int) -> tuple[Text, bool]:
            if match["escape"]:
                return match[0][0], False
            name = match["name"] or str(position)
            if name.isdigit():
                given = call.positional[min(int(name), len(call.positional) - 1)] if call.positional else ir.unknown()
                value = ir.Item(given.value, ir.unknown()) if isinstance(given, ir.Spread) else given
            elif name not in call.named and not spreads and call.name == "format":
                return SAFE, False  # The call would raise, so it is never given this template.
            else:
                value = call.named.get(name) or ir.Item(
                    next(iter(spreads or call.positional), ir.unknown()), ir.Constant(name)
                )
            for step in re.findall(r"\.(\w+)", match["path"] or ""):
                value = ir.Attribute(value, step)
            composed = known_of(self.resolver.resolve(value, self.frame)) if quotes else None
            is_safe = match["style"] in _NUMERIC_STYLES or (quotes and not (composed and composed.type.is_text))
            return SAFE if is_safe else self.of(value), not match["name"]

        return _fill(self.of(template), _BRACE_FIELD, field)


def _fill(template: Text, pattern: re.Pattern[str], field: Callable[[re.Match[str], int], tuple[Text, bool]]) -> Text:
    """Replaces each match in the literal pieces. `field` also says whether it used up a position."""
    memo: dict[tuple[Text, int], tuple[Text, int]] = {}

    def fill(text: Text, position: int) -> tuple[Text, int]:
        if isinstance(text, Hole):
            return text, position
        if (text, position) not in memo:
            memo[text, position] = fill_new(text, position)
        return memo[text, position]

    def fill_new(text: str | Concat | Either | Repeat, position: int) -> tuple[Text, int]:
        pieces: list[Text] = []
        if isinstance(text, str):
            end = 0
            for match in pattern.finditer(text):
                value, advances = field(match, position)
                pieces += (text[end : match.start()], value)
                end, position = match.end(), position + advances
            return Concat([*pieces, text[end:]]), position
        if isinstance(text, Either):
            filled = [fill(option, position) for option in text.options]
            return Either([option for option, _ in filled]), max((after for _, after in filled), default=position)
        for child in _children(text):
            piece, position = fill(child, position)
            pieces.append(piece)
        return Concat(pieces) if isinstance(text, Concat) else Repeat(*pieces), position

    return fill(template, 0)[0]
