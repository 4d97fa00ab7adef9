"""What a format may need besides the findings."""

from __future__ import annotations

from msgspec import Struct

from leaklint.project.texts import Texts


class Page(Struct):
    texts: Texts
    width: int
    """In terminal cells."""
    is_coloured: bool
