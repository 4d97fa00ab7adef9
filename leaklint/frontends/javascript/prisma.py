"""Reads the `datasource` of a Prisma schema as a call with options, which is how knowledge files describe it."""

from __future__ import annotations

import re
from functools import cached_property

from leaklint.ir import nodes as ir
from leaklint.ir.source import Body, Module, Part, Site, Span

_DATASOURCE = re.compile(r'^[ \t]*datasource\s+\w+\s*\{(?:"[^"\n]*"|//[^\n]*|[^}])*', re.MULTILINE)
_SETTING = re.compile(r'^[ \t]*(\w+)\s*=\s*(env\(\s*)?"([^"\n]*)"\s*?\)?', re.MULTILINE)


def read_schema(path: str, text: str) -> Module:
    module = Module(path, "javascript", text)
    module.body = Body([_Datasource(module, found) for found in _DATASOURCE.finditer(text)])
    return module


class _Datasource(Part):
    def __init__(self, module: Module, found: re.Match[str]) -> None:
        super().__init__(module, found[0])
        self._settings = list(_SETTING.finditer(module.text, *found.span()))
        self._place = next(((url.start(1), url.end()) for url in self._settings if url[1] == "url"), found.span())

    @property
    def binds(self) -> frozenset[str]:
        return frozenset()

    @cached_property
    def block(self) -> ir.Function:
        """`url = env("NAME")` becomes the option `url_variable`."""
        site = Site(self, 0)
        named: dict[str, ir.Expr] = {s[1] + ("_variable" if s[2] else ""): ir.Constant(s[3]) for s in self._settings}
        call = ir.Call(ir.Import("datasource"), [], named, site)
        return ir.Function("<module>", site, "module", body=[ir.Evaluate(call)])

    def span(self, index: int) -> Span:
        text = self.module.text
        start, end = ((text.count("\n", 0, at) + 1, at - text.rfind("\n", 0, at)) for at in self._place)
        return Span(*start, *end)
