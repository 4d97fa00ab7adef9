"""Works out a project's environment: its connection budget, its pooler, and the versions that it pins."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from leaklint.analysis.environment import POOLER_FLAG, Environment
from leaklint.frontends.manifests import read_json, table
from leaklint.frontends.pgbouncer import Pooler, read_pooler
from leaklint.ir.source import Unreadable
from leaklint.knowledge.catalog import Catalog
from leaklint.knowledge.schema import EarlyClose
from leaklint.project.files import read_file
from leaklint.project.findings import UsageError
from leaklint.project.layout import Project, version_files
from leaklint.project.settings import Settings

_SPECIFIERS = r"(?:\s*(?:[=~!<>]=|[<>^~]|===)\s*[\d.*]+,?)+"
_COMMENT = re.compile(r"(?<!\S)#.*")
_PYTHON = re.compile(r"""requires-python\s*=\s*["'][^"']*?(?:>=|~=|==)\s*3\.(\d+)""")
_POOLED = re.compile(rf"^[ \t]*(?:export\s+)?(\w+)[ \t]*=[^#\n]*[?&]{POOLER_FLAG}", re.MULTILINE)
_FIRST_PYTHON_THAT_SPAWNS = 14


def budget(settings: Settings) -> int | None:
    limit, reserved = settings.max_connections, settings.reserved_connections
    return limit and limit - (limit // 5 if reserved is None else reserved)


def environment_of(project: Project, settings: Settings, catalog: Catalog) -> Environment:
    texts = [_text(path) for path in version_files(project.root)]
    ranges = (library.closes_early for library in catalog.libraries.values() if library.closes_early)
    oldest_python = next((int(match[1]) for text in texts if (match := _PYTHON.search(text))), 0)
    return Environment(
        budget=budget(settings),
        instances=settings.instances,
        pooler=_pooler(project, settings),
        closes_dependencies_early=any(_is_pinned_within(early, texts) for early in ranges),
        forks_by_default=oldest_python < _FIRST_PYTHON_THAT_SPAWNS,
        reloaded_folders=tuple(_reloaded_folders(project.root, catalog)),
        pooler_variables=tuple(name for path in project.variable_files for name in _POOLED.findall(_text(path))),
    )


def _reloaded_folders(root: str, catalog: Catalog) -> Iterator[str]:
    for reloads in (library.reloads for library in catalog.libraries.values() if library.reloads):
        manifest = read_json(os.path.join(root, "package.json"))
        if any(reloads.package in table(manifest, key) for key in ("dependencies", "devDependencies")):
            yield from (os.path.join(root, *folder.split("/")) for folder in reloads.folders)


def _text(path: str) -> str:
    try:
        return _COMMENT.sub("", read_file(path).decode(errors="replace").replace("\0", ""))
    except OSError:
        return ""


def _pooler(project: Project, settings: Settings) -> Pooler | None:
    if settings.pooler:
        return None if settings.pooler == "none" else Pooler(by_transaction=settings.pooler == "transaction")
    for path in project.poolers:
        try:
            return read_pooler(read_file(path))
        except (OSError, Unreadable) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            raise UsageError(f"{path}: {reason}; mend it, or say what it is with the `pooler` setting") from error
    return None


def _is_pinned_within(early: EarlyClose, texts: list[str]) -> bool:
    """By the first file that says anything, lock files first."""
    wanted = next((found for text in texts for found in _requirements(early.package, text)), None)
    if wanted is None:
        return False
    from packaging.specifiers import InvalidSpecifier, SpecifierSet
    from packaging.version import Version

    try:
        allowed = SpecifierSet(wanted)
    except InvalidSpecifier:
        return False
    named = [Version(version.rstrip(".*")) for version in re.findall(r"\d[\d.*]*", wanted)]
    candidates = [
        Version("0"),
        Version("999"),
        Version(early.before),
        *named,
        *(Version(f"{v.major}.{v.minor}.{v.micro + 1}") for v in named),
    ]
    fitting = list(allowed.filter(candidates))
    return bool(fitting) and all(Version(early.since) <= version < Version(early.before) for version in fitting)


def _requirements(package: str, text: str) -> Iterator[str]:
    flags = re.IGNORECASE | re.MULTILINE
    for version in re.findall(rf'^name = "{package}"\s+version = "([\d.]+)"', text, flags):
        yield f"=={version}"
    in_table = rf'^\s*"?{package}"?\s*[=:]\s*(?:\{{[^}}]*?version"?\s*[=:]\s*)?"({_SPECIFIERS}|[\d.*]+)"'
    for wanted in (
        *re.findall(rf"(?<![\w-]){package}(?:\[[^\]]*\])?\s*\(?({_SPECIFIERS})", text, flags),
        *re.findall(in_table, text, flags),
    ):
        # Poetry's `^0.115` and `~0.115` both keep the minor version.
        yield re.sub(
            r"[\^~](?!=)\s*(\d+\.\d+)([\d.]*)", r">=\1\2,==\1.*", f"=={wanted}" if wanted[0].isdigit() else wanted
        ).rstrip(",")
