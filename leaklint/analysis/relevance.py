"""Chooses, from text alone, which parts of a project are worth parsing and which calls are worth following.

It errs towards reading. With shortcuts off it says yes to everything, and the findings must be the same.
"""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator

from leaklint.analysis.exports import Heat, exports
from leaklint.analysis.vocabulary import Vocabulary, Word
from leaklint.frontends.codebase import Codebase
from leaklint.ir import nodes as ir
from leaklint.ir.source import Module, Part
from leaklint.knowledge.catalog import Catalog


class Relevance:
    def __init__(self, codebase: Codebase, catalog: Catalog) -> None:
        self._codebase = codebase
        used = [stem for stem, modules in catalog.modules_of.items() if any(map(self._importers, modules))]
        self.vocabulary = vocabulary = Vocabulary(catalog, used)
        self._heat: dict[str, dict[str, Heat]] = defaultdict(dict)
        """For each file, the words that matter in it."""
        self._spread: set[tuple[Word, Heat]] = set()
        self._waiting: dict[str, set[str]] = {}
        for heat, words in ((Heat.TOPIC, vocabulary.topics), (Heat.HOLDER, vocabulary.holders), (Heat.SHARED, vocabulary.shared)):
            for word in words:
                self._heat_up(word, heat)
        while self._waiting:
            self._examine(*self._waiting.popitem())

    def _importers(self, module: str) -> Iterator[str] | None:
        imports = re.compile(rb"""(?:^\s*(?:from|import|lazy)\s[\w\s,.]*?|['"])%b\b""" % re.escape(module.encode()), re.MULTILINE)
        files = self._codebase.files_mentioning(re.split(r"\W+", module.strip("@"))[0])
        return next((path for path in files if imports.search(self._codebase.source(path))), None)  # type: ignore[return-value]

    def _heat_up(self, word: Word, heat: Heat, home: str = "") -> None:
        if (word, heat) in self._spread and not home:
            return
        self._spread.add((word, heat))
        name, scope = word
        files = self._codebase.files_mentioning(name.lstrip("."))
        if scope:
            in_scope = {home, *self._codebase.files_mentioning(scope)}
            files = [path for path in files if path in in_scope]
        for path in files:
            if name[0] == "." and name.encode() not in self._codebase.source(path):
                continue
            known = self._heat[path]
            for spelling in (name,) if name[0] == "." else (name, f".{name}"):
                if heat not in known.get(spelling, Heat(0)):
                    known[spelling] = known.get(spelling, Heat(0)) | heat
                    self._waiting.setdefault(path, set()).add(spelling)

    def _examine(self, path: str, fresh: set[str]) -> None:
        module, heat = self._codebase.module(path), self._heat[path]
        stem = os.path.splitext(os.path.basename(path))[0]
        scope = os.path.basename(os.path.dirname(path)) if stem in ("__init__", "index") else stem
        for part in module.parts():
            if not fresh.isdisjoint(part.words):
                for name, export, within in exports(part, heat, self.vocabulary):
                    self._heat_up((name, within if name[0] == "." else scope), export, path)
                if "dependencies" in part.words and any(heat.get(word, 0) & _HOLDS for word in part.words) and not part.code.startswith("@"):
                    for route in self.vocabulary.routes:
                        self._heat_up(route, Heat.HOLDER | Heat.DEPENDENCY)
        for name, export in self._passed_on(module):
            self._heat_up((name, scope), export)

    def _passed_on(self, module: Module) -> list[tuple[str, Heat]]:
        """`import *` passes on names that the file does not spell."""
        stars = [part for part in module.body.binding("*")]
        return [(name, heat) for (name, scope), heat in self._spread if stars and any({scope, f".{scope}"} & part.words for part in stars)]

    def picks(self, path: str) -> list[Part]:
        """The parts of a file that may hold a finding."""
        if not self._codebase.shortcuts:
            return list(self._codebase.module(path).parts())
        return self._picked(path)

    def _picked(self, path: str) -> list[Part]:
        heat = self._heat.get(path)
        parts = self._codebase.module(path).parts() if heat else ()
        return [p for p in parts if heat and not p.words.isdisjoint(heat) and not p.members and not p.code.startswith(("import ", "from "))]

    def has_database_code(self, path: str) -> bool:
        """The same with shortcuts or without."""
        if not self._heat.get(path) and not any(path in self._codebase.files_mentioning(m) for m in self.vocabulary.modules):
            return False
        module = self._codebase.module(path)
        imported = any(not part.words.isdisjoint(self.vocabulary.modules) for part in module.body.parts if "import" in part.words)
        return imported or not module.body.parts or bool(self._picked(path))

    def sharers(self) -> Iterator[Part]:
        """Every part that may leave a shared session holding a connection."""
        for path, heat in sorted(self._heat.items()):
            shared = {word for word, level in heat.items() if Heat.SHARED in level}
            yield from (part for part in self._picked(path) if not part.words.isdisjoint(shared)) if shared else ()

    def may_touch(self, call: ir.Call) -> bool:
        """Whether a call that is given no connection may still deal with one."""
        callee = call.callee
        is_indirect = not isinstance(callee, ir.Name | ir.Attribute) or (isinstance(callee, ir.Name) and callee.definition is not None)
        return is_indirect or call.name in self.vocabulary.flow_words or self.may_hold(callee, call.site.path)

    def may_hold(self, expr: ir.Expr | None, path: str) -> bool:
        if not self._codebase.shortcuts:
            return expr is not None
        heat = self._heat.get(path)
        return bool(heat and expr and _is_hot(expr, heat, 4))

    def may_pass_sql(self, call: ir.Call) -> bool:
        """Whether a call may be to a driver's method that takes SQL, or to a wrapper of one."""
        name = call.name
        heat = self._heat.get(call.site.path, {})
        is_alias = isinstance(call.callee, ir.Name) and call.callee.definition is not None
        is_wrapper = Heat.SINK in heat.get(name, Heat(0)) | heat.get(f".{name}", Heat(0))
        return name in self.vocabulary.sinks or is_alias or is_wrapper or not self._codebase.shortcuts

    def may_matter(self, call: ir.Call) -> bool:
        """Whether a call may be to a database library."""
        heat = self._heat.get(call.site.path, {})
        is_alias = not call.name or (isinstance(call.callee, ir.Name) and call.callee.definition is not None)
        return call.name in heat or f".{call.name}" in heat or is_alias or not self._codebase.shortcuts


def _is_hot(expr: ir.Expr, heat: dict[str, Heat], depth: int) -> bool:
    if type(expr) is ir.Name:
        if expr.definition is None or isinstance(expr.definition, ir.Import):
            return bool(heat.get(expr.id, 0) & _HOLDS)
        return depth > 0 and _is_hot(expr.definition, heat, depth - 1)
    if type(expr) is ir.Attribute:
        return bool(heat.get(f".{expr.name}", 0) & _HOLDS) or _is_hot(expr.base, heat, depth)
    inner: list[ir.Expr | None]
    match expr:
        case ir.Call(callee):
            inner = [callee]
        case ir.Parameter(default=default, annotation=annotation) | ir.Declared(annotation, default):
            inner = [annotation, default]
        case ir.Merge(options):
            inner = list(options[:8])
        case ir.Choice(_, then, otherwise):
            inner = [then, otherwise]
        case ir.Entered(value) | ir.Element(value) | ir.Checked(value) | ir.Changed(value):
            inner = [value]
        case _:
            inner = list(ir.operands(expr))
    return any(part is not None and _is_hot(part, heat, depth) for part in inner)


_HOLDS = Heat.HOLDER | Heat.SHARED
