"""What a library passes to the functions that it is handed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from leaklint.analysis.values.domain import Frame, Func, Method, Term, Values
from leaklint.ir import nodes as ir

if TYPE_CHECKING:
    from leaklint.analysis.values.resolver import Resolver

_DATA = (ir.Mapping, ir.Sequence, ir.Constant, ir.Changed)


def callback_of(resolver: Resolver, method: Method, call: Term) -> ir.Expr | None:
    """The argument that is the function. Where the call takes no other, anything but plain data may be."""
    assert isinstance(call.expr, ir.Call)
    for argument in reversed(call.expr.positional[1:] if method.member.sql else call.expr.positional):
        values = resolver.resolve(argument, call.frame)
        is_data = any(isinstance(value, Term) and isinstance(value.expr, _DATA) for value in values)
        if any(isinstance(value, Func | Method) for value in values):
            return argument
        if method.receiver and not (is_data or method.member.sql):
            return argument
    return None


def call_of(resolver: Resolver, method: Method, call: Term, callback: ir.Expr) -> Term:
    """The call that the library makes of the function."""
    return resolver.remember(call.frame, (call.expr, "callback"), None, _call_of, resolver, method, call, callback)


def _call_of(resolver: Resolver, method: Method, call: Term, callback: ir.Expr) -> Term:
    node, kind = call.expr, resolver.catalog.types.get(method.member.returns)
    assert isinstance(node, ir.Call)
    release = ir.Attribute(node, kind.released_by) if kind else ir.unknown()
    given: list[ir.Expr] = [node] if method.member.callback == "block" else [ir.unknown(), node, release]
    return Term(ir.Call(callback, given, {}, node.site, node.context), call.frame)


def passed_by_library(resolver: Resolver, parameter: ir.Parameter, frame: Frame) -> Values:
    """For a function that is written as an argument: the connection, or the request, that this parameter gets."""
    function, outer = frame.function, frame.outer
    call = next((call for call in outer.links.calls if function in call.positional), None) if outer else None
    if outer is None or call is None or call.name not in resolver.catalog.calling_back:
        return ()
    method, at = resolver.method(call, outer), function.parameters.index(parameter)
    if method and method.member.passes and at == 0:
        return (resolver.known(method.member.passes),)
    if method is None or not method.member.callback or method.member.does != "acquire":
        return ()
    given = ir.operands(call_of(resolver, method, Term(call, outer), function).expr)[1:]
    return resolver.resolve(given[at], outer) if at < len(given) else ()


def is_run_by_library(resolver: Resolver, function: ir.Function) -> bool:
    """Whether it, or a function around it, is written as the callback of a driver's method."""
    outer = resolver.root(function).outer
    if outer is None or not resolver.catalog.calling_back:
        return False
    methods = (resolver.method(call, outer) for call in outer.links.calls if function in call.positional)
    return any(method and method.member.callback for method in methods) or is_run_by_library(resolver, outer.function)
