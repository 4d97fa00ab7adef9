"""What a row of the speed table works with: private copies of the inputs, and the commands to compare."""

from __future__ import annotations

import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.timing import Run, in_turn, run
from benchmarks.workspace import Workspace

LEAKLINT = Path(sys.executable).with_name("leaklint")
CACHE = ".leaklint_cache"
SAMPLE_SIZE = 7
_HOOK_COMMAND_LENGTH = 2**17
_DRIVER = re.compile(rb"^\s*(?:from|import) (?:sqlalchemy|psycopg|asyncpg|aiosqlite|sqlite3|pymysql)", re.MULTILINE)
_DATABASE_WORD = re.compile(rb"sql|connect|session|pool|cursor|execute|database|engine|\bdb\b", re.IGNORECASE)


@dataclass
class Bench:
    workspace: Workspace
    scratch: Path
    semgrep_rules: Path
    repeats: int
    cold_repeats: int

    def copy_of(self, name: str) -> Path:
        """Rows edit files and leave caches, so they never work on the download itself."""
        copy = self.scratch / name
        if not copy.exists():
            shutil.copytree(self.workspace.packages(name), copy, ignore=shutil.ignore_patterns(CACHE))
        return copy

    def semgrep(self, folder: Path) -> Run:
        offline = ["--metrics", "off", "--disable-version-check", "--no-git-ignore"]
        return run([self.workspace.peer("semgrep"), "scan", *offline, "--config", self.semgrep_rules, "."], folder)

    def ruff(self, folder: Path) -> Run:
        return run([self.workspace.peer("ruff"), "check", "--no-cache", "--select", "S608", "."], folder)

    def bandit(self, folder: Path, file: str) -> Run:
        return run([self.workspace.peer("bandit"), "--quiet", "--tests", "B608", file], folder)


def command(folder: Path, *arguments: str) -> Run:
    return run([LEAKLINT, *arguments], folder)


def hook(folder: Path, files: Sequence[str]) -> Run:
    """As pre-commit calls it: with as many names at a time as it puts on a command line."""
    return in_turn(([LEAKLINT, "--force-exclude", *batch] for batch in _batches(files)), folder)


def _batches(files: Sequence[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    length = 0
    for file in files:
        if length + len(file) >= _HOOK_COMMAND_LENGTH:
            yield batch
            batch, length = [], 0
        batch.append(file)
        length += len(file) + 1
    yield batch


def forget(folder: Path) -> None:
    for cache in list(folder.rglob(CACHE)):
        shutil.rmtree(cache)


def edit(file: Path) -> None:
    file.write_bytes(edited(file.read_bytes()))


def edited(source: bytes) -> bytes:
    """Moves every line and adds a function, so that no earlier result for the file still holds."""
    return b"\n%b\n\ndef edited_%d():\n    return 1\n" % (source, len(source))


def python_files(folder: Path) -> list[str]:
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*.py"))


def database_files(folder: Path) -> list[str]:
    """A sample of the files that import a driver and run a query."""
    return _sample(folder, [f for f, text in _sources(folder) if b".execute(" in text and _DRIVER.search(text)])


def plain_files(folder: Path) -> list[str]:
    """A sample of the files that define a function and have no word about databases."""
    return _sample(folder, [f for f, text in _sources(folder) if b"def " in text and not _DATABASE_WORD.search(text)])


def _sources(folder: Path) -> Iterator[tuple[str, bytes]]:
    return ((file, (folder / file).read_bytes()) for file in python_files(folder))


def _sample(folder: Path, files: list[str]) -> list[str]:
    """Evenly spaced by size, so that nobody chooses them."""
    if not files:
        sys.exit(f"{folder.name} has no file of the kind that this row needs")
    by_size = sorted(files, key=lambda file: (folder / file).stat().st_size)
    return list(dict.fromkeys(by_size[(2 * i + 1) * len(files) // (2 * SAMPLE_SIZE)] for i in range(SAMPLE_SIZE)))
