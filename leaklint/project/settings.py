"""Settings, from `[tool.leaklint]` or `leaklint.toml`. The closest file to a source file wins, whole."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from leaklint.project.findings import UsageError
from leaklint.project.spelling import did_you_mean

Positive = Annotated[int, Meta(ge=1)]


class Settings(Struct, frozen=True, rename="kebab", forbid_unknown_fields=True):
    select: tuple[str, ...] | None = None
    extend_select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    extend_exclude: tuple[str, ...] = ()
    force_exclude: bool = False
    per_file_ignores: dict[str, tuple[str, ...]] = {}
    baseline: str | None = None
    import_roots: tuple[str, ...] = ()
    knowledge: tuple[str, ...] = ()
    max_connections: Positive | None = None
    reserved_connections: Annotated[int, Meta(ge=0)] | None = None
    instances: Positive = 1
    acquire_timeout: Annotated[float, Meta(ge=0.001, le=86_400)] = 10
    pooler: Literal["transaction", "session", "none"] | None = None


class Overrides(Struct, frozen=True):
    """What the command line, or a caller, says. It wins over settings files."""

    select: Sequence[str] | None = None
    extend_select: Sequence[str] = ()
    ignore: Sequence[str] = ()
    exclude: Sequence[str] = ()
    force_exclude: bool = False


class Config(Struct, eq=False):
    settings: Settings
    path: str | None
    folder: str
    """What its globs and paths are relative to."""

    def knowledge_files(self) -> list[str]:
        paths = [os.path.join(self.folder, entry) for entry in self.settings.knowledge]
        listings = (sorted(os.listdir(path)) if os.path.isdir(path) else None for path in paths)
        return [
            file
            for path, names in zip(paths, listings, strict=True)
            for file in (
                [path] if names is None else (os.path.join(path, n) for n in names if n.lower().endswith(".toml"))
            )
        ]


class Configs:
    def __init__(self, fallback_folder: str) -> None:
        self._fallback = Config(Settings(), None, fallback_folder)
        self._by_folder: dict[str, Config] = {}

    def for_folder(self, folder: str) -> Config:
        if folder not in self._by_folder:
            parent = os.path.dirname(folder)
            self._by_folder[folder] = _in_folder(folder) or (
                self._fallback if parent == folder else self.for_folder(parent)
            )
        return self._by_folder[folder]


def read_toml(path: str) -> dict[str, Any]:
    import tomli

    try:
        with open(path, encoding="utf-8-sig") as file:
            return tomli.loads(file.read())
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error
    except (UnicodeError, tomli.TOMLDecodeError) as error:
        raise UsageError(f"{path}: {error}") from error


def _in_folder(folder: str) -> Config | None:
    for name in ("leaklint.toml", "pyproject.toml"):
        path = os.path.join(folder, name)
        if os.path.isfile(path):
            document = read_toml(path)
            tool = document.get("tool")
            table = tool.get("leaklint") if isinstance(tool, dict) else None
            if table is not None or name == "leaklint.toml":
                return Config(_validated(document if table is None else table, path), path, folder)
    return None


def _validated(table: object, path: str) -> Settings:
    for key in table if isinstance(table, dict) else ():
        if key not in Settings.__struct_encode_fields__:
            raise UsageError(f"{path}: unknown setting {key!r}{did_you_mean(key, Settings.__struct_encode_fields__)}")
    try:
        settings = msgspec.convert(table, Settings)
    except msgspec.ValidationError as error:
        raise UsageError(f"{path}: {str(error).replace('`$.', '`')}") from error
    if settings.max_connections and (settings.reserved_connections or 0) >= settings.max_connections:
        raise UsageError(f"{path}: `reserved-connections` must be less than `max-connections`")
    return settings
