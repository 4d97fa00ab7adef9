"""Patterns for paths, in the syntax of `.gitignore`."""

from __future__ import annotations

import os
from collections.abc import Sequence

from leaklint.project.findings import UsageError


class Globs:
    def __init__(self, patterns: Sequence[str], folder: str) -> None:
        self._folder = folder
        self._spec = None
        if patterns:
            from pathspec import GitIgnoreSpec

            try:
                self._spec = GitIgnoreSpec.from_lines(self._relative(pattern) for pattern in patterns)
            except ValueError as error:
                raise UsageError(str(error)) from error

    def _relative(self, pattern: str) -> str:
        """People also write a pattern as a path: `./build`, or in full."""
        if pattern.startswith(self._folder + os.sep):
            return pattern.removeprefix(self._folder).replace(os.sep, "/")
        return pattern[1:] if pattern.startswith("./") else pattern

    def match(self, path: str) -> bool:
        return self._spec is not None and self._spec.match_file(os.path.relpath(path, self._folder))
