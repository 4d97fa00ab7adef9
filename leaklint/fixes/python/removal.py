"""Takes out a release that a new `finally` or `with` makes needless, along with whatever was only there for it."""

from __future__ import annotations

import ast

from leaklint.fixes.python.excerpt import Excerpt, is_quiet
from leaklint.fixes.python.rewrite import Rewrite
from leaklint.fixes.python.variables import LOOPS


def guarded(excerpt: Excerpt, statement: ast.stmt) -> ast.stmt:
    """The statement, or the `if`s around it that do nothing else."""
    outer = excerpt.parent(statement)
    is_guard = isinstance(outer, ast.If) and outer.body == [statement] and not outer.orelse and is_quiet(outer.test)
    if isinstance(outer, ast.If) and is_guard and not excerpt.text(outer).startswith("elif"):
        return guarded(excerpt, outer)
    return statement


def ends_region(excerpt: Excerpt, statement: ast.stmt, region: list[ast.stmt], method: str) -> bool:
    """Whether nothing that calls or waits, other than to release, can run between here and the end of the region."""
    is_leaving = False
    while True:
        siblings = region[region.index(statement) + 1 :] if statement in region else excerpt.following(statement)
        for later in siblings if not is_leaving else ():
            if not (is_quiet(later) or _is_plain_raise(later) or _is_release(later, method)):
                return False
            if is_leaving := isinstance(later, ast.Return | ast.Raise):
                break
        if statement in region:
            return True
        outer = excerpt.statement(excerpt.parent(statement))
        if not _leaves_quietly(excerpt, statement, outer, is_leaving, method):
            return False
        statement = outer


def _is_release(statement: ast.stmt, method: str) -> bool:
    match statement:
        case ast.Expr(ast.Call(ast.Attribute(_, name)) | ast.Await(ast.Call(ast.Attribute(_, name)))):
            return name == method
    return False


def _is_plain_raise(statement: ast.stmt) -> bool:
    error = statement.exc if isinstance(statement, ast.Raise) else None
    return isinstance(error, ast.Call) and all(map(is_quiet, [error.func, *error.args, *error.keywords]))


def _leaves_quietly(excerpt: Excerpt, statement: ast.stmt, outer: ast.stmt, is_leaving: bool, method: str) -> bool:
    if isinstance(outer, LOOPS):
        return is_leaving
    if not isinstance(outer, ast.Try):
        return isinstance(outer, ast.If | ast.Match)
    later = [] if statement in outer.finalbody else list(outer.finalbody)
    if statement in outer.body:
        raises = any(isinstance(sibling, ast.Raise) for sibling in excerpt.following(statement))
        later += [line for handler in outer.handlers for line in handler.body if raises]
        later += [] if is_leaving else outer.orelse
    return all(is_quiet(line) or _is_release(line, method) for line in later)


def can_remove(excerpt: Excerpt, statement: ast.stmt) -> bool:
    """Comments are kept, so a statement stays if one describes it. A block cannot be left empty."""
    outer = excerpt.parent(statement)
    lines = excerpt.lines[excerpt.comments_above(statement) - 1 : excerpt.last_line(statement)]
    is_final = isinstance(outer, ast.Try) and outer.finalbody == [statement]
    if is_final:
        lines += excerpt.lines[clause_line(excerpt, statement) - 1 : statement.lineno]
    return not any("#" in line for line in lines) and (is_final or len(excerpt.block(statement)) > 1)


def clause_line(excerpt: Excerpt, first: ast.stmt) -> int:
    """The line of the `finally:` that this statement comes first under."""
    return next(n for n in range(first.lineno, 0, -1) if excerpt.lines[n - 1].lstrip().startswith("finally"))


def remove(rewrite: Rewrite, statements: list[ast.stmt]) -> None:
    excerpt = rewrite.excerpt
    for statement in statements:
        rewrite.delete_statement(statement)
    attempts = {outer for statement in statements for outer in excerpt.ancestors(statement)}
    for attempt in sorted((node for node in attempts if isinstance(node, ast.Try)), key=excerpt.start, reverse=True):
        _tidy(rewrite, attempt, statements)


def _tidy(rewrite: Rewrite, attempt: ast.Try, removed: list[ast.stmt]) -> None:
    """Drops a `finally` that is left empty and a handler that is left to raise again, and then a bare `try`."""
    excerpt = rewrite.excerpt
    has_final = any(statement not in removed for statement in attempt.finalbody)
    if attempt.finalbody and not has_final:
        rewrite.delete_lines(clause_line(excerpt, attempt.finalbody[0]), excerpt.last_line(attempt))
    if handler := _needless_handler(excerpt, attempt, removed):
        rewrite.delete_lines(handler.lineno, excerpt.last_line(handler))
    if dissolves(excerpt, attempt, removed):
        outer, inner = excerpt.indent(attempt), excerpt.indent(attempt.body[0])
        rewrite.reindent(attempt.lineno + 1, excerpt.last_line(attempt.body[-1]), inner, outer)
        rewrite.delete_code(attempt.lineno)


def dissolves(excerpt: Excerpt, attempt: ast.Try, removed: list[ast.stmt]) -> bool:
    needless = _needless_handler(excerpt, attempt, removed)
    return all(handler is needless for handler in attempt.handlers) and set(attempt.finalbody) <= set(removed)


def _needless_handler(excerpt: Excerpt, attempt: ast.Try, removed: list[ast.stmt]) -> ast.ExceptHandler | None:
    if not attempt.handlers or (attempt.orelse and len(attempt.handlers) == 1):
        return None
    handler = attempt.handlers[-1]
    *others, last = handler.body
    is_bare = isinstance(last, ast.Raise) and last.exc is None
    has_comment = "#" in excerpt.text(handler) + excerpt.rest_of_line(handler)
    return handler if others and is_bare and not has_comment and set(others) <= set(removed) else None
