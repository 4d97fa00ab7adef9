"""What tells a finding from the others in its file, however lines move or the code is formatted."""

from __future__ import annotations

import re
from functools import lru_cache
from itertools import accumulate

from leaklint.frontends.literals import is_comment, strings_and_comments
from leaklint.ir import nodes as ir
from leaklint.ir.source import Site

_MOST_NAMES = 16
_NEAR = 500
_NAME = re.compile(r"(?<![\w$])(?!\d)[\w$]+(?![\w$\"])")
"""Not a number, and not the prefix of a string."""
_FIELD = re.compile(r"\{\{|\{\s*([^\W\d]\w*)")
_TEMPLATE_FIELD = re.compile(r"\$\{\s*(\w+)")
_HAS_FIELDS = re.compile(r"\b(?:r?[ft]|[ft]r)$", re.IGNORECASE)
_TARGET = re.compile(r"\b([^\W\d]\w*)[\s),]*=(?:[\s(]|await\b)*\Z")
_ALIAS = re.compile(r"[\s),]*as\s+(\w+)")


def qualified_name(function: ir.Function | None) -> str:
    """Such as `Store.save`. Empty at module level."""
    names = []
    while function and function.kind != "module":
        names.append(function.name)
        function = function.parent
    return ".".join(reversed(names))


def normalised_statement(site: Site) -> str:
    """The names in the expression, after the one it is assigned to.

    Formatters rewrite everything else. Strings and numbers are also left out because they may be passwords.
    """
    module, span = site.part.module, site.span
    code, line_starts = _without_literals(module.text, module.language)
    start, end = line_starts[span.line - 1] + span.column - 1, line_starts[span.end_line - 1] + span.end_column - 1
    bound = _TARGET.search(code, max(0, start - _NEAR), start) or _ALIAS.match(code, end)
    names = _NAME.findall(code, start, end)[:_MOST_NAMES]
    return " ".join([bound[1], "=", *names] if bound else names)


@lru_cache(maxsize=1)
def _without_literals(text: str, language: str) -> tuple[str, list[int]]:
    """The text with every character in its place, and where each line starts."""
    line_starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    return strings_and_comments(language).sub(_blanked, text), line_starts


def _blanked(literal: re.Match[str]) -> str:
    """A string leaves a quote, and the first name in each of its fields."""
    text = literal[0]
    if is_comment(text):
        return " " * len(text)
    prefix = literal.string[max(0, literal.start() - 3) : literal.start()]
    names = (
        _TEMPLATE_FIELD.findall(text) if text[0] == "`" else _FIELD.findall(text) if _HAS_FIELDS.search(prefix) else []
    )
    return ('"' + " ".join(names)).ljust(len(text))
