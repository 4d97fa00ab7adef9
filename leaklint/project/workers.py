"""Runs batches of files: in this process for a small run, and on every core for a large one."""

from __future__ import annotations

import gc
import os
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from leaklint.project.findings import Finding
from leaklint.project.layout import Project
from leaklint.project.settings import Config, Overrides

T = TypeVar("T")
_WORTH_A_WORKER = 1_000_000
"""Bytes of source. Below this, starting a process costs more than it saves."""
_STACK_BYTES = 512 * 1024 * 1024
_RECURSION_LIMIT = 200_000


class Batch(Struct):
    project: Project
    config: Config
    overrides: Overrides
    paths: list[str]
    unsaved: Mapping[str, bytes]
    shortcuts: bool


def run(batches: list[Batch], jobs: int) -> Iterator[list[Finding]]:
    sizes = {path: _size(path) for batch in batches for path in batch.paths}
    jobs = min(jobs, sum(sizes.values()) // _WORTH_A_WORKER + 1)
    if jobs <= 1:
        yield from map(check_batch, batches)
        return
    from concurrent.futures import ProcessPoolExecutor

    share = sum(sizes.values()) / jobs
    shards = [shard for batch in batches for shard in _sharded(batch, sizes, share)]
    with ProcessPoolExecutor(jobs) as pool:
        yield from pool.map(check_batch, sorted(shards, key=lambda shard: -sum(map(sizes.__getitem__, shard.paths))))


def _size(path: str) -> int:
    try:
        return os.stat(path).st_size
    except OSError:
        return 0


def _sharded(batch: Batch, sizes: dict[str, int], share: float) -> list[Batch]:
    """Neighbouring files stay together, since they need the same callees."""
    total = sum(sizes[path] for path in batch.paths)
    count = max(1, round(total / share))
    shards: list[list[str]] = [[] for _ in range(count)]
    before = 0
    for path in batch.paths:
        shards[before * count // (total + 1)].append(path)
        before += sizes[path]
    return [replace(batch, paths=paths) for paths in shards if paths]


def check_batch(batch: Batch) -> list[Finding]:
    from leaklint.project.checking import Checker

    def check() -> list[Finding]:
        checker = Checker(batch.project, batch.config, batch.overrides, batch.unsaved, batch.shortcuts)
        return [finding for path in batch.paths for finding in checker.check(path)]

    return with_room(check)


def with_room(work: Callable[[], T]) -> T:
    """Runs with a stack deep enough for real code, and without the cycle collector, which would double the time."""
    from concurrent.futures import Future

    outcome: Future[T] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    was_collecting, limit = gc.isenabled(), sys.getrecursionlimit()
    gc.disable()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    stack = threading.stack_size(_STACK_BYTES)
    try:
        threading.Thread(target=attempt, daemon=True).start()
        threading.stack_size(stack)
        return outcome.result()
    finally:
        if outcome.done():
            sys.setrecursionlimit(limit)
        if was_collecting:
            gc.enable()
