"""Where a leak can be planted, judged by names and shapes alone, so that leaklint has no say in the choice."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from typing import NamedTuple

Function = ast.FunctionDef | ast.AsyncFunctionDef
Block = ast.With | ast.AsyncWith

_ACQUIRE = re.compile(r"(?i).*(session\w*|connect(ion)?|conn|acquire)")
_POOLED = re.compile(
    r"(?i).*(session\w*|engine\.(connect|begin)|pool\.connection|\.acquire|(\b|_)db(_context|\.read)?)|self\.\w+\.connect"
)
_SESSION_CLASS = re.compile(r"(.*\.)?_?(Session|AsyncSession|SessionLocal|\w*session_factory)")
_QUERY = re.compile(r"exec|execute|executemany|exec_driver_sql|scalars?|fetch|fetchrow|fetchval|fetchall|fetchone")
_ROWS = re.compile(r"all|first|one|one_or_none|count|scalar")
_RELEASE = re.compile(r"close|putconn|release")
_LETS_GO = re.compile(r"close|commit|rollback|begin")
_STATEMENT = re.compile(r"(?i)\s*(select|insert|update|delete|with)\s")
_PLACEHOLDER = re.compile(r"(?<==)\s*(\?|%s|%\(\w+\)s|\$\d+|:\w+)")
_HTTP_CALL = "import requests\nrequests.get('https://example.com')"
_UNSAFE_VALUE = "input()"


class Edit(NamedTuple):
    old: ast.stmt | ast.expr
    new: Sequence[ast.stmt | ast.expr]


def unguarded_releases(function: Function) -> Iterator[Edit]:
    """Moves a release from its `finally` to the end of the `try`."""
    acquired = {
        name
        for name, value in _assignments(function)
        if _ACQUIRE.fullmatch(_callee(value)) and (_queries(function, name) or _calls_on(function, name, "cursor"))
    }
    for node in _own_nodes(function):
        if isinstance(node, ast.Try) and not any(_calls(handler, _LETS_GO) for handler in node.handlers):
            releases = [each for each in node.finalbody if any(_releases(each, name) for name in acquired)]
            if releases:
                planted = deepcopy(node)
                planted.body += releases
                planted.finalbody = [each for each in node.finalbody if each not in releases] or [ast.Pass()]
                yield Edit(node, [planted])


def bare_acquires(function: Function) -> Iterator[Edit]:
    """Turns a `with` into an assignment, where nothing else in the function could let the connection go."""
    for block, call, name, _ in _queried_blocks(function):
        acquire = _without_with(call, isinstance(block, ast.AsyncWith))
        if acquire and len(block.items) == 1 and not _calls(function, _LETS_GO, but=call) and _stays(block, name):
            yield Edit(block, [*ast.parse(f"{name} = {acquire}").body, *block.body])


def http_calls(function: Function) -> Iterator[Edit]:
    """Puts a request straight after the first query in a block that holds a pooled connection."""
    for _, call, _, query in _queried_blocks(function):
        if _POOLED.fullmatch(_callee(call)) and isinstance(query, ast.Expr | ast.Assign | ast.AnnAssign):
            yield Edit(query, [query, *ast.parse(_HTTP_CALL).body])


def interpolated_values(function: Function) -> Iterator[Edit]:
    """Turns a placeholder into a hole. The bound value itself may be a safe one, such as a number, so is not used."""
    for call in _calls(function, _QUERY):
        literal = _literal(call.args[0], function) if len(call.args) > 1 else None
        pieces = literal.values if isinstance(literal, ast.JoinedStr) else [literal] if literal else []
        if not literal or not pieces or not _STATEMENT.match(_text(pieces[0])):
            continue
        for index, piece in enumerate(pieces):
            if placeholder := _PLACEHOLDER.search(text := _text(piece)):
                hole = ast.FormattedValue(ast.parse(_UNSAFE_VALUE, mode="eval").body, -1, None)
                split = [ast.Constant(text[: placeholder.start(1)]), hole, ast.Constant(text[placeholder.end() :])]
                planted = ast.JoinedStr([*pieces[:index], *split, *pieces[index + 1 :]])
                yield Edit(literal, [planted])
                break


class Kind(NamedTuple):
    edits: Callable[[Function], Iterator[Edit]]
    codes: tuple[str, ...]
    spoilers: tuple[bytes, ...] = ()
    """In a file with one of these words, the planted code may be correct."""


KINDS = {
    "no-finally": Kind(unguarded_releases, ("LK101", "LK102", "LK103")),
    "no-with": Kind(bare_acquires, ("LK101", "LK102"), spoilers=(b"scoped_session", b"pragma ", b"PRAGMA ")),
    "http-call": Kind(http_calls, ("LK201",)),
    "f-string": Kind(interpolated_values, ("LK301",)),
}


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, Function | ast.Lambda | ast.ClassDef):
            yield child
            yield from _own_nodes(child)


def _assignments(function: Function) -> Iterator[tuple[str, ast.expr]]:
    for node in _own_nodes(function):
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AugAssign(ast.Name(name), _, value):
                yield name, value


def _callee(value: ast.expr) -> str:
    call = value.value if isinstance(value, ast.Await) else value
    return ast.unparse(call.func) if isinstance(call, ast.Call) else ""


def _calls(node: ast.AST, method: re.Pattern[str] | str, but: ast.AST | None = None) -> list[ast.Call]:
    calls = (each for each in _own_nodes(node) if isinstance(each, ast.Call) and each is not but)
    return [call for call in calls if isinstance(call.func, ast.Attribute) and re.fullmatch(method, call.func.attr)]


def _calls_on(node: ast.AST, name: str, method: re.Pattern[str] | str) -> bool:
    return any(_callee(call).rpartition(".")[0] == name for call in _calls(node, method))


def _queries(node: ast.AST, name: str) -> bool:
    """An ORM's `query` runs nothing until its rows are asked for."""
    asks_for_rows = any(_callee(call).startswith(f"{name}.query(") for call in _calls(node, _ROWS))
    return asks_for_rows or _calls_on(node, name, _QUERY)


