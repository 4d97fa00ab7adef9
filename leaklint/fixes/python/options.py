"""Sets options in a call, or in a mapping of settings."""

from __future__ import annotations

import ast

from leaklint.fixes.edits import Fix
from leaklint.fixes.python.arguments import append, argument_at
from leaklint.fixes.python.excerpt import Excerpt, Uncertain, dotted, require
from leaklint.fixes.python.rewrite import Rewrite
from leaklint.ir.remedies import SetOptions
from leaklint.ir.source import Span


def set_options(excerpt: Excerpt, span: Span, remedy: SetOptions) -> Fix:
    node = excerpt.find(span, ast.expr)
    if not isinstance(node, ast.Call | ast.Dict):
        raise Uncertain
    rewrite = Rewrite(excerpt)
    options = [(name, _filled(value, node)) for name, value in remedy.options]
    first, value = options[0]
    if remedy.is_given:
        # A value that comes from elsewhere is somebody's setting, and is theirs to change.
        given = require(_given(node, first))
        names = {inner.id for inner in ast.walk(given) if isinstance(inner, ast.Name)}
        require(names <= {"float", "math", value.partition(".")[0]})
        rewrite.replace_node(given, value)
    if missing := [(name, value) for name, value in options if _given(node, name) is None]:
        _add(rewrite, node, missing)
    return rewrite.fix(f"Set `{first}`")


def _filled(value: str, node: ast.Call | ast.Dict) -> str:
    callee = node.func if isinstance(node, ast.Call) else None
    name = dotted(callee.value if isinstance(callee, ast.Subscript) else callee)
    for field, spelling in (("{callee}", name), ("{module}", name.rpartition(".")[0])):
        if field in value:
            value = value.replace(field, require(spelling))
    return value


def _given(node: ast.Call | ast.Dict, name: str) -> ast.expr | None:
    if isinstance(node, ast.Call):
        return argument_at(node, name)
    entries = zip(node.keys, node.values, strict=True)
    return next((value for key, value in entries if isinstance(key, ast.Constant) and key.value == name), None)


def _add(rewrite: Rewrite, node: ast.Call | ast.Dict, options: list[tuple[str, str]]) -> None:
    excerpt = rewrite.excerpt
    if isinstance(node, ast.Dict):
        quote = "'" if any(key and excerpt.text(key).startswith("'") for key in node.keys) else '"'
        items = [f"{quote}{name}{quote}: {value}" for name, value in options]
        append(rewrite, node, node.values[-1] if node.values else None, items)
        return
    # `**options` stays last, where readers expect it.
    named = [*node.args, *(keyword for keyword in node.keywords if keyword.arg)]
    last = max(named or node.keywords, key=excerpt.end, default=None)
    append(rewrite, node, last, [f"{name}={value}" for name, value in options])
