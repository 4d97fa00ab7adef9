"""What tells a finding from the others in its file, however lines move or the code is formatted."""

from __future__ import annotations

import re

from leaklint.frontends.literals import is_comment, strings_and_comments
from leaklint.ir import nodes as ir
from leaklint.ir.source import Site

_MOST_NAMES = 16
_LINES_OF_A_TARGET = 4
_NEAR = 300
_NAME = re.compile(r"(?<![\w$])(?!\d)[\w$]+(?![\w$\"])")
"""Not a number, and not the prefix of a string."""
_FIELD = re.compile(r"\{\{|\{\s*([^\W\d]\w*)")
_TARGET = re.compile(r"\b([^\W\d]\w*)[\s)]*=(?:[\s(]|await\b)*\Z")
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
    lines = module.lines[span.line - 1 : span.end_line] or [""]
    earlier = module.lines[max(0, span.line - 1 - _LINES_OF_A_TARGET) : span.line - 1]
    before = "\n".join([*earlier, lines[0][: span.column - 1]])[-_NEAR:]
    later = module.lines[span.end_line : span.end_line + _LINES_OF_A_TARGET]
    after = "\n".join([lines[-1][span.end_column - 1 :], *later])[:_NEAR]
    before, after = (_without_literals(code, module.language) for code in (before, after))
    bound = _TARGET.search(before) or _ALIAS.match(after)
    expression = "\n".join([*lines[:-1], lines[-1][: span.end_column - 1]])[span.column - 1 :]
    names = _NAME.findall(_without_literals(expression, module.language))[:_MOST_NAMES]
    return " ".join([bound[1], "=", *names] if bound else names)


def _without_literals(code: str, language: str) -> str:
    return strings_and_comments(language).sub(_interpolated_names, code)


def _interpolated_names(literal: re.Match[str]) -> str:
    if is_comment(literal[0]):
        return ""
    prefix = literal.string[max(0, literal.start() - 2) : literal.start()]
    if literal[0][0] == "`":
        names = re.findall(r"\$\{\s*(\w+)", literal[0])
    else:
        names = _FIELD.findall(literal[0]) if re.search(r"\b(?:r?[ft]|[ft]r)$", prefix, re.IGNORECASE) else []
    return f'" {" ".join(names)} '