def _releases(statement: ast.stmt, name: str) -> bool:
    arguments = (ast.unparse(argument) for call in _calls(statement, _RELEASE) for argument in call.args)
    return name in arguments or _calls_on(statement, name, _RELEASE)


def _queried_blocks(function: Function) -> Iterator[tuple[Block, ast.Call, str, ast.stmt]]:
    """Each `with call() as name`, and the first statement directly inside it that queries `name`."""
    for block in (node for node in _own_nodes(function) if isinstance(node, Block)):
        match block.items[0]:
            case ast.withitem(ast.Call() as call, ast.Name(name)):
                if query := next((statement for statement in block.body if _queries(statement, name)), None):
                    yield block, call, name, query


def _without_with(call: ast.Call, is_async: bool) -> str | None:
    """A project's own context manager has no such form."""
    callee, wait = _callee(call), "await " if is_async else ""
    owner = callee.rpartition(".")[0]
    if _SESSION_CLASS.fullmatch(callee):
        return ast.unparse(call)
    if callee.endswith(("engine.connect", "engine.begin")):
        return f"{wait}{owner}.connect()"
    if callee.endswith("pool.connection"):
        return f"{wait}{owner}.getconn()"
    return f"{wait}{ast.unparse(call)}" if callee.endswith("pool.acquire") else None


def _stays(block: Block, name: str) -> bool:
    """Whether it only has its methods called, and is never handed to code that may release it."""
    nodes = [node for statement in block.body for node in ast.walk(statement)]
    receivers = [node.value for node in nodes if isinstance(node, ast.Attribute)]
    return all(node in receivers for node in nodes if isinstance(node, ast.Name) and node.id == name)


def _literal(statement: ast.expr, function: Function) -> ast.expr | None:
    """The string itself, inside `text(...)` or behind a name that is assigned once."""
    if isinstance(statement, ast.Name):
        values = [value for name, value in _assignments(function) if name == statement.id]
        statement = values[0] if len(values) == 1 else statement
    if isinstance(statement, ast.Call) and statement.args and _callee(statement).rpartition(".")[2] == "text":
        statement = statement.args[0]
    return statement if isinstance(statement, ast.Constant | ast.JoinedStr) else None


def _text(piece: ast.expr) -> str:
    return piece.value if isinstance(piece, ast.Constant) and isinstance(piece.value, str) else ""
