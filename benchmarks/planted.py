"""Plants leaks in correct code, one at a time and in memory, and shows the share that leaklint finds."""

from __future__ import annotations

import argparse
import ast
import random
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import leaklint
from benchmarks import workspace
from benchmarks.planted_sites import KINDS, Edit, Function

_MAY_QUERY = re.compile(rb"\.(exec\w*|query|scalars?|fetch\w*|cursor)\(")
_TEST_CODE = re.compile(r"(^|/)(tests?/|test_|conftest\.py)")


@dataclass(frozen=True)
class Plant:
    kind: str
    file: Path
    source: bytes
    function: range
    """The lines of the function around it, before planting."""
    edit: Edit

    def planted(self) -> bytes:
        old, lines = self.edit.old, self.source.splitlines(keepends=True)
        assert old.end_lineno
        lead, tail = lines[old.lineno - 1][: old.col_offset], lines[old.end_lineno - 1][old.end_col_offset :]
        new = "\n".join(ast.unparse(node) for node in self.edit.new).encode()
        if isinstance(old, ast.stmt):
            new = new.replace(b"\n", b"\n" + lead)
        return b"".join([*lines[: old.lineno - 1], lead, new, tail, *lines[old.end_lineno :]])


def plants_in(package: Path) -> Iterator[Plant]:
    for file in sorted(package.rglob("*.py")):
        source = file.read_bytes()
        if _TEST_CODE.search(file.relative_to(package).as_posix()) or not _MAY_QUERY.search(source):
            continue
        try:
            tree = ast.parse(source)
        except SyntaxError as error:
            print(f"{file}: nothing planted: {error.msg}", file=sys.stderr)
            continue
        kinds = {name: kind for name, kind in KINDS.items() if not any(word in source for word in kind.spoilers)}
        for function in (node for node in ast.walk(tree) if isinstance(node, Function)):
            lines = range(function.lineno, (function.end_lineno or function.lineno) + 1)
            for name, kind in kinds.items():
                yield from (Plant(name, file, source, lines, edit) for edit in kind.edits(function))


def sample(plants: list[Plant], each: int, seed: int) -> Iterator[Plant]:
    for kind in KINDS:
        sites = [plant for plant in plants if plant.kind == kind]
        yield from random.Random(seed).sample(sites, min(each, len(sites)))


def outcomes(plants: list[Plant], cache: Path) -> Iterator[tuple[Plant, bool]]:
    """A plant is found when its function has more findings of the right rules than it had before."""
    before = leaklint.lint({plant.file for plant in plants}, cache=cache).findings if plants else []
    for plant in plants:
        planted = plant.planted()
        ast.parse(planted)  # A broken plant must stop the run, and not count as a miss.
        after = leaklint.lint([plant.file], sources={str(plant.file): planted}, cache=cache).findings
        growth = len(planted.splitlines()) - len(plant.source.splitlines())
        lines = range(plant.function.start, plant.function.stop + growth)
        yield plant, _count(after, plant, lines) > _count(before, plant, plant.function)


def _count(findings: Iterable[leaklint.Finding], plant: Plant, lines: range) -> int:
    places = (finding.place for finding in findings if finding.code in KINDS[plant.kind].codes)
    return sum(Path(place.path) == plant.file and place.line in lines for place in places)


def _share(found: list[bool]) -> str:
    return f"{sum(found)}/{len(found)} ({sum(found) / len(found):.0%})" if found else "-"


def _row(name: str, results: list[tuple[Plant, bool]]) -> str:
    shares = [_share([found for plant, found in results if plant.kind == kind]) for kind in KINDS]
    return f"| {' | '.join([name, *shares, _share([found for _, found in results])])} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.planted", description=__doc__)
    parser.add_argument("--on", choices=("corpus", "fresh"), default="corpus", help="the packages to plant in")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="chooses the sites (default: 0)")
    parser.add_argument("--each", type=int, default=3, metavar="N", help="sites a kind and package (default: 3)")
    workspace.add_options(parser, ("corpus", "fresh"))
    options = parser.parse_args()
    work = workspace.Workspace(options)
    packages = work.packages(options.on)
    results: list[tuple[Plant, bool]] = []
    print(f"| Package | {' | '.join(KINDS)} | all |\n{'|---' * (len(KINDS) + 2)}|")
    with work.scratch() as cache:
        for package in sorted(filter(Path.is_dir, packages.glob("[!.]*"))):
            own = list(outcomes(list(sample(list(plants_in(package)), options.each, options.seed)), Path(cache)))
            print(_row(package.name, own), flush=True)
            results += own
    print(_row("all", results), end="\n\n")
    for plant in (plant for plant, found in results if not found):
        print(f"{plant.file.relative_to(packages)}:{plant.edit.old.lineno}: missed {plant.kind}")


if __name__ == "__main__":
    main()
