"""Answers again the questions that the ledger records, each as a digest."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from leaklint.analysis.relevance.heat import SHARED, Relevance
from leaklint.frontends.codebase import Codebase
from leaklint.ir.ledger import Question, node_of
from leaklint.ir.source import Module, Part

ABOUT_FILE_NAMES = ("import", "submodule")
ABOUT_HEAT = "heat"


class Answers:
    def __init__(self, codebase: Codebase) -> None:
        self._codebase = codebase
        self._digests: dict[Part, str] = {}
        self._by_node = cache(_by_node)
        self.relevance: Relevance | None = None

    def __call__(self, question: Question) -> int:
        return node_of(*self._answer(*question))

    def _answer(self, kind: str, path: str, word: str, scope: str) -> Iterable[str]:
        codebase = self._codebase
        if kind == "search":
            return codebase.files_matching(word, scope)
        if kind in ABOUT_FILE_NAMES:
            return [(codebase.find_module if kind == "import" else codebase.submodule)(path, word) or ""]
        if kind == ABOUT_HEAT:
            assert self.relevance
            heat = self.relevance.heat
            if path:
                return [str(sorted(heat.get(path, {}).items()))]
            return sorted(other + word for other in heat for word, level in heat[other].items() if level & SHARED)
        if path not in codebase.files:
            return ["<gone>"]
        module = codebase.module(path)
        if kind == "whole":
            return [module.text]
        if kind == "order":
            return [str(_binders_before(part, word)) for part in self._by_node(module).get(scope, ())]
        return map(self._digest, _parts(module, kind, word, scope))

    def _digest(self, part: Part) -> str:
        if part not in self._digests:
            self._digests[part] = f"{part.enclosing.text if part.enclosing else ''}{node_of(part.text)}"
        return self._digests[part]


def _by_node(module: Module) -> dict[str, list[Part]]:
    parts: dict[str, list[Part]] = {}
    for part in module.parts:
        parts.setdefault(str(part.node), []).append(part)
    return parts


def _binders_before(part: Part, name: str) -> int:
    """How many of the statements before it, in its module or class, may bind the name."""
    neighbours = part.enclosing.members if part.enclosing else part.module.body.binding(name)
    return sum(other.position < part.position and name in other.binds for other in neighbours)


def _parts(module: Module, kind: str, word: str, scope: str) -> Iterable[Part]:
    if kind == "mentions":
        return module.mentioning(word)
    if kind == "rebinding":
        return module.rebinding(word)
    if kind == "binding" and not scope:
        return module.body.binding(word)
    members = (member for header in module.body.binding(scope) for member in header.members)
    return (part for part in members if word in (part.binds if kind == "binding" else part.words))
