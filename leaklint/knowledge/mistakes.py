"""Finds what is wrong in a knowledge file, and says where in its own keys."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from leaklint.knowledge.schema import Library, Member, Type

_ARGUMENT_FIELDS = ("argument", "sql", "source", "timeout")
_ARGUMENT = re.compile(r"[\w$.]+(\|[\w$.]+)*")
_HELPERS_OF_BLOCKS = ("closing", "enter", "suppress", "unwind")
_KINDS = {
    "StrType": ("str", "a string"),
    "BoolType": ("bool", "true or false"),
    "IntType": ("int", "a whole number"),
    "ListType": ("list", "a list"),
    "DictType": ("dict", "a table"),
    "StructType": ("dict", "a table"),
}
Key = tuple[str | int, ...]


class KnowledgeError(Exception):
    """A mistake in a knowledge file. If it may be a misspelling, `word` was written where one of `options` belongs."""

    def __init__(self, path: Path, key: Key, problem: str, word: str = "", options: Sequence[str] = ()) -> None:
        super().__init__(": ".join(filter(None, (str(path), _spelled(key), problem))))
        self.word = word
        self.options = options


def _spelled(key: Key) -> str:
    """As TOML writes it, with list items counted from 0."""
    return "".join(
        f"[{step}]" if isinstance(step, int) else "." + (step if re.fullmatch(r"[\w-]+", step) else json.dumps(step))
        for step in key
    ).removeprefix(".")


def misfits(path: Path, document: dict[str, Any]) -> Iterator[KnowledgeError]:
    """Where a document departs from the schema. msgspec's own message leaves out the keys of tables."""
    from msgspec.inspect import type_info

    if isinstance(version := document.get("format"), int) and version > 1:
        yield KnowledgeError(path, ("format",), f"format {version} needs a newer leaklint; this one reads format 1")
    yield from _misfits(path, (), document, type_info(Library))


def _misfits(path: Path, key: Key, value: Any, expected: Any) -> Iterator[KnowledgeError]:
    kind = type(expected).__name__
    if kind == "UnionType":  # Every union in the schema is optional, and TOML has no null.
        (present,) = (option for option in expected.types if type(option).__name__ != "NoneType")
        yield from _misfits(path, key, value, present)
    elif kind == "LiteralType":
        options = sorted(map(str, expected.values))
        if not any(type(value) is type(option) and value == option for option in expected.values):
            listed = f" (one of: {', '.join(options)})" if len(options) < 10 else ""
            word = value if isinstance(value, str) and value not in options else ""
            yield KnowledgeError(path, key, f"{value!r} is not a valid value{listed}", word, options)
    elif type(value).__name__ != _KINDS[kind][0]:
        yield KnowledgeError(path, key, f"expected {_KINDS[kind][1]}")
    elif kind == "ListType":
        for index, item in enumerate(value):
            yield from _misfits(path, (*key, index), item, expected.item_type)
    elif kind == "DictType":
        for name, item in value.items():
            yield from _misfits(path, (*key, name), name, expected.key_type)
            yield from _misfits(path, (*key, name), item, expected.value_type)
    elif kind == "StructType":
        fields = {field.encode_name: field for field in expected.fields}
        for name, item in value.items():
            if name in fields:
                yield from _misfits(path, (*key, name), item, fields[name].type)
            else:
                yield KnowledgeError(path, (*key, name), "unknown key", name, list(fields))
        for name in (name for name, field in fields.items() if field.required and name not in value):
            yield KnowledgeError(path, (*key, name), "this key is required")


def futilities(path: Path, library: Library, types: dict[str, Type]) -> Iterator[KnowledgeError]:
    """What fits the schema and could never take effect, so that the code would be called clean unread."""
    for names, member in library.names.items():
        given = types.get(member.returns or member.value)
        for name in names.split():
            yield from _of_name(path, ("names", names), name, given)
        if "self" in (member.returns, member.value):
            yield KnowledgeError(path, ("names", names), "`self` has a meaning only in the members of a type")
        yield from _of_member(path, ("names", names), member, given)
    for title, kind in library.types.items():
        for name in kind.names:
            yield from _of_name(path, ("types", title, "names"), name, kind)
        if kind.belongs_to and not types[kind.belongs_to].holds_connection:
            yield KnowledgeError(path, ("types", title, "belongs-to"), "this must name a connection or a session")
        if kind.new:
            yield from _of_member(path, ("types", title, "new"), kind.new, kind)
        for name, member in kind.members.items():
            given = kind if member.returns == "self" else types.get(member.returns)
            yield from _of_member(path, ("types", title, "members", name), member, given)
        for index, size in enumerate(kind.size):
            if all(place.isdigit() for place in size.option.split("|")):
                problem = "give the option's keyword too, as in `0|max_size`"
                yield KnowledgeError(path, ("types", title, "size", index, "option"), problem)


def _of_name(path: Path, key: Key, name: str, given: Type | None) -> Iterator[KnowledgeError]:
    if "*" in name and given and given.role:
        yield KnowledgeError(path, key, f"{name!r} gives a {given.role}, so it must be spelled out, with no `*`")


def _of_member(path: Path, key: Key, member: Member, given: Type | None) -> Iterator[KnowledgeError]:
    if member.does == "acquire" and not (given and given.holds_connection):
        yield KnowledgeError(path, key, '`does = "acquire"` needs `returns`, naming a type whose role is connection')
    if member.does == "build" and not (given and given.role):
        yield KnowledgeError(path, key, '`does = "build"` needs to give a type whose role is pool')
    if member.sql and member.does not in ("query", "network", "sql"):
        yield KnowledgeError(path, key, '`sql` needs `does = "query"`')
    for action in (member.exit, member.does if key[-1] == "with" else None):
        if action in _HELPERS_OF_BLOCKS:
            yield KnowledgeError(path, key, f"a block cannot do {action!r} as it begins or ends")
    for field in _ARGUMENT_FIELDS:
        if (places := getattr(member, field)) and not _ARGUMENT.fullmatch(places):
            yield KnowledgeError(path, (*key, field), f"{places!r} does not name an argument as `0|query` does")
