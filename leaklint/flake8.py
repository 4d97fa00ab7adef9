"""The flake8 plugin, which reports under the prefix LK."""

from __future__ import annotations

import re
from argparse import Namespace
from collections.abc import Iterator, Sequence

from leaklint.project.api import lint
from leaklint.project.findings import NOT_ANALYSED, UsageError
from leaklint.project.session import Session
from leaklint.project.texts import encoded
from leaklint.report.text import printable

_SESSION = Session()


class Plugin:
    _named_rules: Sequence[str] = ()

    def __init__(self, tree: object, filename: str, lines: list[str]) -> None:
        """flake8 runs a plugin once a file only if it asks for `tree`."""
        self._filename = filename
        self._lines = lines

    @classmethod
    def parse_options(cls, options: Namespace) -> None:
        """flake8 only filters what it is given, so a rule that is off has to be turned on here."""
        selected = [*(options.select or ()), *(options.extend_select or ())]
        cls._named_rules = [code for code in selected if re.fullmatch(r"LK\d{3}", code)]

    def run(self) -> Iterator[tuple[int, int, str, type]]:
        path = self._filename
        sources = {path: encoded(path, "".join(self._lines))}
        try:
            result = lint(
                [path], extend_select=self._named_rules, force_exclude=True, sources=sources, session=_SESSION
            )
        except UsageError as error:  # An exception would end the run, for every other plugin too.
            yield 1, 0, printable(f"{NOT_ANALYSED} not analysed: {error}"), Plugin
            return
        for finding in result.findings:
            yield finding.place.line, finding.place.column - 1, printable(f"{finding.code} {finding.message}"), Plugin
