"""Options that say which files to lint."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from leaklint.cli.parsing import listed
from leaklint.project.findings import UsageError

STDIN = "-"


def add_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("files").add_argument
    add("paths", nargs="*", metavar="PATH", help="files and folders to lint, or - for standard input (default: .)")
    add(
        "--stdin-filename",
        "--stdin-display-name",
        metavar="PATH",
        help="the file that standard input stands for; it decides the language, the settings and the imports",
    )
    add(
        "--exclude",
        "--extend-exclude",
        type=listed,
        action="extend",
        default=[],
        metavar="GLOBS",
        help="skip these paths as well",
    )
    add("--force-exclude", action="store_true", help="apply exclusions to files that are named, too")


def arguments(options: Namespace) -> dict[str, Any]:
    """For `lint`."""
    paths = options.paths or [STDIN if options.stdin_filename else "."]
    name = options.stdin_filename or "stdin"
    return {
        "paths": [name if path == STDIN else path for path in paths],
        "sources": {name: _standard_input()} if STDIN in paths else {},
        "exclude": options.exclude,
        "force_exclude": options.force_exclude,
    }


def _standard_input() -> bytes:
    if sys.stdin is None:
        raise UsageError("standard input is closed")
    return sys.stdin.buffer.read()
