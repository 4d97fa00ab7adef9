"""The `leaklint` command."""

from __future__ import annotations

import argparse
import os
import re
import sys
from collections.abc import Sequence
from typing import NoReturn

from leaklint import __version__
from leaklint.project.api import lint
from leaklint.project.findings import UsageError
from leaklint.project.spelling import did_you_mean
from leaklint.report import text

CLEAN, FOUND, MISUSED, INTERRUPTED = 0, 1, 2, 130
RESERVED_WORDS = ("explain", "rules", "pools", "server")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(message)


def _listed(argument: str) -> list[str]:
    return [item.strip() for item in argument.split(",") if item.strip()]


def _parser() -> _Parser:
    parser = _Parser(prog="leaklint", description="Finds database connection leaks.", allow_abbrev=False)
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="files and folders to lint (default: .)")
    add(
        "--select",
        type=_listed,
        action="extend",
        metavar="CODES",
        help="run only these rules: codes, prefixes or names",
    )
    add("--extend-select", type=_listed, action="extend", default=[], metavar="CODES", help="run these rules as well")
    add("--ignore", type=_listed, action="extend", default=[], metavar="CODES", help="do not run these rules")
    add(
        "--exclude",
        "--extend-exclude",
        type=_listed,
        action="extend",
        default=[],
        metavar="GLOBS",
        help="skip these paths as well",
    )
    add("--force-exclude", action="store_true", help="apply exclusions to files that are named, too")
    add("--no-cache", action="store_true", help="neither read nor write the cache")
    add("--jobs", "-j", type=int, metavar="N", help="use at most N processes (default: one for each core)")
    add("--version", action="version", version=f"leaklint {__version__}")
    return parser


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = _parser()
    options, unknown = parser.parse_known_intermixed_args(arguments)
    if unknown:
        flag = unknown[0].partition("=")[0]
        raise UsageError(f"unknown option {flag!r}{did_you_mean(flag, re.findall(r'--[a-z-]+', parser.format_help()))}")
    if options.paths and (word := options.paths[0]) in RESERVED_WORDS:
        raise UsageError(f"{word!r} is kept for a command; to lint a folder of that name, write ./{word}")
    if options.jobs is not None and options.jobs < 1:
        raise UsageError("--jobs must be 1 or more")
    return options


def _run(arguments: Sequence[str]) -> int:
    options = _parse(arguments)
    result = lint(
        options.paths or ["."],
        select=options.select,
        extend_select=options.extend_select,
        ignore=options.ignore,
        exclude=options.exclude,
        force_exclude=options.force_exclude,
        jobs=options.jobs,
    )
    try:
        sys.stdout.writelines(f"{text.line(finding)}\n" for finding in result.findings)
        sys.stdout.flush()
        print(text.summary(result), file=sys.stderr)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return FOUND if result.findings else CLEAN


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        return _run(sys.argv[1:] if arguments is None else arguments)
    except UsageError as error:
        print(text.printable(f"leaklint: {error}"), file=sys.stderr)
        return MISUSED
    except KeyboardInterrupt:
        return INTERRUPTED
