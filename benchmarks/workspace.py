"""The pinned packages and peers, fetched on first use into a folder outside any repository."""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

PINS = Path(__file__).parent / "pins"
INPUTS = ("corpus", "fresh", "small", "node")
_NODE_SOURCES = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".prisma")
_NODE_SETTINGS = ("package.json", "tsconfig.json")
_NODE_DECLARATIONS = (".d.ts", ".d.mts", ".d.cts")


def add_options(parser: argparse.ArgumentParser, folders: tuple[str, ...]) -> None:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "leaklint-benchmarks")
    parser.add_argument("--work", type=Path, default=default, help="where to keep downloads (default: %(default)s)")
    for name in folders:
        parser.add_argument(f"--{name}", type=Path, metavar="FOLDER", help=f"use this for pins/{name}.txt, as it is")


class Workspace:
    def __init__(self, options: argparse.Namespace) -> None:
        self._options = options
        self._folder: Path = options.work.resolve()
        # Inside a repository, its ignore files and settings would change what every tool reads.
        if any((folder / ".git").exists() for folder in (self._folder, *self._folder.parents)):
            sys.exit(f"{self._folder} is inside a git repository; choose another folder with --work")
        self._folder.mkdir(parents=True, exist_ok=True)

    def scratch(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="scratch-", dir=self._folder)

    def packages(self, name: str) -> Path:
        """A folder with one project for each pin."""
        if given := self._given(name):
            return given
        folder = self._folder / name
        folder.mkdir(exist_ok=True)
        targets = {folder / pin.lstrip("@").replace("/", "-").replace("==", "@"): pin for pin in _pins(name)}
        for unpinned in set(folder.iterdir()) - set(targets):
            shutil.rmtree(unpinned)
        for target, pin in targets.items():
            if not target.exists():
                print(f"fetching {pin}", file=sys.stderr)
                with self.scratch() as scratch:
                    (_wheel_sources if "==" in pin else _npm_sources)(pin, Path(scratch)).rename(target)
        return folder

    def peer(self, name: str) -> Path:
        """The path of a peer's command."""
        environment = self._given("peers") or self._installed_peers()
        return environment / "bin" / name

    def _installed_peers(self) -> Path:
        environment, pins = self._folder / "peers", _pins("peers")
        stamp = environment / "installed.txt"
        if not stamp.exists() or stamp.read_text().split() != pins:
            print(f"installing {' '.join(pins)}", file=sys.stderr)
            subprocess.run([sys.executable, "-m", "venv", environment], check=True)
            subprocess.run([environment / "bin" / "pip", "install", "--quiet", *pins], check=True)
            stamp.write_text("\n".join(pins))
        return environment

    def _given(self, name: str) -> Path | None:
        folder: Path | None = getattr(self._options, name)
        if folder and not folder.is_dir():
            sys.exit(f"--{name}: {folder} is not a folder")
        return folder and folder.resolve()


def _pins(name: str) -> list[str]:
    return (PINS / f"{name}.txt").read_text().split()


def _wheel_sources(pin: str, scratch: Path) -> Path:
    # A source distribution would have its build script run.
    flags = ["--quiet", "--no-deps", "--only-binary=:all:", "--ignore-requires-python"]
    subprocess.run([sys.executable, "-m", "pip", "download", *flags, pin], cwd=scratch, check=True)
    (download,) = scratch.iterdir()
    project = scratch / "project"
    with zipfile.ZipFile(download) as wheel:
        wheel.extractall(project, (name for name in wheel.namelist() if name.endswith(".py")))
    (project / "pyproject.toml").write_text("")
    return project


def _npm_sources(pin: str, scratch: Path) -> Path:
    subprocess.run(["npm", "pack", "--ignore-scripts", "--silent", pin], cwd=scratch, check=True, stdout=sys.stderr)
    (download,) = scratch.iterdir()
    unpacked = scratch / "unpacked"
    with tarfile.open(download) as archive:
        archive.extractall(unpacked, filter(_is_node_source, archive), filter="data")
    (project,) = unpacked.iterdir()
    return project


def _is_node_source(entry: tarfile.TarInfo) -> bool:
    *folders, name = entry.name.split("/")
    is_wanted = name in _NODE_SETTINGS or (name.endswith(_NODE_SOURCES) and not name.endswith(_NODE_DECLARATIONS))
    return entry.isfile() and is_wanted and "node_modules" not in folders
