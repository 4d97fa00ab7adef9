"""Traces what a loop iterates over back to the query that gave it."""

from __future__ import annotations

from leaklint.analysis.values.domain import Frame, known_of
from leaklint.analysis.values.resolver import Resolver
from leaklint.ir import nodes as ir
from leaklint.ir.source import Site


def query_behind(resolver: Resolver, loop: ir.Loop | ir.Comprehension, frame: Frame) -> Site | None:
    if isinstance(loop, ir.Loop) and loop.target is None:
        return None
    expr: ir.Expr | None = loop.subject if isinstance(loop, ir.Loop) else loop.clauses[0].iterable
    seen: set[ir.Expr] = set()
    while expr and expr not in seen:
        seen.add(expr)
        known = known_of(resolver.resolve(expr, frame))
        method = resolver.method(expr, frame) if isinstance(expr, ir.Call) else None
        if (known and known.type.role == "view") or (method and method.member.does == "query"):
            return expr.site if isinstance(expr, ir.Call) else loop.site
        expr = (
            expr.positional[0]
            if method
            and isinstance(expr, ir.Call)
            and method.member.does in ("collect", "enumerate")
            and expr.positional
            else _source(expr)
        )
    return None


def _source(expr: ir.Expr) -> ir.Expr | None:
    match expr:
        case ir.Name(_, inner) | ir.Declared(_, inner) | ir.Call(ir.Attribute(inner)):
            return inner
        case ir.Await(inner) | ir.Attribute(inner) | ir.Item(inner) | ir.Checked(inner):
            return inner
        case _:
            return None
