"""`leaklint pools`."""

from __future__ import annotations

import json
from collections.abc import Sequence

import msgspec

from leaklint.cli.parsing import CLEAN, Parser
from leaklint.cli.streams import emit
from leaklint.project.findings import UsageError
from leaklint.project.pools import survey
from leaklint.report.pools import render

_WHAT_IF = {
    "instances": (1, "how many processes each build the pools"),
    "max-connections": (1, "the server's limit; it is used even behind a pooler"),
    "reserved-connections": (0, "how many of those are kept for others (default: a fifth)"),
}
"""Each setting, with its least value."""


def run(arguments: Sequence[str]) -> int:
    parser = Parser("leaklint pools", "Lists the pools, and says whether they fit the server.")
    parser.add_argument("paths", nargs="*", metavar="PATH", help="files and folders to look in (default: .)")
    for name, (_, meaning) in _WHAT_IF.items():
        parser.add_argument(f"--{name}", dest=name, type=int, metavar="N", help=meaning)
    parser.add_argument("--format", choices=("text", "json"), default="text")
    options = vars(parser.read(arguments))
    what_if = {name: options[name] for name in _WHAT_IF if options[name] is not None}
    for name, value in what_if.items():
        if value < _WHAT_IF[name][0]:
            raise UsageError(f"--{name} must be {_WHAT_IF[name][0]} or more")
    surveys = survey(options["paths"] or ["."], {name.replace("-", "_"): value for name, value in what_if.items()})
    emit(render(surveys) if options["format"] == "text" else json.dumps(msgspec.to_builtins(surveys), indent=2) + "\n")
    return CLEAN
