"""Reads and checks knowledge files, and resolves the type names in them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
import tomli

from leaklint.knowledge.conditions import parse_condition
from leaklint.knowledge.mistakes import Key, KnowledgeError, futilities, misfits
from leaklint.knowledge.schema import Library

_TYPE_KEYS = frozenset({"returns", "value", "on", "extends", "belongs-to", "request", "passes", "type", "base"})
_CONDITION_KEYS = frozenset({"when", "unless", "unlimited", "unpooled", "embedded"})
_NOT_INHERITED = frozenset({"names"})
Raw = dict[str, Any]


def built_in_files(language: str) -> list[Path]:
    return sorted((Path(__file__).parent / language).glob("*.toml"))


def language_of(path: Path) -> str:
    return str(_read(path).get("language", "python"))


def load(ours: Sequence[Path], theirs: Sequence[Path] = ()) -> dict[str, Library]:
    """Libraries by file stem. Types come out named `stem.Type`, with what they extend merged in."""
    documents: dict[str, tuple[Path, Raw]] = {}
    for path in (*ours, *dict.fromkeys(theirs)):
        stem = path.stem
        while stem in documents:  # A user's file may share its name with one of ours.
            stem += "_"
        documents[stem] = (path, {"overrides-source": path in theirs} | _read(path))
    types = {
        f"{stem}.{name}": raw
        for stem, (_, document) in documents.items()
        for name, raw in document.get("types", {}).items()
    }
    for stem, (path, document) in documents.items():
        for key, table, field in _fields(document, ()):
            if field in _CONDITION_KEYS:
                _check_conditions(path, key, table[field])
            elif table[field] and not (table[field] == "self" and field in ("returns", "value")):
                table[field] = _full_name(path, key, table[field], stem, types)
    for stem, (path, document) in documents.items():
        document["types"] = {
            name: {**_inherited(f"{stem}.{name}", types, path, name), "name": f"{stem}.{name}"}
            for name in document.get("types", {})
        }
    libraries = {stem: msgspec.convert(document, Library) for stem, (_, document) in documents.items()}
    kinds = {kind.name: kind for library in libraries.values() for kind in library.types.values()}
    for stem, (path, _) in documents.items():
        if path in theirs and (mistake := next(futilities(path, libraries[stem], kinds), None)):
            raise mistake
    return libraries


def _read(path: Path) -> Raw:
    try:
        document = tomli.loads(path.read_text(encoding="utf-8-sig"))
        msgspec.convert(document, Library)
    except OSError as error:
        raise KnowledgeError(path, (), str(error.strerror)) from error
    except (UnicodeError, tomli.TOMLDecodeError) as error:
        raise KnowledgeError(path, (), str(error)) from error
    except msgspec.ValidationError as error:
        raise next(misfits(path, document), KnowledgeError(path, (), str(error))) from error
    return document


def _fields(table: Raw, key: Key) -> Iterator[tuple[Key, Raw, str]]:
    """Each field that names a type or holds conditions, with its key and its table."""
    for field, value in table.items():
        if isinstance(value, dict):
            yield from _fields(value, (*key, field))
        elif field in _TYPE_KEYS or field in _CONDITION_KEYS:
            yield (*key, field), table, field
        elif isinstance(value, list):
            for index, item in enumerate(value):
                if isinstance(item, dict):
                    yield from _fields(item, (*key, field, index))


def _check_conditions(path: Path, key: Key, conditions: list[str]) -> None:
    for index, condition in enumerate(conditions):
        try:
            parse_condition(condition)
        except ValueError as error:
            raise KnowledgeError(path, (*key, index), str(error)) from error


def _full_name(path: Path, key: Key, written: str, stem: str, types: dict[str, Raw]) -> str:
    name = written if "." in written else f"{stem}.{written}"
    if name not in types:
        spellings = [other.removeprefix(f"{stem}.") for other in types]
        raise KnowledgeError(path, key, f"no type is called {written!r}", written, spellings)
    return name


def _inherited(name: str, types: dict[str, Raw], path: Path, title: str, heirs: tuple[str, ...] = ()) -> Raw:
    if name in heirs:
        raise KnowledgeError(path, ("types", title, "extends"), f"this goes round in a circle, through {name}")
    own = types[name]
    base = _inherited(own["extends"], types, path, title, (*heirs, name)) if own.get("extends") else {}
    members = {word: member for key, member in own.get("members", {}).items() for word in key.split()}
    inherited = {key: value for key, value in base.get("members", {}).items() if key not in members}
    merged = {key: value for key, value in base.items() if key not in _NOT_INHERITED} | own
    return merged | {"members": members | inherited, "checks": base.get("checks", {}) | own.get("checks", {})}
