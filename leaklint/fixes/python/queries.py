"""Finds the expressions in a function that together make the text of a statement."""

from __future__ import annotations

import ast
import re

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


def clauses(excerpt: Excerpt, fragment: ast.expr) -> list[ast.expr]:
    """The texts that are appended to a list which the fragment joins, and which serves nothing else."""
    joins = (node for node in ast.walk(fragment) if isinstance(node, ast.Call) and _is_join(node))
    names = [name for join in joins if (name := dotted(join.args[0]))]
    scope = excerpt.scope(fragment)
    match [excerpt.parent(binding) for name in names for binding in variables.bindings([scope], name)]:
        case [ast.Assign(_, ast.List(items)) | ast.AnnAssign(_, _, ast.List(items))] if len(names) == 1:
            if not all(isinstance(item, ast.Constant) and not re.search("[?%$]", str(item.value)) for item in items):
                return []
        case _:
            return []
    found = []
    for read in sorted(variables.reads([scope], names), key=excerpt.start):
        match excerpt.statement(read):
            case ast.Expr(ast.Call(ast.Attribute(receiver, "append"), [clause])) if receiver is read:
                found.append(clause)
            case _ if not (excerpt.is_within(read, fragment) or isinstance(excerpt.parent(read), ast.If)):
                return []
    is_plain = all(templates.is_text(clause) and excerpt.start(clause) < excerpt.start(fragment) for clause in found)
    return found if is_plain else []


def _is_join(call: ast.Call) -> bool:
    return isinstance(call.func, ast.Attribute) and call.func.attr == "join" and len(call.args) == 1
