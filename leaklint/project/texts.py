"""Files as text, for the interfaces that show them or are handed them already decoded."""

from __future__ import annotations

import io
import os
from collections.abc import Mapping
from contextlib import suppress

from leaklint.project.discovery import language_for
from leaklint.project.files import read_file


def encoding_of(path: str, source: bytes) -> str:
    """The codec of the text after any BOM. A coding line that cannot be used is left for the front end to report."""
    import tokenize

    first_lines = io.BytesIO(b"\n".join(source.splitlines()[:2]))
    with suppress(SyntaxError):
        if language_for(path) == "python":
            return tokenize.detect_encoding(first_lines.readline)[0].removesuffix("-sig")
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
    """The bytes and the text of each file, read once. Empty if it can no longer be read."""

    def __init__(self, unsaved: Mapping[str, bytes]) -> None:
        self._texts: dict[str, str] = {}
        self._sources = {os.path.abspath(path): source for path, source in unsaved.items()}

    def __getitem__(self, path: str) -> str:
        if path not in self._texts:
            try:
                self._texts[path] = decoded(path, self.source(path))
            except (LookupError, UnicodeError):
                self._texts[path] = ""
        return self._texts[path]

    def source(self, path: str) -> bytes:
        if path not in self._sources:
            with suppress(OSError):
                self._sources[path] = read_file(path)
        return self._sources.get(path, b"")
