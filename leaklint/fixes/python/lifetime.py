"""One acquired connection, and the statements that use it and release it."""

from __future__ import annotations

import ast
from functools import cached_property

from msgspec import Struct

from leaklint.fixes.python import variables
from leaklint.fixes.python.excerpt import Excerpt, Uncertain, dotted, require
from leaklint.ir.remedies import Release


class Releasing(Struct, eq=False):
    """A statement that releases the connection, or was meant to."""

    statement: ast.Expr
    call: ast.Call
    is_direct: bool
    """Not through a helper."""
    is_faulty: bool = False
    """It lacks its `await`, or calls the wrong method."""
    is_mistaken: bool = False
    """It calls the wrong method."""

    @property
    def is_plain(self) -> bool:
        return self.is_direct and not self.call.keywords and len(self.call.args) <= 1


class Lifetime:
    def __init__(self, excerpt: Excerpt, call: ast.Call, remedy: Release) -> None:
        self.excerpt = excerpt
        self.call = call
        self.remedy = remedy
        self.statement = excerpt.statement(call)
        self.scope = excerpt.scope(call)
        self.value = outer if isinstance(outer := excerpt.parent(call), ast.Await) else call
        """The expression that gives the connection."""
        self.can_await = isinstance(self.scope, ast.AsyncFunctionDef)
        require(self.can_await or not remedy.is_awaited)

    @cached_property
    def name(self) -> str:
        match self.statement:
            case ast.Assign([target], value) | ast.AnnAssign(target, _, value) if value is self.value:
                return require(dotted(target))
            case ast.Expr(ast.Call(ast.Attribute(receiver))) if self.statement.value is self.call:
                return require(dotted(receiver))  # `db.connect()`, where the object stands for its connection.
        raise Uncertain

    @cached_property
    def reads(self) -> list[ast.expr]:
        return variables.reads_after(self.excerpt, self.statement, self.name)

    @cached_property
    def releases(self) -> list[Releasing]:
        """In the order of the source."""
        statements = sorted({self.excerpt.statement(read) for read in self.reads}, key=self.excerpt.start)
        found = [release for statement in statements if (release := self._as_release(statement))]
        require({self.excerpt.start(release.call) for release in found} >= set(self.remedy.releases))
        return found

    def _as_release(self, statement: ast.stmt) -> Releasing | None:
        if not isinstance(statement, ast.Expr):
            return None
        call = statement.value.value if isinstance(statement.value, ast.Await) else statement.value
        if not isinstance(call, ast.Call):
            return None
        remedy = self.remedy
        receiver, method = (
            (dotted(call.func.value), call.func.attr) if isinstance(call.func, ast.Attribute) else ("", "")
        )
        if remedy.pool is None:
            is_direct = method == remedy.method and receiver == self.name
        else:
            is_pools = method == remedy.method and [dotted(argument) for argument in call.args[:1]] == [self.name]
            is_direct = is_pools and bool(receiver) and remedy.pool in ("", receiver)
        if self.excerpt.start(call) in remedy.releases:
            return Releasing(statement, call, is_direct)
        if is_direct and (remedy.pool or remedy.pool is None):
            return Releasing(statement, call, True, remedy.is_awaited and call is statement.value)
        if receiver == self.name and method in remedy.mistaken:
            return Releasing(statement, call, True, is_faulty=True, is_mistaken=True)
        return None

    @property
    def is_repeatable(self) -> bool:
        return self.remedy.is_repeatable and all(release.is_direct for release in self.releases)

    @cached_property
    def opening(self) -> ast.stmt:
        """The acquire, or the `if not conn: return` that goes with it."""
        match self.excerpt.following(self.statement):
            case [ast.If(test, [*_, ast.Return() | ast.Raise() | ast.Continue() | ast.Break()], []) as check, *_]:
                if ast.unparse(test) in (f"not {self.name}", f"{self.name} is None"):
                    return check
        return self.statement

    @cached_property
    def may_be_none(self) -> bool:
        """Whether the function thinks that a helper may have given it nothing, and carries on regardless."""
        tests = (ast.If, ast.IfExp, ast.While, ast.BoolOp, ast.UnaryOp, ast.Compare)
        is_tested = any(isinstance(self.excerpt.parent(read), tests) for read in self.reads)
        return self.remedy.is_from_helper and is_tested and self.opening is self.statement

    def release_text(self) -> str:
        """A statement that releases it: the function's own way if it has one, else the driver's."""
        for release in reversed(self.releases):
            is_one_line = release.statement.lineno == release.statement.end_lineno
            if not release.is_faulty and is_one_line and (release.is_plain or not release.is_direct):
                arguments = [node for node in ast.walk(release.call) if isinstance(node, ast.Name)]
                if not any(self.is_rebound(node.id) for node in arguments if node.id != self.name):
                    return self.excerpt.text(release.statement)
        return self.driver_release(self.name)

    def driver_release(self, name: str) -> str:
        remedy = self.remedy
        if remedy.pool is None:
            return f"{'await ' * remedy.is_awaited}{name}.{remedy.method}()"
        require(remedy.pool and not self.is_rebound(remedy.pool))
        return f"{'await ' * remedy.is_awaited}{remedy.pool}.{remedy.method}({name})"

    def is_rebound(self, name: str) -> bool:
        """Whether the function binds a name after the acquire."""
        start = self.excerpt.start
        return any(start(node) > start(self.call) for node in variables.bindings([self.scope], name))

    def require_only_used(self, reads: list[ast.expr]) -> None:
        """Nothing that the function gives away may need the connection later."""
        for read in reads:
            require(not variables.is_given_away(self.excerpt, read))
            require(not variables.is_read_later(self.excerpt, read, self.scope))

    def view_reads(self) -> list[ast.expr]:
        """The reads of the cursors and the like that come from this connection."""
        found: list[ast.expr] = []
        for node in ast.walk(self.scope):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node.id in self.remedy.views:
                origin = self.excerpt.statement(node)
                if isinstance(origin, ast.Assign) and set(variables.walk([origin])) & {*self.reads, *found}:
                    found += variables.reads_after(self.excerpt, origin, node.id)
        return found
