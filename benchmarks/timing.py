"""Runs commands, and measures their wall time and the memory of their largest process."""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]
_RSS_UNITS_IN_A_MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    lines: frozenset[str] = frozenset()


def run(command: Command, folder: Path) -> Run:
    """Ends the benchmark if the command fails: a crash is quick, and must not count."""
    # Semgrep starts its own helper through PATH.
    path = f"{Path(command[0]).parent}{os.pathsep}{os.environ['PATH']}"
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=os.environ | {"PATH": path}, stdout=output, stderr=errors)
        megabytes = peak_megabytes(process)
        seconds = time.perf_counter() - started
        output.seek(0)
        errors.seek(0)
        complaint = errors.read()
        if process.returncode not in (0, 1) or "Traceback (most recent call last)" in complaint:
            sys.exit(f"{' '.join(map(str, command[:4]))} failed with status {process.returncode}:\n{complaint}")
        return Run(seconds, megabytes, frozenset(output.read().splitlines()))


def peak_megabytes(process: subprocess.Popen[bytes]) -> float:
    """Waits for it to end."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_maxrss / _RSS_UNITS_IN_A_MEGABYTE


def in_turn(commands: Iterable[Command], folder: Path) -> Run:
    runs = [run(command, folder) for command in commands]
    lines = frozenset(line for each in runs for line in each.lines)
    return Run(sum(each.seconds for each in runs), max(each.megabytes for each in runs), lines)


def typical(runs: Sequence[Run]) -> Run:
    """The median time, and the peak memory."""
    return Run(statistics.median(each.seconds for each in runs), max(each.megabytes for each in runs))
