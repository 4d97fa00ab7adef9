"""The project's class hierarchy."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from leaklint.analysis.values.domain import ClassValue, External, Frame, Instance, Known, Method, Value, Values
from leaklint.ir import nodes as ir
from leaklint.ir.ledger import Node

if TYPE_CHECKING:
    from leaklint.analysis.values.resolver import Resolver

_HEADER = r"class [\w$]+(?:\[[^:]*?\])?(?:\([^:]*?|[^{:\n]*? extends [\w.]*)\b"
Ancestor = ir.Class | Known | External


class Hierarchy:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._orders: dict[ir.Class, Any] = {}
        self._heirs: dict[ir.Class, Any] = {}

    def order(self, cls: ir.Class) -> tuple[Ancestor, ...]:
        """The class and its ancestors, in the order that attributes are looked for."""
        return self._resolver.recursion.answer(
            self._node(cls, "<order>"), self._orders, cls, (cls,), self._linearise, cls
        )

    def _node(self, cls: ir.Class, question: str) -> Node:
        return self._resolver.node(cls.scope.site.path, cls.name, question)

    def _linearise(self, cls: ir.Class) -> tuple[Ancestor, ...]:
        frame = self._resolver.root(cls.scope)
        order: list[Ancestor] = [cls]
        with self._resolver.search(0):
            for base in cls.bases:
                bases = self._resolver.resolve(base.base if isinstance(base, ir.Item) else base, frame)
                order += next(filter(None, map(self._ancestry, bases)), ())
        # Keeping the last of each repeat puts a shared base after all its heirs, as C3 does.
        return tuple(dict.fromkeys(reversed(order)))[::-1]

    def _ancestry(self, base: Value) -> tuple[Ancestor, ...]:
        if isinstance(base, ClassValue):
            return self.order(base.cls)
        if isinstance(base, Method) and base.member.returns in self._resolver.catalog.types:
            return (self._resolver.known(base.member.returns),)
        return (base,) if isinstance(base, Known | External) else ()

    def library_base(self, cls: ir.Class) -> Known | None:
        return next((ancestor for ancestor in self.order(cls) if isinstance(ancestor, Known)), None)

    def are_related(self, one: ir.Class, other: ir.Class) -> bool:
        return one in self.order(other) or other in self.order(one)

    def passing(self, values: Values, test: ir.Expr, frame: Frame) -> Values:
        """The alternatives that are left once `not isinstance(...)` has been found true."""
        match test:
            case ir.Operation("not", [ir.Call(_, [_, kinds])]):
                named = kinds.items if isinstance(kinds, ir.Sequence) else [kinds]
                ruled_out = {
                    v.cls for kind in named for v in self._resolver.resolve(kind, frame) if isinstance(v, ClassValue)
                }
                kept = (v for v in values if not isinstance(v, Instance) or ruled_out.isdisjoint(self.order(v.cls)))
                return tuple(kept) or values
            case _:
                return values

    def heirs(self, cls: ir.Class) -> tuple[ir.Class, ...]:
        """Every class in the project that derives from this one."""
        return self._resolver.recursion.answer(self._node(cls, "<heirs>"), self._heirs, cls, (), self._find_heirs, cls)

    def _find_heirs(self, cls: ir.Class) -> tuple[ir.Class, ...]:
        codebase = self._resolver.codebase
        files = codebase.files_matching(cls.name, _HEADER + re.escape(cls.name) + r"\b")
        headers = (part for part in codebase.parts_mentioning(cls.name, files) if part.members)
        children = [child for part in headers if (child := part.defined_class) and cls in self.order(child)[1:]]
        return tuple(dict.fromkeys(heir for child in children for heir in (child, *self.heirs(child))))
