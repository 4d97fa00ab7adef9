"""A project's source files in one language, read on demand and searchable by word."""

from __future__ import annotations

import codecs
import os
import re
from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property

from leaklint.frontends.languages import frontend_for
from leaklint.ir.ledger import Ledger
from leaklint.ir.source import Module, Part, Unreadable
from leaklint.ir.words import first_word, vocabulary


def stem_of(path: str) -> str:
    """The word by which other files import this one."""
    stem = os.path.splitext(os.path.basename(path))[0]
    return first_word(os.path.basename(os.path.dirname(path)) if stem in ("__init__", "index") else stem)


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
        ledger: Ledger | None = None,
    ) -> None:
        self.ledger = ledger
        self.root = root
        self.files = dict.fromkeys(sorted(files))
        self.shortcuts = shortcuts
        self.frontend = frontend_for(language)
        self.imports = self.frontend.imports(root, import_roots, self.files, libraries)
        self._language = language
        self._read = read
        self._sources: dict[str, bytes] = {}
        self._imports_of: dict[str, list[tuple[str, str]]] = {}
        self._modules: dict[str, Module] = {}
        self._matches: dict[str, dict[str | bytes | tuple[str, ...], bool]] = defaultdict(dict)
        """By file, whether each pattern, run of bytes or import is found in it."""
        self._edited: Collection[str] = ()

    def take_over(self, earlier: Codebase | None, edited: Collection[str]) -> None:
        """Keeps what an earlier run learnt from the files that are the same. `edited` are likely to change again."""
        self._edited = edited
        if earlier is None:
            return
        same = {path for path in self.files if path in earlier.files and earlier._has_same(path, self)}
        self._sources = {path: source for path, source in earlier._sources.items() if path in same}
        self._imports_of = {path: imports for path, imports in earlier._imports_of.items() if path in same}
        self._matches |= {path: matches for path, matches in earlier._matches.items() if path in same}
        self._modules = {path: module for path, module in earlier._modules.items() if path in same}
        for module in self._modules.values():
            module.ledger = self.ledger
        if "_index" in vars(earlier):
            self._index = earlier._index
            for path in earlier.files.keys() - same:
                for word in vocabulary(earlier.source(path)):
                    self._index[word].remove(path)
                    if not self._index[word]:
                        del self._index[word]
            for path in self.files.keys() - same:
                for word in vocabulary(self.source(path)):
                    insort(self._index[word], path)

    def _has_same(self, path: str, later: Codebase) -> bool:
        try:
            return bool(self._sources.get(path)) and self._read(path) == later._read(path)
        except OSError:
            return False

    def module(self, path: str) -> Module:
        if path not in self._modules:
            try:
                module = self.frontend.read_module(path, self._read(path), self.shortcuts)
            except OSError as error:
                module = Module(path, self._language, "")
                module.faults.append(Unreadable(f"cannot read the file ({error.strerror})"))
            module.ledger, module.body.home = self.ledger, module
            module.is_being_edited = path in self._edited
            self._modules[path] = module
        return self._modules[path]

    def source(self, path: str) -> bytes:
        """Empty if the file cannot be read."""
        if path not in self._sources:
            try:
                # UTF-16 is refused, but not unseen.
                source = self._read(path).replace(b"\0", b"").lstrip(codecs.BOM_UTF16).removeprefix(codecs.BOM_UTF8)
                self._sources[path] = self.frontend.searchable(source)
            except OSError:
                self._sources[path] = b""
        return self._sources[path]

    @cached_property
    def _index(self) -> dict[bytes, list[str]]:
        index: defaultdict[bytes, list[str]] = defaultdict(list)
        for path in self.files:
            for word in vocabulary(self.source(path)):
                index[word].append(path)
        return index

    def find_module(self, importer: str, module: str) -> str | None:
        if self.ledger:
            self.ledger.asks("import", importer, module)
        return self.imports.find(importer, module)

    def submodule(self, package: str, name: str) -> str | None:
        if self.ledger:
            self.ledger.asks("submodule", package, name)
        return self.imports.submodule(package, name)

    def files_mentioning(self, word: str) -> list[str]:
        """Files that have the word anywhere, even in a comment."""
        return self.files_matching(word, "")

    def files_matching(self, word: str, pattern: str) -> list[str]:
        """Those of them in which the pattern is found. With no word, all the files are tried."""
        if self.ledger:
            self.ledger.asks("search", "", word, pattern)
        files = self.with_word(word) if word else list(self.files)
        return [path for path in files if self._is_match(path, pattern)] if pattern else files

    def _is_match(self, path: str, pattern: str) -> bool:
        matches = self._matches[path]
        if pattern not in matches:
            matches[pattern] = bool(re.search(pattern.encode(), self.source(path)))
        return matches[pattern]

    def with_word(self, word: str, also: str = "") -> list[str]:
        """As `files_mentioning`, for work that is never cached. `also` is a second word that each must have."""
        files = self._index.get(word.lstrip(".").encode(), [])
        if also:
            others = set(self.with_word(also))
            files = [path for path in files if path in others]
        return self.spelling(word, files) if word[0] == "." else files

    def spelling(self, text: str, files: list[str]) -> list[str]:
        """Those of the files that have exactly this text."""
        wanted, matches = text.encode(), self._matches
        for path in files:
            if wanted not in matches[path]:
                matches[path][wanted] = wanted in self.source(path)
        return [path for path in files if matches[path][wanted]]

    def files_importing(self, module: str) -> list[str]:
        """Files that may import this top-level module, or something in it."""
        return [path for path in self.with_word(first_word(module)) if self._imports_module(path, module)]

    def _imports_module(self, path: str, module: str) -> bool:
        matches, question = self._matches[path], (module,)
        if question not in matches:
            matches[question] = any(name.partition(".")[0] == module for name, _ in self._imported_modules(path))
        return matches[question]

    def imports_name(self, path: str, name: str, stem: str) -> bool:
        """Whether a file may take this name from a module that has `stem` in its path."""
        matches, question = self._matches[path], (name, stem)
        if question not in matches:
            modules = (module for module, names in self._imported_modules(path) if name in names or names[:1] == "*")
            matches[question] = any(stem in re.findall(r"\w+", module) or not module.strip("./") for module in modules)
        return matches[question]

    def files_importing_all(self, stem: str) -> list[str]:
        """Files that may take every name from a module whose name ends in this."""
        return self._star_imports.get(stem, [])

    @cached_property
    def _star_imports(self) -> dict[str, list[str]]:
        importers: dict[str, list[str]] = {}
        for path in self.spelling("port *", list(self.files)):
            for name in (module for module, names in self._imported_modules(path) if names.startswith("*")):
                importers.setdefault(first_word(name.rpartition("/" if "/" in name else ".")[2]), []).append(path)
        return importers

    def _imported_modules(self, path: str) -> list[tuple[str, str]]:
        if path not in self._imports_of:
            self._imports_of[path] = list(self.frontend.imported_modules(self.source(path)))
        return self._imports_of[path]

    def parts_mentioning(self, word: str, files: Sequence[str] | None = None) -> Iterator[Part]:
        """Parts whose code has the word, as a name or as an attribute."""
        for path in self.files_mentioning(word) if files is None else files:
            yield from self.module(path).mentioning(word)
