"""`leaklint explain RULE`."""

from __future__ import annotations

from collections.abc import Sequence

from leaklint.cli.parsing import CLEAN, Parser
from leaklint.cli.streams import emit
from leaklint.project.selection import codes_of
from leaklint.report import manual
from leaklint.rules.rule import all_rules


def run(arguments: Sequence[str]) -> int:
    parser = Parser("leaklint explain", "Describes a rule, with examples.")
    parser.add_argument("rule", metavar="RULE", help="a code such as LK102, a prefix such as LK1, or a name")
    codes = codes_of(parser.read(arguments).rule)
    emit("\n".join(manual.page(all_rules()[code]) for code in codes))
    return CLEAN
