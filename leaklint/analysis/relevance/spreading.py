"""Spreads heat from the libraries' words to the project's own names for the same things."""

from __future__ import annotations

import os

from leaklint.analysis.relevance.exports import Exports
from leaklint.analysis.relevance.heat import DEPENDENCY, HOLDER, SHARED, TOPIC, Heat, Relevance
from leaklint.analysis.relevance.vocabulary import Vocabulary, Word
from leaklint.analysis.values.resolver import Resolver
from leaklint.ir.source import Part

_COMMON = 24
"""A method that more files than this mention counts only in those that also name its class."""


def relevance_of(resolver: Resolver) -> Relevance:
    return _Spreading(resolver).spread()


class _Spreading:
    def __init__(self, resolver: Resolver) -> None:
        self.codebase = resolver.codebase
        self.vocabulary = Vocabulary(resolver.catalog, self.codebase)
        self.relevance = Relevance(self.codebase, self.vocabulary)
        self.exports = Exports(resolver, self.relevance)
        self.levels: dict[Word, int] = {}
        self.waiting: dict[str, set[str]] = {}

    def spread(self) -> Relevance:
        vocabulary = self.vocabulary
        for level, words in ((TOPIC, vocabulary.topics), (HOLDER, vocabulary.holders), (SHARED, vocabulary.shared)):
            for word in sorted(words):
                self.heat_up(word, level)
        while self.waiting:
            path = next(iter(self.waiting))
            self.examine(path, self.waiting.pop(path))
        return self.relevance

    def heat_up(self, word: Word, level: int, home: str = "") -> None:
        name, scope = word
        if home:
            self.mark(home, name, level)
        if not level & ~self.levels.get(word, 0):
            return
        self.levels[word] = self.levels.get(word, 0) | level
        if name[0] == "." and len(self.codebase.files_mentioning(name)) <= _COMMON:
            scope = ""
        attribute = f".{name.lstrip('.')}"
        for path in self.codebase.files_mentioning(name, scope):
            if attribute.encode() in self.codebase.source(path):
                self.mark(path, attribute, level)
            if name[0] != "." and (not scope or self.codebase.imports_name(path, name, scope)):
                self.mark(path, name, level)

    def mark(self, path: str, spelling: str, level: int) -> None:
        heat = self.relevance.heat.setdefault(path, {})
        if level & ~heat.get(spelling, 0):
            heat[spelling] = heat.get(spelling, 0) | level
            self.waiting.setdefault(path, set()).add(spelling)

    def examine(self, path: str, fresh: set[str]) -> None:
        module, heat = self.codebase.module(path), self.relevance.heat[path]
        stem = os.path.splitext(os.path.basename(path))[0]
        scope = os.path.basename(os.path.dirname(path)) if stem in ("__init__", "index") else stem
        for part in module.parts:
            if part.mentions(fresh):
                for name, level, within in self.exports.of(part):
                    self.heat_up((name, within if name[0] == "." else scope), level, path)
                    self.pass_through_stars((name, scope), level)
                if self.mounts_dependencies(part, heat):
                    for route in sorted(self.vocabulary.routes):  # It may give every route a dependency.
                        self.heat_up(route, DEPENDENCY)

    def mounts_dependencies(self, part: Part, heat: Heat) -> bool:
        is_listed = (
            "dependencies" in part.words
            and part.mentions(self.vocabulary.depends)
            and not part.code.lstrip().startswith("@")
        )
        return is_listed and any(
            heat.get(word, 0) & DEPENDENCY or (heat.get(word, 0) & HOLDER and not part.name) for word in part.words
        )

    def pass_through_stars(self, word: Word, level: int) -> None:
        """`import *` passes on names that the file does not spell."""
        name, scope = word
        for path in self.codebase.files_importing_all(scope) if name[0] != "." else ():
            stem = os.path.splitext(os.path.basename(path))[0]
            passed = name, os.path.basename(os.path.dirname(path)) if stem in ("__init__", "index") else stem
            if level & ~self.levels.get(passed, 0):
                self.heat_up(passed, level)
                self.pass_through_stars(passed, level)
