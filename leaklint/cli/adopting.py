"""Options for adopting leaklint on code that already has findings."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from leaklint.cli.parsing import CLEAN
from leaklint.cli.streams import tell, write_file
from leaklint.project import baseline
from leaklint.project.findings import Result
from leaklint.report.text import count


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("existing findings").add_argument
    add("--baseline", metavar="FILE", help="report only the findings that FILE does not list")
    add("--no-baseline", action="store_true", help="ignore the `baseline` setting")
    add("--write-baseline", metavar="FILE", help="list today's findings in FILE")


def arguments(options: Namespace) -> dict[str, Any]:
    """For `lint`."""
    return {"baseline": False if options.no_baseline or options.write_baseline else options.baseline or True}


def write_baseline(path: str, result: Result, linted: Sequence[str]) -> int:
    accepted = baseline.updated(path, result.findings, linted)
    write_file(Path(path), baseline.dumped(accepted, path))
    tell(f"Wrote {count(accepted.total(), 'finding')} to {path}.")
    return CLEAN
