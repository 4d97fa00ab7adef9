"""Guesses from a part's text which of its names pass a connection, a session or SQL on to other code."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import IntFlag

from leaklint.analysis.vocabulary import Vocabulary
from leaklint.ir.source import Part
from leaklint.ir.words import words_of


class Heat(IntFlag):
    TOPIC = 1
    """Code that mentions it is read."""
    HOLDER = 2
    """It may give a connection or session, or something that has one."""
    SHARED = 4
    """Using it may leave a session holding a connection."""
    SINK = 8
    """It may run the SQL that it is given."""
    DEPENDENCY = 16
    """It may stand for a dependency that a framework injects."""


_IMPORT = re.compile(r"^[ \t]*(?:from|import|lazy)\b(?:[^\n(]*\([^)]*\)|(?:\\\n|[^\n])*)", re.MULTILINE)
_IMPORTED = re.compile(r"(\w+)(?:\s+as\s+(\w+))?")
_BRACKETS = re.compile(r"(\w*)\(([^()]*)\)")
_CHAIN = re.compile(r"[\w.]+")
_ASSIGNMENT = re.compile(r"(?P<targets>[^=]*?)(?::(?P<annotation>[^=]*))?(?<![=!<>])=(?!=)(?P<value>.*)|(?P<declared>\s*[\w.]+):(?P<only>.+)")
_SIGNATURE = re.compile(r"\bdef\s+\w+[^(]*\((?P<parameters>.*?)\)\s*(?:->(?P<returns>[^:]*))?:[ \t]*(?:\n|(?=\S))", re.DOTALL)
_PARAMETER = re.compile(r"(?:^|,)\s*\**(\w+)\s*(?=[:=,]|$)")
_TYPED_PARAMETER = re.compile(r"(\w+)\s*[:=]((?:[^,\[(]|\[[^\]]*\]|\([^)]*\))*)")
_KEEPS_RECEIVER = re.compile(r"\.(?:execution_options|__a?enter__|__a?next__)\b")
_FIRST_ARGUMENTS = r"\(\s*(?:[\w.]+\s*,\s*)?(?:\w+=)?(?:[\w.]+\(\s*)?\b(\w+)\b"
Export = tuple[str, Heat, str]
"""A word, its heat, and (for an `.attribute`) a word that a file must mention for it to count."""


def exports(part: Part, heat: dict[str, Heat], vocabulary: Vocabulary) -> Iterator[Export]:
    present = {word: heat[word] for word in part.words.intersection(heat)}
    if "import" in part.words:
        for statement in _IMPORT.findall(part.code):
            for name, alias in _IMPORTED.findall(statement.partition("import")[2]):
                if name in present and (alias or not part.name):
                    yield alias or name, present[name], ""
    holders = {word for word, level in present.items() if level & (Heat.HOLDER | Heat.SHARED)}
    if part.members:
        yield from [(part.name, Heat.HOLDER, "")] if holders else []
        return
    if part.name and _passes_sql(part, present, vocabulary):
        yield _own_name(part), Heat.SINK, ""
    if holders:
        yield from _Reading(part, holders, present, vocabulary).exports()
    elif not part.name and "import" not in part.words:  # It may give a constructor or a wrapper another name.
        alias = re.match(r"\s*(\w+)\s*=\s*[\w.]*?(\w+)\s*$", part.code)
        yield from [(alias[1], level, "") for word, level in present.items() if word.lstrip(".") == alias[2]] if alias else []


def _own_name(part: Part) -> str:
    return f".{part.name}" if part.enclosing else part.name


def _passes_sql(part: Part, present: dict[str, Heat], vocabulary: Vocabulary) -> bool:
    sinks = {word.lstrip(".") for word, level in present.items() if Heat.SINK in level or word.lstrip(".") in vocabulary.sinks}
    signature = _SIGNATURE.search(part.code) if sinks else None
    if not signature:
        return False
    given = set(re.findall(rf"\b(?:{'|'.join(sinks)})\(\s*(?:\w+=)?(?:[\w.]+\(\s*)?(\w+)\b(?!\()", part.code))
    given |= set(re.findall(rf"\b(?:{'|'.join(sinks)}){_FIRST_ARGUMENTS}", part.code)) if any(Heat.SINK in level for level in present.values()) else set()
    for name in sorted(given):
        given |= set(re.findall(rf"\b{name} = (?:[\w.]+\(\s*)?(\w+)\b(?!\()", part.code))
    return not (given - {"self", "cls"}).isdisjoint(_PARAMETER.findall(signature["parameters"]))


class _Reading:
    """Follows holders through a part's assignments, a line at a time, with the arguments of calls left out."""

    def __init__(self, part: Part, holders: set[str], present: dict[str, Heat], vocabulary: Vocabulary) -> None:
        self.part = part
        self.holders = holders
        self.shared = {word for word in holders if Heat.SHARED in present[word]}
        self.injected = {word for word in holders if Heat.DEPENDENCY in present[word]}
        self.depends = vocabulary.depends
        self.wrappers = vocabulary.wrappers | {"Annotated", ""}

    def exports(self) -> Iterator[Export]:
        part, code = self.part, self.part.code
        signature = _SIGNATURE.search(code) if part.name else None
        if signature:
            code = code[signature.end() :]
            self.holders |= {name for name, rest in _TYPED_PARAMETER.findall(signature["parameters"]) if self.holds(rest)}
            lends = {"yield", "lambda"} & part.words or "def " in code or self.calls_parameter(signature["parameters"], code)
            if self.is_dependency(signature["parameters"]):
                yield from self.own(Heat.HOLDER | Heat.DEPENDENCY)
            if lends or self.holds(signature["returns"] or "") or part.name in ("__enter__", "__aenter__"):
                yield from self.own(Heat.HOLDER)
        for line in self.flattened(code).split("\n"):
            yield from self.of_line(line.strip(), in_function=bool(signature))

    def is_dependency(self, parameters: str) -> bool:
        """A function that is injected a session may query it, and leave it holding for a route."""
        words = words_of(parameters)
        is_injected = any(word.lstrip(".") in self.depends for word in words) or not words.isdisjoint(self.injected)
        return is_injected and self.holds(parameters) and not self.part.code.lstrip().startswith("@")

    def calls_parameter(self, parameters: str, code: str) -> bool:
        return any(re.search(rf"(?<![.\w]){name}\(", code) for name in _PARAMETER.findall(parameters) if f"{name}(" in code and name != "cls")

    def own(self, heat: Heat) -> Iterator[Export]:
        part, owner = self.part, self.part.enclosing
        if owner and (part.name.startswith("__") or heat is Heat.SHARED):
            yield owner.name, heat, ""
        if not part.name.startswith("__"):
            yield _own_name(part), heat, owner.name if owner and heat is Heat.SHARED else ""

    def flattened(self, code: str) -> str:
        def without_arguments(call: re.Match[str]) -> str:
            keeps = call[1] in self.wrappers or call[1][0].isupper()
            return f"{call[1]} {call[2].replace(chr(10), ' ').replace('=', ' ')} " if keeps and call[2] else call[1]

        count = 1
        while count:
            code, count = _BRACKETS.subn(without_arguments, code)
        return _KEEPS_RECEIVER.sub("", code)

    def holds(self, text: str, among: set[str] | None = None) -> bool:
        for chain in _CHAIN.findall(text):
            _, dot, last = chain.rpartition(".")
            if dot + last in (self.holders if among is None else among):
                return True
        return False

    def of_line(self, line: str, in_function: bool) -> Iterator[Export]:
        if line.startswith(("with ", "async with ")):
            self.holders |= set(re.findall(r"\bas\s+(\w+)", line)) if self.holds(line) else set()
            return
        if in_function and self.shared and any(self.holds(piece, self.shared) for piece in re.findall(r"\.?\w+", line)):
            yield from self.own(Heat.SHARED)
        if line.startswith("return "):
            yield from self.own(Heat.HOLDER) if self.holds(line) else ()
        elif assignment := _ASSIGNMENT.fullmatch(line):
            value = " ".join(filter(None, (assignment["annotation"], assignment["value"], assignment["only"])))
            if self.holds(value):
                heat = Heat.SHARED if self.holds(value, self.shared) or self.is_session(assignment) else Heat.HOLDER
                heat = Heat.HOLDER | Heat.DEPENDENCY if self.holds(value, self.depends) else heat
                for target in _CHAIN.findall(assignment["targets"] or assignment["declared"] or ""):
                    yield from self.bound(target, heat, in_function)

    def is_session(self, assignment: re.Match[str]) -> bool:
        """Whether a connection or session itself may be kept, rather than something that makes one."""
        return not re.search(r"maker\b|Annotated|manager\b", assignment[0])

    def bound(self, target: str, heat: Heat, in_function: bool) -> Iterator[Export]:
        name = target.rpartition(".")[2]
        if "." in target or (self.part.enclosing and not in_function):
            yield f".{name}", heat, ""
            if self.part.enclosing and heat is Heat.SHARED:
                yield self.part.enclosing.name, Heat.HOLDER, ""
        elif not in_function or name in self.part.shares:
            yield name, heat, ""
        else:
            self.holders.add(name)
