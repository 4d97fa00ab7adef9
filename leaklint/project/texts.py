"""Files as text, for the interfaces that show them or are handed them already decoded."""

from __future__ import annotations

import io
import os
from collections.abc import Mapping

from leaklint.project.discovery import language_of


def language_for(path: str) -> str:
    return language_of(path) or "python"


def encoding_of(path: str, source: bytes) -> str:
    """A coding line that cannot be used is left for the front end to report."""
    import tokenize

    try:
        return tokenize.detect_encoding(io.BytesIO(source).readline)[0] if language_for(path) == "python" else "utf-8"
    except SyntaxError:
        return "utf-8"


def encoded(path: str, text: str) -> bytes:
    """An editor's text as it would be saved: in the encoding that its coding line names."""
    plain = text.encode(errors="replace")
    try:
        return text.removeprefix("\ufeff").encode(encoding_of(path, plain), errors="replace")
    except (LookupError, UnicodeError):
        return plain


def decoded(path: str, source: bytes) -> str:
    """Without a BOM, and with every line ending in LF."""
    return io.TextIOWrapper(io.BytesIO(source), encoding_of(path, source), "replace").read().removeprefix("\ufeff")


class Texts:
    """The text of each file, read once. Empty if it can no longer be read."""

    def __init__(self, unsaved: Mapping[str, bytes]) -> None:
        self._texts: dict[str, str] = {}
        self._unsaved = {os.path.abspath(path): source for path, source in unsaved.items()}

    def __getitem__(self, path: str) -> str:
        if path not in self._texts:
            try:
                self._texts[path] = decoded(path, self._source(path))
            except (OSError, LookupError, UnicodeError):
                self._texts[path] = ""
        return self._texts[path]

    def _source(self, path: str) -> bytes:
        if path in self._unsaved or not os.path.isfile(path):
            return self._unsaved.get(path, b"")
        with open(path, "rb") as file:
            return file.read()
