"""The default of a global that is read from the environment, as in `getenv("X", "false").lower() == "true"`."""

from __future__ import annotations

from leaklint.analysis.values.domain import Frame, Term, constant_of
from leaklint.analysis.values.resolver import Resolver
from leaklint.ir import nodes as ir

_NORMALISERS = ("lower", "upper", "strip", "casefold")


def default_of(resolver: Resolver, test: ir.Expr, frame: Frame) -> bool | None:
    """None unless the test is such a global."""
    is_global = isinstance(test, ir.Attribute) or (isinstance(test, ir.Name) and not (test.definition or test.captures))
    match resolver.resolve(test, frame) if is_global else ():
        case (Term(ir.Operation("==" | "in", [read, accepted]), home),) if home.function.kind != "function":
            default = _default_text(resolver, read, home)
            options = accepted.items if isinstance(accepted, ir.Sequence) else [accepted]
            texts = [str(option.value).lower() for option in options if isinstance(option, ir.Constant)]
            return default in texts if default is not None and len(texts) == len(options) else None
    return None


def _default_text(resolver: Resolver, read: ir.Expr, frame: Frame) -> str | None:
    while isinstance(read, ir.Call) and read.name in _NORMALISERS and isinstance(read.callee, ir.Attribute):
        read = read.callee.base
    if not isinstance(read, ir.Call) or resolver.action(read, frame) != "or-default":
        return None
    default = constant_of(resolver.resolve(read.arguments[1], frame)) if read.arguments[1:] else ir.Constant("")
    return str(default.value).lower() if default else None
