"""Turns remedies into edits of Python source."""

from __future__ import annotations

from leaklint.fixes.edits import Fix
from leaklint.fixes.python import binding, options, providers, releases
from leaklint.fixes.python.excerpt import Excerpt, Uncertain
from leaklint.ir.remedies import Bind, EnterProvider, Release, Remedy, SetOptions
from leaklint.ir.source import Module, Span


def plan(module: Module, span: Span, remedy: Remedy) -> Fix | None:
    try:
        excerpt = Excerpt(module, span.line)
        match remedy:
            case SetOptions():
                return options.set_options(excerpt, span, remedy)
            case Release():
                return releases.release(excerpt, span, remedy)
            case Bind():
                return binding.bind(excerpt, span, remedy)
            case EnterProvider():
                return providers.enter_provider(excerpt, span)
        return None
    except Uncertain:
        return None
