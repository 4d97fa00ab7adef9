"""Records which answers rest on which facts about the source, so that an edit undoes only those that used it."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple
from zlib import crc32

Node = int
"""A piece of work or a question. Two that share a number are only undone together, which is safe."""


class Question(NamedTuple):
    kind: str
    path: str = ""
    word: str = ""
    scope: str = ""


def node_of(*names: str) -> Node:
    return crc32("\0".join(names).encode(errors="replace"))


class Ledger:
    def __init__(self) -> None:
        self.owner: Node = 0
        """The work in hand."""
        self.questions: dict[Question, Node] = {}
        self.dependents: defaultdict[Node, set[Node]] = defaultdict(set)

    def asks(self, kind: str, path: str = "", word: str = "", scope: str = "") -> None:
        question = Question(kind, path, word, scope)
        if question not in self.questions:
            self.questions[question] = node_of(*question)
        self.dependents[self.questions[question]].add(self.owner)

    def uses(self, work: Node) -> None:
        self.dependents[work].add(self.owner)
