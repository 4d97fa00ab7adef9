"""Finds how a module can spell a name from the standard library, and where its import would go."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterator

from leaklint.fixes.edits import Edit
from leaklint.fixes.python.excerpt import Excerpt, parse, require, statements_of
from leaklint.frontends.python.outline import blank

Import = ast.Import | ast.ImportFrom


def spelling_of(excerpt: Excerpt, module: str, name: str) -> tuple[str, Edit | None]:
    """The spelling, and the edit that imports it unless the module does already."""
    code = blank(excerpt.module.text)
    leading = list(_leading_imports(excerpt))
    for node in leading:
        for alias in node.names:
            bound = alias.asname or alias.name
            if isinstance(node, ast.Import) and alias.name == module and _is_only(code, bound, r"\.\w"):
                return f"{bound}.{name}", None
            if _source(node) == module and alias.name == name and _is_only(code, bound, r"\("):
                return bound, None
    if not re.search(rf"(?<![\w.]){name}\b", code):
        return name, _edit(excerpt, leading, module, name)
    require(not re.search(rf"(?<![\w.]){module}\b", re.sub(rf"from {module} import", "", code)))
    return f"{module}.{name}", _edit(excerpt, leading, module, "")


def _is_only(code: str, name: str, use: str) -> bool:
    """Whether nothing but one import binds the name: every other mention is a use."""
    others = re.findall(rf"(?<![\w.])(?<!from ){name}\b(?!{use})|(?:def|class) {name}\b", code)
    return len(others) == 1


def _source(node: Import) -> str:
    return "." * node.level + (node.module or "") if isinstance(node, ast.ImportFrom) else ""


def _leading_imports(excerpt: Excerpt) -> Iterator[Import]:
    """The imports at the top of the module, which have run before anything else does."""
    for extent in statements_of(excerpt.module.text):
        code = extent.code.lstrip()
        if code.startswith(("import ", "from ")):
            tree = parse("\n" * extent.start + "\n".join(excerpt.lines[extent.start : extent.end]))
            yield from (node for node in tree.body if isinstance(node, Import))
        elif extent.name or extent.end >= excerpt.last_line(excerpt.tree.body[-1]):
            return


def _edit(excerpt: Excerpt, leading: list[Import], module: str, name: str) -> Edit:
    """Among the standard library's imports, where sorting them would put it."""
    for node in leading:
        if name and _source(node) == module and node.lineno == node.end_lineno and node.names[0].name != "*":
            later = next((alias for alias in node.names if alias.name > name and alias.name.islower()), None)
            point = excerpt.start(later) if later else excerpt.end(node.names[-1])
            return Edit(*point, *point, f"{name}, " if later else f", {name}")
    statement = f"from {module} import {name}\n" if name else f"import {module}\n"
    future = [node for node in leading if _source(node) == "__future__"]
    standard = [node for node in leading if node not in future and _key(node)[1] in sys.stdlib_module_names]
    others = [node for node in leading if node not in future]
    if earlier := [node for node in standard if _key(node) < (bool(name), module)]:
        line = excerpt.last_line(earlier[-1]) + 1
    elif others:
        line, statement = (standard or others)[0].lineno, statement if standard else statement + "\n"
    elif future:
        line, statement = excerpt.last_line(future[-1]) + 1, "\n" + statement
    else:
        line, statement = _first_line_of_code(excerpt), statement + "\n"
    return Edit(line, 1, line, 1, statement)


def _key(node: Import) -> tuple[bool, str]:
    return isinstance(node, ast.ImportFrom), (_source(node) or node.names[0].name).partition(".")[0]


def _first_line_of_code(excerpt: Excerpt) -> int:
    """After the docstring, and after the comments that may name an interpreter or an encoding."""
    extents = statements_of(excerpt.module.text)
    first = extents[1] if re.match(r'\s*[rRuU]?"', extents[0].code) else extents[0]
    return first.start + 1 + len(first.code) - len(first.code.lstrip("\n"))
