"""What a run gives back."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct


class UsageError(Exception):
    """A mistake in a path, a setting or a knowledge file. The message is one line, and names the cause."""


class Place(Struct, frozen=True, order=True):
    """Lines and columns count from 1, columns in code points. The end is exclusive."""

    path: str
    """Absolute."""
    line: int
    column: int
    end_line: int
    end_column: int
    label: str = ""


class Finding(Struct, frozen=True, order=True):
    place: Place
    code: str
    problem: str
    repair: str = ""
    level: Literal["error", "warning"] = "error"
    trail: tuple[Place, ...] = ()
    """The labelled places that lead to it, in order. They may be in other files."""

    @property
    def message(self) -> str:
        return f"{self.problem}; {self.repair}" if self.repair else self.problem


class Result(Struct, frozen=True):
    findings: list[Finding]
    """Sorted by place."""
    files_checked: int
