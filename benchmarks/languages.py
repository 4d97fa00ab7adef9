"""Lines a second, cold, for each language. Run it with `python -m benchmarks.languages`."""

from __future__ import annotations

import argparse
from pathlib import Path

from benchmarks import workspace
from benchmarks.bench import command
from benchmarks.timing import typical
from leaklint.frontends.languages import frontend_for
from leaklint.project.discovery import language_of, walk

_INPUTS = {"python": "corpus", "javascript": "node"}
_REPEATS = 3


def lines_in(folder: Path, language: str) -> int:
    """Of the files that are linted, so that a skipped bundle does not flatter the figure."""
    files = (Path(path) for path in walk(str(folder)) if language_of(path) == language)
    searchable = frontend_for(language).searchable
    return sum(searchable(file.read_bytes()).count(b"\n") for file in files if file.is_file())


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.languages", description=__doc__)
    workspace.add_options(parser, tuple(_INPUTS.values()))
    work = workspace.Workspace(parser.parse_args())
    print("| Language | Lines | Cold | Lines a second |\n| --- | --- | --- | --- |")
    for language, name in _INPUTS.items():
        folder = work.packages(name)
        lines = lines_in(folder, language)
        seconds = typical([command(folder, "--no-cache", ".") for _ in range(_REPEATS)]).seconds
        print(f"| {language} | {lines:,} | {seconds:.2f} s | {lines / seconds:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
