"""Options that say which rules to run."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from functools import partial
from typing import Any

from leaklint.cli.parsing import listed


def add_options(parser: ArgumentParser) -> None:
    add = partial(parser.add_argument_group("rules").add_argument, type=listed, action="extend", metavar="CODES")
    add("--select", help="run only these rules: codes, prefixes or names")
    add("--extend-select", default=[], help="run these rules as well")
    add("--ignore", "--extend-ignore", default=[], help="do not run these rules")


def arguments(options: Namespace) -> dict[str, Any]:
    """For `lint`."""
    return {"select": options.select, "extend_select": options.extend_select, "ignore": options.ignore}
