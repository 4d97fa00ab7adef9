"""Shows the findings that the working tree adds to, and removes from, those of a git revision."""

from __future__ import annotations

import argparse
import io
import subprocess
import sys
import tarfile
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks import workspace
from benchmarks.timing import run

REPOSITORY = Path(__file__).resolve().parent.parent
_LAUNCHER = "import sys; sys.path[0] = sys.argv.pop(1); from leaklint.cli import main; sys.exit(main())"
_MARKS = {"+": "added", "-": "removed", "~": "reworded"}


def _export(revision: str, folder: Path) -> None:
    archive = subprocess.run(["git", "archive", revision, "leaklint"], cwd=REPOSITORY, capture_output=True)
    if archive.returncode:
        sys.exit(archive.stderr.decode().strip())
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")


def _findings(checkout: Path, packages: Path, select: str | None) -> frozenset[str]:
    selection = ["--select", select] if select else []
    return run([sys.executable, "-c", _LAUNCHER, checkout, "--no-cache", *selection, "."], packages).lines


def _place_and_code(line: str) -> tuple[str, str]:
    place, _, rest = line.partition(": ")
    return place, rest.partition(" ")[0]


def differences(before: Iterable[str], after: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each finding that differs, with its mark. One with the same place and code is only reworded."""
    old, new = ({_place_and_code(line): line for line in lines} for lines in (before, after))
    for key in sorted(old | new):
        if key not in new:
            yield "-", old[key]
        elif old.get(key) != new[key]:
            yield "~" if key in old else "+", new[key]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.changes", description=__doc__)
    parser.add_argument("revision", nargs="?", default="HEAD", help="what to compare with (default: HEAD)")
    parser.add_argument("--on", choices=("corpus", "node"), default="corpus", help="the packages to lint")
    parser.add_argument("--select", metavar="CODES", help="the rules to run (default: the default rules)")
    workspace.add_options(parser, ("corpus", "node"))
    options = parser.parse_args()
    work = workspace.Workspace(options)
    with work.scratch() as scratch:
        _export(options.revision, Path(scratch))
        packages = work.packages(options.on)
        before = _findings(Path(scratch), packages, options.select)
    after = _findings(REPOSITORY, packages, options.select)
    counts: Counter[tuple[str, str]] = Counter()
    for mark, line in differences(before, after):
        print(mark, line)
        counts[_place_and_code(line)[1], mark] += 1
    for code in sorted({code for code, _ in counts}):
        print(f"{code}: " + ", ".join(f"{counts[code, mark]} {word}" for mark, word in _MARKS.items()))
    print(f"{len(before)} findings at {options.revision}, {len(after)} in the working tree")


if __name__ == "__main__":
    main()
