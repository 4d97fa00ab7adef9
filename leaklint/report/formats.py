"""Chooses the module that renders a result. Each is imported only when it is asked for."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from importlib import import_module

from leaklint.project.findings import Result, UsageError
from leaklint.project.spelling import did_you_mean
from leaklint.report.page import Page

FORMATS = ("default", "full", "json", "sarif", "github", "gitlab")
Renderer = Callable[[Result, Page], str]


def renderer(name: str) -> Renderer:
    if "%" in name:
        from leaklint.report import template

        return partial(template.render, template.checked(name))
    if name not in FORMATS:
        hint = did_you_mean(name, FORMATS) or f"; choose from {', '.join(FORMATS)}"
        raise UsageError(f"unknown format {name!r}{hint}")
    render: Renderer = import_module(f"{__package__}.{'text' if name == 'default' else name}").render
    return render
