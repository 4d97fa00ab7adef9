"""Sends the values that are pasted into a statement as parameters."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tree_sitter import Node

from leaklint.fixes.edits import Fix
from leaklint.fixes.javascript.draft import Draft, descendants, mentions, scope_of
from leaklint.frontends.javascript import syntax
from leaklint.frontends.javascript.syntax import bare, children, field, text
from leaklint.ir.remedies import Bind

# While it is rewritten, the statement is template text in which hole number N is written \0N\0.
_HOLE = re.compile(r"\0(\d+)\0")
_QUOTED_OR_HOLE = re.compile(r"'(?:[^']|'')*'|\0\d+\0")
_TAKES_VALUE = re.compile(
    r"(?:[=<>]|\bI?LIKE|\bBETWEEN|\bBETWEEN \S+ AND|\bVALUES\s*\((?:[^()]*,)?)\s*$", re.IGNORECASE
)
_TAKES_QUOTED = re.compile(r"[(,]\s*$")
_TAKES_COUNT = re.compile(r"\b(?:LIMIT|OFFSET)\s+$", re.IGNORECASE)
_UNCERTAIN = re.compile(r";\s*\S|--|/\*|\\\\|\$\$")
_VALUE = re.compile(r"[\w$]+(?:\??\.[\w$]+)*")


def bind(draft: Draft, call: Node, remedy: Bind) -> Fix | None:
    given = syntax.arguments(call)
    sql = _spelling(given[0]) if given else None
    if sql is None or any(node.is_extra for node in descendants(sql)):
        return None
    holes: list[str] = []
    template = "".join(_pieces(sql, holes))
    unsafe = {at for at, hole in enumerate(holes) if hole.replace("?.", ".") in remedy.unsafe}
    is_complete = {holes[at].replace("?.", ".") for at in unsafe} == set(remedy.unsafe)
    bound = _bound_already(given[1:], remedy)
    if not is_complete or bound is None or _UNCERTAIN.search(template.replace("$\0", "\0")):
        return None
    if not all(_VALUE.fullmatch(holes[at]) and _is_plain(holes[at], call, sql is given[0]) for at in unsafe):
        return None
    if remedy.placeholder == "?" and (len(unsafe) < len(holes) and bound):  # Another hole may bring marks of its own.
        return None

    values = list(map(text, bound))
    rewritten, copied = "", 0
    for match in _QUOTED_OR_HOLE.finditer(template):
        if unsafe.isdisjoint(map(int, _HOLE.findall(match[0]))):
            continue
        rewritten += template[copied : match.start()]
        copied, is_quoted = match.end(), match[0][0] == "'"
        if not _is_value_place(rewritten, template[copied:], is_quoted, remedy.placeholder):
            return None
        inside = match[0][1:-1].replace("''", "'") if is_quoted else match[0]
        value = holes[int(whole[1])] if (whole := _HOLE.fullmatch(inside)) else _literal(inside, holes, draft.quote)
        at = len(re.findall(r"\?+", rewritten)) if remedy.placeholder == "?" else len(values)
        values.insert(at, value)
        rewritten += "?" if remedy.placeholder == "?" else f"${len(values)}"

    draft.replace(sql.start_byte, sql.end_byte, _literal(rewritten + template[copied:], holes, draft.quote))
    listed, start = ", ".join(values), children(field(call, "arguments"))[0].end_byte
    if remedy.parameters == "*":
        draft.replace(start, given[-1].end_byte if bound else start, f", {listed}")
    elif given[1:] and given[1].type == "array":
        draft.replace(given[1].start_byte, given[1].end_byte, f"[{listed}]")
    else:
        draft.insert(start, f", [{listed}]")
    return draft.fix("Bind the values as parameters")


def _spelling(argument: Node) -> Node | None:
    """The text: the argument itself, or the constant that it names, if nothing else reads that."""
    if argument.type == "identifier":
        declared, *uses = mentions(scope_of(argument), text(argument))
        value = declared.parent.child_by_field_name("value") if declared.parent and uses == [argument] else None
        argument = (
            bare(value) if value and declared.parent and declared.parent.type == "variable_declarator" else argument
        )
    return argument if argument.type == "template_string" or _is_sum(argument) else None


def _is_sum(node: Node) -> bool:
    """Text joined with `+`. It must start with text, or its first terms could be numbers being added."""
    if node.type != "binary_expression" or text(field(node, "operator")) != "+":
        return False
    left = field(node, "left")
    return left.type in ("string", "template_string") or _is_sum(left)


def _pieces(node: Node, holes: list[str]) -> Iterator[str]:
    if _is_sum(node):
        yield from _pieces(field(node, "left"), holes)
        yield from _pieces(field(node, "right"), holes)
    elif node.type == "string":
        yield re.sub(r"""\\(["'])""", r"\1", text(node)[1:-1]).replace("`", r"\`").replace("${", r"\${")
    elif node.type == "template_string":
        for child in children(node):
            is_hole = child.type == "template_substitution"
            yield from _pieces(children(child)[0], holes) if is_hole else [text(child).replace(r"\'", "'")]
    else:
        holes.append(text(node))
        yield f"\0{len(holes) - 1}\0"


def _bound_already(later: list[Node], remedy: Bind) -> list[Node] | None:
    """The values that the call binds now. None if they are not all spelled out."""
    if remedy.parameters != "*":
        if later and later[0].type not in ("array", *syntax.FUNCTIONS):
            return None
        if later and any(node.is_extra for node in later[0].children):
            return None
        later = children(later[0]) if later and later[0].type == "array" else []
    return None if any(value.type == "spread_element" for value in later) else later


def _is_plain(hole: str, call: Node, is_in_call: bool) -> bool:
    """Not if it was escaped or joined by hand, or may change between the text and the call."""
    name = hole.partition(".")[0].removesuffix("?")
    for use in mentions(scope_of(call), name):
        holder = use.parent
        if holder and holder.type.endswith(("declarator", "assignment_expression", "update_expression")):
            is_rebound = holder.type != "variable_declarator" and not is_in_call
            if children(holder)[0] == use and (is_rebound or re.search(r"replace|escape|join|`", text(holder), re.I)):
                return False
    return True


def _is_value_place(before: str, after: str, is_quoted: bool, placeholder: str) -> bool:
    if not re.match(r"\s|[,);]|::|$", after):
        return False
    is_counted = placeholder != "?" and _TAKES_COUNT.search(before)
    return bool(_TAKES_VALUE.search(before) or (_TAKES_QUOTED.search(before) if is_quoted else is_counted))


def _literal(template: str, holes: list[str], quote: str) -> str:
    if not re.search(r"[\0\n]|\\[`$]", template):
        for mark in (quote, '"', "'"):
            if mark not in template:
                return f"{mark}{template}{mark}"
    return "`" + _HOLE.sub(lambda hole: f"${{{holes[int(hole[1])]}}}", template) + "`"
