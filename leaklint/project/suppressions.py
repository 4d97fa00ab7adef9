"""`# noqa: LK102` and `# leaklint: ignore[LK102]`."""

from __future__ import annotations

import re
from collections.abc import Callable

from msgspec import Struct

from leaklint.project.findings import Finding

_CODES = r"(?P<codes>[A-Z]+\d*(?:[,\s]+[A-Z]+\d+)*)\b"
_NOQA = re.compile(rf"(?:#|//)\s*(?P<file>flake8:\s*)?(?i:noqa)\b(?:\s*:\s*{_CODES}|(?P<malformed>\s*:))?")
_IGNORE = re.compile(r"(?:#|//|/\*)\s*leaklint:\s*ignore\b(?:\s*\[(?P<codes>[^\]]*)\])?", re.IGNORECASE)


class Suppression(Struct, frozen=True):
    line: int
    """The line that it covers. 0 is the whole file."""
    codes: tuple[str, ...] | None
    """Codes or prefixes. None is all of them."""

    def covers(self, finding: Finding) -> bool:
        """A formatter may move a comment to the closing bracket, so any line of the call counts."""
        is_here = self.line == 0 or finding.place.line <= self.line <= finding.place.end_line
        return is_here and (self.codes is None or finding.code.startswith(self.codes))


def suppressions_in(text: str, comments_of: Callable[[str], dict[int, str]]) -> list[Suppression]:
    if not re.search("noqa|leaklint:", text, re.IGNORECASE):
        return []
    lines, comments = text.split("\n"), comments_of(text)
    alone = {line for line, comment in comments.items() if lines[line - 1].strip() == comment.strip()}
    found = []
    for line, comment in comments.items():
        for noqa in _NOQA.finditer(comment):
            if not noqa["malformed"]:
                found.append(Suppression(0 if noqa["file"] else line, _codes(noqa["codes"])))
        for ignore in _IGNORE.finditer(comment):
            covered = line
            while covered in alone:  # On a line of its own, it covers the next line of code.
                covered += 1
            found.append(Suppression(covered, _codes(ignore["codes"])))
    return found


def _codes(listed: str | None) -> tuple[str, ...] | None:
    return None if listed is None else tuple(re.findall(r"\w+", listed.upper()))
