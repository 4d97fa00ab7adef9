"""Where a function reads and binds a variable, judged by the shape of its code."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable, Iterator

from leaklint.fixes.python.excerpt import FUNCTIONS, Excerpt, dotted

LOOPS = (ast.For, ast.AsyncFor, ast.While)
_LAZY = frozenset({"map", "filter", "zip", "enumerate", "iter", "chain", "islice"})


def walk(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    return (inner for node in nodes for inner in ast.walk(node))


def reads(nodes: Iterable[ast.AST], names: Collection[str]) -> list[ast.expr]:
    """A name may be a chain of attributes."""
    spelled = (node for node in walk(nodes) if isinstance(node, ast.Name | ast.Attribute))
    return [node for node in spelled if isinstance(node.ctx, ast.Load) and dotted(node) in names]


def bindings(nodes: Iterable[ast.AST], name: str) -> list[ast.AST]:
    """Whatever gives the name, or an object on the way to it, another value."""
    return [node for node in walk(nodes) if any(f"{name}.".startswith(f"{bound}.") for bound in _bound_by(node))]


def _bound_by(node: ast.AST) -> list[str]:
    match node:
        case ast.Name(ctx=ast.Store() | ast.Del()) | ast.Attribute(ctx=ast.Store() | ast.Del()):
            return [dotted(node)]
        case ast.arg(name) | ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)):
            return [name]
        case ast.Global(names) | ast.Nonlocal(names):
            return names
        case _:
            return []


def reads_after(excerpt: Excerpt, origin: ast.stmt, name: str) -> list[ast.expr]:
    """The reads that may see what `origin` bound: later ones, and those of a loop's next pass."""
    scope = excerpt.scope(origin)
    loops = [node for node in excerpt.ancestors(origin) if isinstance(node, LOOPS) and excerpt.is_within(node, scope)]
    since = excerpt.start(loops[-1] if loops else origin)
    found = (read for read in reads([scope], [name]) if excerpt.start(read) > since)
    rebinders = {excerpt.statement(binding) for binding in bindings([scope], name)} - {origin}
    return [read for read in found if not _is_rebound_before(excerpt, read, name, origin, rebinders)]


def _is_rebound_before(excerpt: Excerpt, read: ast.expr, name: str, origin: ast.stmt, rebinders: set[ast.stmt]) -> bool:
    """Whether another binding surely runs between `origin` and the read."""
    for node in excerpt.ancestors(read):
        if node is origin:
            return not isinstance(origin, ast.With | ast.AsyncWith)
        if isinstance(node, (*FUNCTIONS, ast.Lambda)):
            return node is not excerpt.scope(origin) and bool(bindings([node], name))
        if excerpt.is_within(origin, node):
            return False
        if isinstance(node, ast.With | ast.AsyncWith) and bindings(node.items, name):
            return True
        if isinstance(node, ast.stmt):
            # Only an assignment in the same block, and not from before `origin`, has surely run since.
            since = (origin.lineno, origin.col_offset) if excerpt.is_within(origin, excerpt.parent(node)) else (0, 0)
            for other in rebinders:
                is_between = since < (other.lineno, other.col_offset) < (node.lineno, node.col_offset)
                if is_between and isinstance(other, ast.Assign) and other in excerpt.block(node):
                    return True
    return False


def derived_names(statements: Iterable[ast.stmt], name: str) -> set[str]:
    """The name, and every variable that is computed from it, however indirectly."""
    names = {name}
    for node in sorted((n for n in walk(statements) if isinstance(n, ast.stmt)), key=lambda n: n.lineno):
        match node:
            case ast.Assign(targets, value):
                pairs: list[tuple[ast.AST | None, ast.AST | None]] = [(target, value) for target in targets]
            case ast.AnnAssign(target, _, source) | ast.AugAssign(target, _, source) | ast.For(target, source):
                pairs = [(target, source)]
            case ast.With(items) | ast.AsyncWith(items):
                pairs = [(item.optional_vars, item.context_expr) for item in items]
            case _:
                pairs = []
        for bound, origin in pairs:
            if bound and origin and reads([origin], names):
                names.update(spelling for inner in ast.walk(bound) for spelling in _bound_by(inner))
    return names


def is_given_away(excerpt: Excerpt, read: ast.expr) -> bool:
    """Whether the value itself is returned or put somewhere, and not merely used."""
    node: ast.AST = read
    carriers = (ast.Tuple, ast.List, ast.Dict, ast.Set, ast.IfExp, ast.BoolOp)
    while isinstance(excerpt.parent(node), carriers):
        node = excerpt.parent(node)
    return isinstance(excerpt.parent(node), ast.Return | ast.Assign | ast.AnnAssign | ast.NamedExpr)


def is_read_later(excerpt: Excerpt, read: ast.expr, scope: ast.AST) -> bool:
    """Whether the read is in a closure, or in a lazy iterator that is given away: these may run at any time."""
    lazy = (
        node for node in excerpt.ancestors(read) if isinstance(node, ast.GeneratorExp | ast.Call) and _is_lazy(node)
    )
    return excerpt.scope(read) is not scope or any(is_given_away(excerpt, node) for node in lazy)


def _is_lazy(node: ast.GeneratorExp | ast.Call) -> bool:
    return isinstance(node, ast.GeneratorExp) or dotted(node.func).rpartition(".")[2] in _LAZY


def are_alternatives(excerpt: Excerpt, first: ast.AST, second: ast.AST) -> bool:
    """Whether they are in different arms of one `if`, or of the handlers and `else` of one `try`."""
    fork = next(node for node in excerpt.ancestors(first) if excerpt.is_within(second, node))
    if isinstance(fork, ast.Try):
        arms = [*(handler.body for handler in fork.handlers), fork.orelse]
    else:
        arms = [fork.body, fork.orelse] if isinstance(fork, ast.If) else []
    return sum(not {first, second}.isdisjoint(walk(arm)) for arm in arms) == 2
