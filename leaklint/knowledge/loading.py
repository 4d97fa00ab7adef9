"""Reads and checks knowledge files, and resolves the type names in them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec
import tomli

from leaklint.knowledge.conditions import parse_condition
from leaklint.knowledge.schema import Library, Member, Type

_TYPE_KEYS = frozenset({"returns", "value", "on", "extends", "belongs-to", "request", "passes", "type", "base"})
_CONDITION_KEYS = frozenset({"when", "unless", "unlimited", "unpooled", "embedded"})
_NOT_INHERITED = frozenset({"names"})
Raw = dict[str, Any]


class KnowledgeError(Exception):
    """A mistake in a knowledge file. The message names the file and the key."""


def built_in_files(language: str) -> list[Path]:
    return sorted((Path(__file__).parent / language).glob("*.toml"))


def language_of(path: Path) -> str:
    return str(_read(path).get("language", "python"))


def load(paths: Iterable[Path]) -> dict[str, Library]:
    """Libraries by file stem. Types come out named `stem.Type`, with what they extend merged in."""
    documents: dict[str, tuple[Path, Raw]] = {}
    for path in paths:
        stem = path.stem
        while stem in documents:  # A user's file may share its name with one of ours.
            stem += "_"
        documents[stem] = (path, _read(path))
    types = {
        f"{stem}.{name}": raw
        for stem, (_, document) in documents.items()
        for name, raw in document.get("types", {}).items()
    }
    for stem, (path, document) in documents.items():
        for key, table, field in _fields(document, ""):
            if problem := _resolve_field(table, field, stem, types):
                raise KnowledgeError(f"{path}: {key}: {problem}")
    for stem, (path, document) in documents.items():
        names = document.get("types", {})
        document["types"] = {
            name: {**_inherited(f"{stem}.{name}", types, path), "name": f"{stem}.{name}"} for name in names
        }
    return {stem: msgspec.convert(document, Library) for stem, (_, document) in documents.items()}


def _read(path: Path) -> Raw:
    try:
        document = tomli.loads(path.read_text(encoding="utf-8-sig"))
        msgspec.convert(document, Library)
    except OSError as error:
        raise KnowledgeError(f"{path}: {error.strerror}") from error
    except (UnicodeError, tomli.TOMLDecodeError) as error:
        raise KnowledgeError(f"{path}: {error}") from error
    except msgspec.ValidationError as error:
        raise KnowledgeError(f"{path}: {_locate(document) or error}") from error
    return document


def _locate(document: Raw) -> str:
    """msgspec does not say which entry of a table is wrong, so try them one at a time."""
    entries: list[tuple[str, object, type]] = []
    for name, raw in _entries(document.get("types")):
        members = raw.get("members") if isinstance(raw, dict) else None
        entries += [(f"types.{name}.members.{key}", member, Member) for key, member in _entries(members)]
        entries.append((f"types.{name}", raw, Type))
    entries += [(f'names."{key}"', member, Member) for key, member in _entries(document.get("names"))]
    for key, entry, kind in entries:
        try:
            msgspec.convert(entry, kind)
        except msgspec.ValidationError as error:
            return f"{key}: " + re.sub(r"`\$\.", "`", str(error))
    return ""


def _entries(table: object) -> Iterable[tuple[str, Any]]:
    return table.items() if isinstance(table, dict) else ()


def _fields(table: Raw, key: str) -> Iterator[tuple[str, Raw, str]]:
    """Each field that names a type or holds conditions, with its key and its table."""
    for field, value in table.items():
        if isinstance(value, dict):
            yield from _fields(value, f"{key}{field}.")
        elif field in _TYPE_KEYS or field in _CONDITION_KEYS:
            yield key + field, table, field
        elif isinstance(value, list):
            for item in value:
                if isinstance(item, dict):
                    yield from _fields(item, f"{key}{field}.")


def _resolve_field(table: Raw, field: str, stem: str, types: dict[str, Raw]) -> str:
    value = table[field]
    if field in _CONDITION_KEYS:
        try:
            for condition in value:
                parse_condition(condition)
        except ValueError as error:
            return str(error)
    elif value not in ("self", ""):
        table[field] = value if "." in value else f"{stem}.{value}"
        if table[field] not in types:
            from difflib import get_close_matches

            nearest = get_close_matches(table[field], types, 1)
            return f"no type is called {value!r}" + (f"; did you mean {nearest[0]!r}?" if nearest else "")
    return ""


def _inherited(name: str, types: dict[str, Raw], path: Path, heirs: tuple[str, ...] = ()) -> Raw:
    if name in heirs:
        raise KnowledgeError(f"{path}: types.{name.partition('.')[2]}.extends: the type extends itself")
    own = types[name]
    base = _inherited(own["extends"], types, path, (*heirs, name)) if own.get("extends") else {}
    members = {word: member for key, member in own.get("members", {}).items() for word in key.split()}
    inherited = {key: value for key, value in base.get("members", {}).items() if key not in members}
    merged = {key: value for key, value in base.items() if key not in _NOT_INHERITED} | own
    return merged | {"members": members | inherited, "checks": base.get("checks", {}) | own.get("checks", {})}
