"""Each finding with its source, the labelled path that leads to it, and the repair."""

from __future__ import annotations

import io
import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import groupby, pairwise

from msgspec.structs import replace
from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

from leaklint.project.discovery import language_for
from leaklint.project.findings import NOT_ANALYSED, Finding, Place, Result
from leaklint.report.page import Page
from leaklint.report.redaction import HIDDEN, masked
from leaklint.report.text import printable, shown_path

_LEVEL_STYLES = {"error": "bold red", "warning": "bold yellow"}
_FRAME, _STEP, _REPAIR = "blue", "cyan", "green"
_MOST_LINES_BETWEEN = 2
_LEAST_WIDTH = 30
_CUT = "..."


def render(result: Result, page: Page) -> str:
    @cache
    def lines_of(path: str) -> list[str]:
        return masked(page.texts[path], language_for(path)).split("\n")

    output = io.StringIO()
    width = max(page.width, _LEAST_WIDTH)
    console = Console(file=output, width=width, color_system="standard" if page.is_coloured else None, _environ={})
    for finding in result.findings:
        for row in _Picture(finding, console, lines_of).rows():
            row.rstrip()
            console.print(row, soft_wrap=True)
    return output.getvalue()


class _Picture:
    def __init__(self, finding: Finding, console: Console, lines_of: Callable[[str], list[str]]) -> None:
        self._finding = finding
        self._console = console
        self._lines_of = lines_of
        is_labelled = any(self._is_main(step) for step in finding.trail)
        self._places = list(dict.fromkeys(finding.trail if is_labelled else (finding.place, *finding.trail)))
        self._margin = len(str(max(place.line for place in self._places)))
        self._room = console.width - self._margin - len(" | ")

    def rows(self) -> Iterator[Text]:
        finding = self._finding
        yield from self._prose(
            Text(f"{finding.level}[{finding.code}]: ", _LEVEL_STYLES[finding.level]), finding.problem
        )
        for path in dict.fromkeys(place.path for place in (finding.place, *self._places)):
            places = sorted((place for place in self._places if place.path == path), key=lambda place: place.line)
            first = finding.place if path == finding.place.path else places[0]
            where = printable(f"{shown_path(path)}:{first.line}:{first.column}")
            yield Text.assemble((f"{' ' * self._margin}--> ", _FRAME), where)
            if finding.code != NOT_ANALYSED:  # In broken source, a string cannot be told from code.
                yield from self._excerpt(self._lines_of(path), places)
        if finding.repair:
            yield from self._prose(Text(f"{' ' * self._margin} = help: ", _REPAIR), finding.repair)
        for line in finding.example.splitlines():
            yield Text(f"{' ' * self._margin}   {self._cut(printable(line))}", _REPAIR)
        yield Text()

    def _is_main(self, place: Place) -> bool:
        return replace(place, label="") == self._finding.place

    def _prose(self, lead: Text, words: str) -> Iterator[Text]:
        text = Text(printable(words))
        text.highlight_regex(r"`[^`]*`", "bold")
        for index, row in enumerate(text.wrap(self._console, self._console.width - len(lead))):
            if row.plain.startswith("::"):  # At the start of a line, that would be a CI command.
                row = Text(printable(row.plain))
            yield Text.assemble(" " * len(lead) if index else lead, row)

    def _excerpt(self, lines: list[str], places: list[Place]) -> Iterator[Text]:
        by_line = {line: list(group) for line, group in groupby(places, lambda p: p.line) if line <= len(lines)}
        numbers = _with_short_gaps_filled(list(by_line))
        shown = [_displayed(lines[number - 1]) for number in numbers]
        indent = min((len(line) - len(line.lstrip()) for line in shown if line.strip()), default=0)
        for previous, number in zip([None, *numbers], numbers, strict=False):
            if previous and previous + 1 < number:
                yield Text(f"{' ' * self._margin} :", _FRAME)
            yield from self._line(number, lines[number - 1], indent, by_line.get(number, []))

    def _line(self, number: int, line: str, indent: int, places: list[Place]) -> Iterator[Text]:
        """A line that is too long is cut, around its first label."""
        ranges = [_cells(line, place) for place in places]
        start, end = min(ranges, default=(0, 0))
        skipped = indent
        shown = _displayed(line)[indent:].rstrip()
        if end - indent > self._room and start - indent > self._room // 2:
            first = min(place.column for place in places) - 1
            shown, skipped = _CUT + _displayed(line[first:]).rstrip(), start - len(_CUT)
        yield self._framed(str(number), Text(self._cut(shown)))
        for place, (start, end) in zip(places, ranges, strict=True):
            left = min(max(start - skipped, 0), self._room - 1)
            yield from self._underlined(place, left, max(1, min(end - start, self._room - left)))

    def _cut(self, code: str) -> str:
        return code if cell_len(code) <= self._room else set_cell_size(code, self._room - len(_CUT)) + _CUT

    def _underlined(self, place: Place, left: int, length: int) -> Iterator[Text]:
        mark, style = ("^", _LEVEL_STYLES[self._finding.level]) if self._is_main(place) else ("-", _STEP)
        underline, label = " " * left + mark * length, printable(place.label)
        if len(underline) + 1 + len(label) <= self._room or not label:
            yield self._framed("", Text(f"{underline} {label}", style))
        else:
            yield self._framed("", Text(underline, style))
            yield self._framed("", Text(" " * min(left, self._room - len(label)) + label, style))

    def _framed(self, number: str, content: Text) -> Text:
        return Text.assemble((f"{number:>{self._margin}} | ", _FRAME), content)


def _with_short_gaps_filled(lines: list[int]) -> list[int]:
    between = (range(a + 1, b) for a, b in pairwise(lines) if b - a - 1 <= _MOST_LINES_BETWEEN)
    return sorted({*lines}.union(*between))


def _displayed(source: str) -> str:
    """A secret takes the same room whatever its length."""
    return printable(re.sub(f"{HIDDEN}+", "***", source).replace("\t", "    "))


def _cells(line: str, place: Place) -> tuple[int, int]:
    """Where a place starts and ends in its first line, as that is displayed."""
    end = place.end_column - 1 if place.end_line == place.line else len(line.rstrip()) or len(line)
    return cell_len(_displayed(line[: place.column - 1])), cell_len(_displayed(line[:end]))
