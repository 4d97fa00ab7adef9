"""The one function that every interface calls."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence

from leaklint.project import workers
from leaklint.project.baseline import after_baseline
from leaklint.project.discovery import Discovery, language_of
from leaklint.project.findings import Result
from leaklint.project.layout import Layout
from leaklint.project.settings import Config, Overrides


def lint(
    paths: Iterable[str | os.PathLike[str]] = (".",),
    *,
    select: Sequence[str] | None = None,
    extend_select: Sequence[str] = (),
    ignore: Sequence[str] = (),
    exclude: Sequence[str] = (),
    force_exclude: bool = False,
    sources: Mapping[str, bytes] | None = None,
    baseline: str | os.PathLike[str] | bool = True,
    jobs: int | None = 1,
    shortcuts: bool = True,
) -> Result:
    """Lints files and folders. Raises UsageError for a mistake in a path or a setting.

    `sources` gives unsaved contents by path. `jobs=None` uses every core on a large run.
    `baseline` names a baseline file; True takes it from the settings, and False uses none.
    `shortcuts=False` parses everything; it is much slower, and finds the same.
    """
    cwd = os.getcwd()
    overrides = Overrides(select, extend_select, ignore, exclude, force_exclude)
    unsaved = {os.path.abspath(path): source for path, source in (sources or {}).items()}
    discovery = Discovery(overrides, cwd)
    named = [paths] if isinstance(paths, str | os.PathLike) else paths
    files = sorted(set(discovery.files([os.fspath(path) for path in named], list(unsaved))))
    layout = Layout(discovery.walk, cwd)
    groups: dict[tuple[str, str, Config], list[str]] = {}
    for path in files:
        language = language_of(path) or "python"
        config = discovery.configs.for_folder(os.path.dirname(path))
        groups.setdefault((layout.root_of(path, language), language, config), []).append(path)
    batches = []
    for (root, language, config), members in groups.items():
        project = layout.project(root, language)
        project.files = list(dict.fromkeys([*project.files, *members]))
        batches.append(workers.Batch(project, config, overrides, members, unsaved, shortcuts))
    findings = [finding for found in workers.run(batches, jobs or _cores()) for finding in found]
    return after_baseline(Result(sorted(findings), len(files)), files, discovery.configs, baseline)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
