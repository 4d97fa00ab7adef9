"""Chooses among keys that may have a `*` in them."""

from __future__ import annotations

from collections.abc import Iterable
from fnmatch import fnmatchcase


class Patterns(dict[str, str]):
    """Maps a name to its own key, else to the longest pattern that it matches, else to the empty string."""

    def __init__(self, keys: Iterable[str]) -> None:
        super().__init__((key, key) for key in keys)
        longest_first = sorted((key for key in self if "*" in key), key=len, reverse=True)
        # Most names differ in their first letters, and then no pattern is compiled.
        self._patterns = [(pattern.partition("*")[0].partition("[")[0], pattern) for pattern in longest_first]

    def __missing__(self, name: str) -> str:
        matches = (key for start, key in self._patterns if name.startswith(start) and fnmatchcase(name, key))
        self[name] = next(matches, "")
        return self[name]
