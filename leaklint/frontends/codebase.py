"""A project's source files in one language, read on demand and searchable by word."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property

from leaklint.frontends.languages import frontend_for
from leaklint.ir.source import Module, Part, Unreadable
from leaklint.ir.words import vocabulary


class Codebase:
    def __init__(
        self,
        root: str,
        language: str,
        files: Collection[str],
        read: Callable[[str], bytes],
        import_roots: Sequence[str],
        libraries: Collection[str],
        shortcuts: bool,
    ) -> None:
        self.root = root
        self.files = dict.fromkeys(sorted(files))
        self.shortcuts = shortcuts
        self.frontend = frontend_for(language)
        self.imports = self.frontend.imports(root, import_roots, self.files, libraries)
        self._language = language
        self._read = read
        self._sources: dict[str, bytes] = {}
        self._modules: dict[str, Module] = {}
        self._mentions: dict[str, list[str]] = {}

    def module(self, path: str) -> Module:
        if path not in self._modules:
            try:
                module = self.frontend.read_module(path, self._read(path), self.shortcuts)
            except OSError as error:
                module = Module(path, self._language, "")
                module.faults.append(Unreadable(f"cannot read the file ({error.strerror})"))
            self._modules[path] = module
        return self._modules[path]

    def source(self, path: str) -> bytes:
        """Empty if the file cannot be read."""
        if path not in self._sources:
            try:
                self._sources[path] = self._read(path).replace(b"\0", b"")  # UTF-16 is refused, but not unseen.
            except OSError:
                self._sources[path] = b""
        return self._sources[path]

    @cached_property
    def _vocabularies(self) -> dict[str, bytes]:
        """Each file's distinct words, between spaces: a tenth of the text to search."""
        return {path: b" %b " % b" ".join(vocabulary(self.source(path))) for path in self.files}

    def files_mentioning(self, word: str) -> list[str]:
        """Files that have the word anywhere, even in a comment."""
        if word not in self._mentions:
            spaced = f" {word} ".encode()
            self._mentions[word] = [path for path, words in self._vocabularies.items() if spaced in words]
        return self._mentions[word]

    def parts_mentioning(self, word: str, files: Sequence[str] | None = None) -> Iterator[Part]:
        """Parts whose code has the word, as a name or as an attribute."""
        for path in self.files_mentioning(word) if files is None else files:
            for part in self.module(path).parts():
                if word in part.code and (word in part.words or f".{word}" in part.words):
                    yield part
