"""Which project a file belongs to, and which other files that project can see."""

from __future__ import annotations

import fnmatch
import os
from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from leaklint.project.discovery import language_of

_MARKS = {"python": ("pyproject.toml", "leaklint.toml", ".git")}
_VERSION_FILES = (
    "uv.lock",
    "poetry.lock",
    "pdm.lock",
    "pylock.toml",
    "Pipfile.lock",
    "requirements*.txt",
    "pyproject.toml",
)
POOLER_FILE = "pgbouncer.ini"


class Project(Struct):
    root: str
    language: str
    files: list[str]
    """Its own source files."""
    siblings: dict[str, list[str]]
    """The source files of the other projects in its workspace, by their roots."""
    poolers: list[str]
    side_files: list[str]
    """Every other file that its findings may depend on."""

    def visible_files(self, siblings: list[str]) -> list[str]:
        return [*self.files, *(path for root in siblings for path in self.siblings.get(root, ()))]

    def sibling_names(self) -> dict[str, list[str]]:
        return {root: sorted(set(_top_level_names(root, paths))) for root, paths in sorted(self.siblings.items())}


class Layout:
    def __init__(self, walk: Callable[[str], list[str]], cwd: str) -> None:
        self._walk = walk
        self._cwd = cwd
        self._marked: dict[tuple[str, str], str | None] = {}
        self._workspaces: dict[tuple[str, str], dict[str, list[str]]] = {}

    def root_of(self, path: str, language: str) -> str:
        folder = os.path.dirname(path)
        if marked := self._marked_root(folder, language):
            return marked
        if path.startswith(os.path.join(self._cwd, "")):
            return self._cwd
        while os.path.exists(os.path.join(folder, "__init__.py")) and folder != os.path.dirname(folder):
            folder = os.path.dirname(folder)
        return folder

    def _marked_root(self, folder: str, language: str) -> str | None:
        if (folder, language) not in self._marked:
            parent = os.path.dirname(folder)
            is_root = any(os.path.exists(f"{folder}{os.sep}{mark}") for mark in _MARKS[language])
            self._marked[folder, language] = (
                folder if is_root else None if parent == folder else self._marked_root(parent, language)
            )
        return self._marked[folder, language]

    def project(self, root: str, language: str) -> Project:
        top = self._top(root, language)
        members = self._members(top, language)
        files = members.get(root) or self._members(root, language).get(root, [])
        poolers = [path for path in self._walk(top) if path[-len(POOLER_FILE) :].lower() == POOLER_FILE]
        ours = sorted(
            (p for p in poolers if self._is_shared_with(p, root, language)),
            key=lambda p: (not p.startswith(root), len(p), p),
        )
        siblings = {other: paths for other, paths in members.items() if other != root}
        return Project(root, language, files, siblings, ours, [*ours, *version_files(root)])

    def _is_shared_with(self, path: str, root: str, language: str) -> bool:
        """Whether a file is in this project, or in one around it."""
        return os.path.join(root, "").startswith(os.path.join(self.root_of(path, language), ""))

    def _top(self, root: str, language: str) -> str:
        """The outermost project around this one, within its repository."""
        while not os.path.exists(os.path.join(root, ".git")) and root != os.path.dirname(root):
            outer = self._marked_root(os.path.dirname(root), language)
            if outer is None:
                break
            root = outer
        return root

    def _members(self, top: str, language: str) -> dict[str, list[str]]:
        if (top, language) not in self._workspaces:
            members = self._workspaces[top, language] = dict[str, list[str]]()
            for path in self._walk(top):
                if language_of(path) == language:
                    members.setdefault(self._marked_root(path.rpartition(os.sep)[0], language) or top, []).append(path)
        return self._workspaces[top, language]


def version_files(root: str) -> list[str]:
    """The files that may pin a framework's version, the most exact first."""
    try:
        names = [*os.listdir(root), *(f"requirements/{name}" for name in _listing(os.path.join(root, "requirements")))]
    except OSError:
        return []
    return [os.path.join(root, name) for pattern in _VERSION_FILES for name in sorted(fnmatch.filter(names, pattern))]


def _listing(folder: str) -> list[str]:
    return os.listdir(folder) if os.path.isdir(folder) else []


def imported_siblings(project: Project, imports_of: Callable[[str], Iterable[tuple[str, str]]]) -> list[str]:
    """The roots of the workspace's other projects whose packages this one imports, directly or not."""
    packages = {root: set(names) for root, names in project.sibling_names().items()}
    own, found, waiting = set(_top_level_names(project.root, project.files)), [], [project.files]
    while packages and waiting:
        names = {name.partition(".")[0] for path in waiting.pop() for name, _ in imports_of(path)} - own
        for root in sorted(root for root, offered in packages.items() if offered & names):
            del packages[root]
            found.append(root)
            waiting.append(project.siblings[root])
    return found


def _top_level_names(root: str, paths: list[str]) -> Iterator[str]:
    for path in paths:
        yield path[len(root) + 1 :].removeprefix(f"src{os.sep}").partition(os.sep)[0].removesuffix(".py")
