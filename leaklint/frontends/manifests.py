"""Reads `package.json` and `tsconfig.json`."""

from __future__ import annotations

import json
import os
import re
from typing import Any

_STRING = r'("(?:[^"\\]|\\.)*")'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|,(?=\s*[\]}}])")


def read_json(path: str) -> dict[str, Any]:
    """Comments and trailing commas are allowed, as TypeScript allows them. A missing or broken file says nothing."""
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
