"""Turns remedies into edits of JavaScript and TypeScript source."""

from __future__ import annotations

from leaklint.fixes.edits import Fix
from leaklint.fixes.javascript import binding, options, releasing
from leaklint.fixes.javascript.draft import Draft
from leaklint.frontends.javascript.reader import Script
from leaklint.ir.remedies import AddListener, Bind, Release, Remedy, SetOptions
from leaklint.ir.source import Module, Span


def plan(module: Module, span: Span, remedy: Remedy) -> Fix | None:
    # Bytes that are not UTF-8 were replaced as the file was read, so columns no longer map back to them.
    if not isinstance(module, Script) or "\N{REPLACEMENT CHARACTER}" in module.text:
        return None
    draft = Draft(module)
    call = draft.call_ending(span.end_line, span.end_column)
    if call is None:
        return None
    match remedy:
        case Release():
            return releasing.release(draft, call, remedy)
        case Bind():
            return binding.bind(draft, call, remedy)
        case SetOptions():
            return options.set_option(draft, call, remedy)
        case AddListener():
            return options.add_listener(draft, call, remedy)
    return None
