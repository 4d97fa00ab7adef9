"""What the rest of leaklint needs from a language's fixer, which is the package here that has its name."""

from __future__ import annotations

from importlib import import_module
from typing import Protocol

from leaklint.fixes.edits import Fix
from leaklint.ir.remedies import Remedy
from leaklint.ir.source import Module, Span


class Fixer(Protocol):
    def plan(self, module: Module, span: Span, remedy: Remedy) -> Fix | None:
        """The edits for the finding at `span`, with `\\n` for line ends; None if no edit is certain.

        Every run asks this for each finding with a remedy, to count the fixes, so it must be quick.
        """


def fixer_for(language: str) -> Fixer:
    fixer: Fixer = import_module(f"{__package__}.{language}")
    return fixer
