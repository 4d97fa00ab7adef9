"""Prints the speed table: leaklint beside Semgrep, ruff and bandit, which do a smaller job."""

from __future__ import annotations

import argparse
import os
import platform
from pathlib import Path

from benchmarks import workspace
from benchmarks.bench import Bench, command
from benchmarks.editors import EDITOR_ROWS
from benchmarks.rows import ROWS, Line

_ROWS = ROWS | EDITOR_ROWS
_HEADINGS = ("Work", "leaklint", "Peer", "Ratio", "Target", "Met")


def _ratio(share: float) -> str:
    return f"{1 / share:.1f} times faster" if share < 1 else f"{share:.1f} times the time"


def _cells(line: Line) -> tuple[str, ...]:
    time, memory = line.ours.seconds / line.theirs.seconds, line.ours.megabytes / line.theirs.megabytes
    ratio, target, is_met = _ratio(time), "", True
    if line.most_time:
        target, is_met = _ratio(line.most_time), time <= line.most_time
    if line.most_memory:
        ratio += f", {memory:.0%} of the memory"
        target += f", {line.most_memory:.0%}"
        is_met &= memory <= line.most_memory
    ours, theirs = (f"{run.seconds:.3f} s, {run.megabytes:.0f} MB" for run in (line.ours, line.theirs))
    return line.work, ours, f"{line.peer}: {theirs}", ratio, target, target and ("yes" if is_met else "no")


def _print_row(cells: tuple[str, ...]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def _count(argument: str) -> int:
    if not argument.isdigit() or int(argument) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(argument)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    add = parser.add_argument
    add("--rows", nargs="+", choices=_ROWS, default=[*_ROWS], metavar="ROW", help="any of %(choices)s (default: all)")
    add("--repeats", type=_count, default=3, metavar="N", help="runs of each quick measurement (default: 3)")
    add("--cold-repeats", type=_count, default=1, metavar="N", help="runs of each one beside Semgrep (default: 1)")
    add("--semgrep-rules", type=Path, default=Path(__file__).with_name("semgrep.yml"), metavar="FILE")
    workspace.add_options(parser, (*workspace.INPUTS, "peers"))
    options = parser.parse_args()
    work = workspace.Workspace(options)
    with work.scratch() as scratch:
        bench = Bench(work, Path(scratch), options.semgrep_rules.resolve(), options.repeats, options.cold_repeats)
        (version,) = command(bench.scratch, "--version").lines
        print(f"{version}, Python {platform.python_version()}, {platform.platform()}, {os.cpu_count()} cores\n")
        _print_row(_HEADINGS)
        _print_row(("---",) * len(_HEADINGS))
        for name in options.rows:
            for line in _ROWS[name](bench):
                _print_row(_cells(line))


if __name__ == "__main__":
    main()
