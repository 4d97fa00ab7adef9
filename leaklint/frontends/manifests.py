"""Reads `package.json` and `tsconfig.json`."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import Any

COMPILER_SETTINGS = ("tsconfig.json", "jsconfig.json")
_MAX_EXTENDS = 8
_STRING = r'("(?:[^"\\]|\\.)*")'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*[\]}}])")


def read_json(path: str) -> dict[str, Any]:
    """Comments and trailing commas are allowed, as TypeScript allows them. A missing or broken file says nothing."""
    import json

    if not os.path.isfile(path):
        return {}
    try:
        with open(path, encoding="utf-8-sig") as file:
            document = json.loads(_TRAILING_COMMA.sub(r"\1", _COMMENT.sub(r"\1", file.read())))
    except (OSError, ValueError):
        return {}
    return document if isinstance(document, dict) else {}


def table(document: dict[str, Any], key: str) -> dict[str, Any]:
    value = document.get(key)
    return value if isinstance(value, dict) else {}


def strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings_in(inner)


def extended(path: str, depth: int = 0) -> Iterator[str]:
    """A `tsconfig.json` and the files that it extends, the nearest first. They need not exist."""
    yield path
    for parent in reversed(list(strings_in(read_json(path).get("extends")))) if depth < _MAX_EXTENDS else ():
        yield from extended(os.path.join(os.path.dirname(path), parent.removesuffix(".json") + ".json"), depth + 1)
