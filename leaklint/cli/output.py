"""Options that say how findings are shown."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace

from leaklint.cli.parsing import CLEAN, FOUND
from leaklint.cli.streams import emit
from leaklint.project.findings import Result
from leaklint.report import text


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("output").add_argument
    add("--exit-zero", action="store_true", help="exit with 0 even if there are findings")


def report(result: Result, options: Namespace) -> int:
    """Returns the exit code."""
    if emit("".join(f"{text.line(finding)}\n" for finding in result.findings)):
        print(text.summary(result), file=sys.stderr)
    return FOUND if result.findings and not options.exit_zero else CLEAN
