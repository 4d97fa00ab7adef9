"""A change to a file, as a unified diff that `patch -p0` and `git apply -p0` take."""

from __future__ import annotations

import difflib
import io
import os
import re

from leaklint.project.fixing import Change
from leaklint.project.texts import language_for
from leaklint.report.redaction import HIDDEN, masked
from leaklint.report.text import printable, shown_path


def patch(change: Change) -> bytes:
    name = os.fsencode(printable(shown_path(change.path)))
    before, after = (
        io.BytesIO(_without_secrets(source, change.path)).readlines() for source in (change.before, change.after)
    )
    lines = difflib.diff_bytes(difflib.unified_diff, before, after, name, name)
    return b"".join(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines)


def _without_secrets(source: bytes, path: str) -> bytes:
    """A hunk that had a password in it no longer applies, but previews end up in logs."""
    text = masked(source.decode(errors="surrogateescape"), language_for(path))
    return re.sub(f"{HIDDEN}+", "***", text).encode(errors="surrogateescape")
