"""A change to a file, as a unified diff that `patch -p0` takes."""

from __future__ import annotations

import difflib
import io
import os
import re
from collections.abc import Iterator

from leaklint.project.discovery import language_for
from leaklint.project.findings import Result
from leaklint.project.fixing import Change, Proposal
from leaklint.report.redaction import HIDDEN, masked
from leaklint.report.text import printable, shown_path

_CREDENTIALS = "LK501"
_LABELLED_SECRET = re.compile(
    r"""(?:pass|pw|secret)\w*["'\]]*(?::\s*\w+)?\s*[=:,]\s*(?:\w?["'`]+[^{%"'`]|\d)"""
    r"""|connect\w*\((?:[^,()=]*,){2}\s*["']"""
    r"""|["'][^"']*(?:password|pwd)=[^\s{%$?:"']|://[^/\s]*:[^{$/\s][^/\s]*@|identified by|password '""",
    re.IGNORECASE,
)
_ANNOUNCES_SECRET = re.compile(r"""(?:pass|pw|secret)\w*["']?\s*[=:][\s(\\]*$""", re.IGNORECASE)


def patch(proposal: Proposal) -> bytes:
    lines = (line for change in proposal.changes for line in _diff(change, proposal))
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)


def _diff(change: Change, proposal: Proposal) -> Iterator[bytes]:
    name = os.fsencode(printable(shown_path(change.path)))
    before = _without_secrets(change.before, change.path, proposal.found)
    after = _without_secrets(change.after, change.path, proposal.remaining)
    return difflib.diff_bytes(difflib.unified_diff, before, after, name, name)


def _without_secrets(source: bytes, path: str, result: Result) -> list[bytes]:
    """A hunk that had a password in it no longer applies, but previews end up in logs."""
    text = source.decode(errors="surrogateescape")
    places = [
        finding.place for finding in result.findings if (finding.code, finding.place.path) == (_CREDENTIALS, path)
    ]
    reported = {line for place in places for line in range(place.line, place.end_line + 1)}
    pairs = zip(text.split("\n"), masked(text, language_for(path)).split("\n"), strict=True)
    reported |= {number + 1 for number, line in enumerate(text.split("\n"), 1) if _ANNOUNCES_SECRET.search(line)}
    lines = (
        re.sub(f"{HIDDEN}+", "***", hidden) if number in reported or _LABELLED_SECRET.search(line) else line
        for number, (line, hidden) in enumerate(pairs, 1)
    )
    return io.BytesIO("\n".join(lines).encode(errors="surrogateescape")).readlines()
