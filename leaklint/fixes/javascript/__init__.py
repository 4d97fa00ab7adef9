"""Turns remedies into edits of JavaScript and TypeScript source."""

from __future__ import annotations

from leaklint.fixes.edits import Fix
from leaklint.ir.remedies import Remedy
from leaklint.ir.source import Module, Span


def encoding_of(source: bytes) -> str:
    return "utf-8"


def plan(module: Module, span: Span, remedy: Remedy) -> Fix | None:
    return None
