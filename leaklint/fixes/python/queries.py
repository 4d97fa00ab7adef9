"""Finds the expressions in a function that together make the text of a statement."""

from __future__ import annotations

import ast

from leaklint.fixes.python import templates, variables
from leaklint.fixes.python.excerpt import Excerpt, Uncertain, dotted, require

_SAME_TEXT = frozenset({"text", "SQL", "dedent", "cleandoc"})
_SAME_TEXT_METHODS = frozenset({"strip", "lstrip", "rstrip", "bindparams", "columns", "execution_options"})
_LOGGING = frozenset({"print", "debug", "info", "warning", "error", "exception"})


def fragments(excerpt: Excerpt, node: ast.expr) -> list[ast.expr]:
    """In the order of the text. With more than one, some may be added only on some paths."""
    match node:
        case ast.Call(callee, [inner], []) if dotted(callee).rpartition(".")[2] in _SAME_TEXT:
            return fragments(excerpt, inner)
        case ast.Call(ast.Attribute(inner, method)) if method in _SAME_TEXT_METHODS:
            return fragments(excerpt, inner)
        case ast.Call(ast.Attribute(ast.Call() as composed, "format")):
            return fragments(excerpt, composed)
        case ast.Name(name):
            return _of_variable(excerpt, node, name)
    require(templates.is_text(node))
    return [node]


def _of_variable(excerpt: Excerpt, use: ast.expr, name: str) -> list[ast.expr]:
    """The last assignment that surely runs before the use, and what `+=` adds in between."""
    scope, statement = excerpt.scope(use), excerpt.statement(use)
    bound = sorted(variables.bindings([scope], name), key=excerpt.start)
    found: list[ast.expr] = []
    for binding in reversed([node for node in bound if excerpt.start(node) < excerpt.start(statement)]):
        match excerpt.parent(binding):
            case ast.AugAssign(_, ast.Add(), value):
                require(templates.is_text(value))
                found.insert(0, value)
            case ast.Assign([_], value) | ast.AnnAssign(_, _, ast.expr() as value) as origin:
                require(any(excerpt.is_within(use, later) for later in excerpt.following(origin)))
                _require_one_use(excerpt, origin, name, use)
                return [*fragments(excerpt, value), *found]
            case _:
                break
    raise Uncertain


def _require_one_use(excerpt: Excerpt, origin: ast.stmt, name: str, use: ast.expr) -> None:
    """Text with placeholders is of no use to anything that does not also get the values, unless it is only logged."""
    for read in variables.reads_after(excerpt, origin, name):
        calls = (dotted(node.func) for node in excerpt.ancestors(read) if isinstance(node, ast.Call))
        require(read is use or any(callee.rpartition(".")[2] in _LOGGING for callee in calls))
    loops = [node for node in excerpt.ancestors(use) if isinstance(node, variables.LOOPS)]
    require(all(excerpt.is_within(origin, loop) or not variables.bindings([loop], name) for loop in loops))
