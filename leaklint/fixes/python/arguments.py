"""Finds the arguments of a call, and adds more in the layout that it has."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence

from leaklint.fixes.python.excerpt import require
from leaklint.fixes.python.rewrite import Rewrite


def argument_at(call: ast.Call, places: str) -> ast.expr | None:
    """`places` is as in the knowledge files: `1|params`."""
    for place in places.split("|"):
        if place.isdigit() and int(place) < len(call.args):
            require(not any(isinstance(argument, ast.Starred) for argument in call.args[: int(place) + 1]))
            return call.args[int(place)]
        if keyword := next((keyword for keyword in call.keywords if keyword.arg == place), None):
            return keyword.value
    return None


def append(rewrite: Rewrite, brackets: ast.expr, last: ast.AST | None, items: Sequence[str]) -> None:
    """Adds items to a call or display after `last`: on lines of their own, if that has one."""
    excerpt = rewrite.excerpt
    end_line, end_column = excerpt.end(brackets)
    if last is None:
        rewrite.insert((end_line, end_column - 1), ", ".join(items))
        return
    line, column = excerpt.end(last)
    tail = excerpt.between((line, column), (end_line, end_column - 1))
    # The item's own brackets are not part of its node. A lone generator shares those of the call.
    closers = require(re.match(r"(?:(?:\s|#.*\n)*\))*", tail))[0]
    require(not isinstance(last, ast.GeneratorExp) or tail)
    if "\n" in closers:
        line, column = line + closers.count("\n"), len(closers.rpartition("\n")[2]) + 1
    else:
        column += len(closers)
    rest = excerpt.lines[line - 1][column - 1 :]
    indent = _indent_if_alone(rewrite, brackets, last)
    if indent and line < end_line and (ending := re.fullmatch(r"\s*(,?)\s*(#.*)?", rest)):
        if not ending[1]:
            rewrite.insert((line, column), ",")
        rewrite.add_lines(line + 1, *(f"{indent}{item}," for item in items))
    else:
        rewrite.insert((line, column), "".join(f", {item}" for item in items))


def _indent_if_alone(rewrite: Rewrite, brackets: ast.expr, last: ast.AST) -> str:
    """The indent of the last item, if it starts a line."""
    first = (brackets.keys[-1] or last) if isinstance(brackets, ast.Dict) else last
    line, column = rewrite.excerpt.start(first)
    before = rewrite.excerpt.lines[line - 1][: column - 1]
    return before if before.isspace() else ""
