"""Projects that grow along one dimension. Each has leaks to find, so that giving up cannot pass for speed."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

_HEADER = "import asyncpg\n\n\n"


class Project(NamedTuple):
    sources: dict[str, str]
    leaks: int


def _leaking(name: str, body: Iterable[str]) -> str:
    lines = ["conn = await pool.acquire(timeout=5)", *body, "await pool.release(conn)"]
    return f"async def {name}(pool: asyncpg.Pool, order):\n" + "".join(f"    {line}\n" for line in lines) + "\n\n"


def _query(number: int) -> str:
    return f'total_{number} = await conn.fetchval("SELECT total FROM orders WHERE id = $1", {number})'


def files(size: int) -> Project:
    return Project({f"orders_{n}.py": _HEADER + _leaking(f"load_{n}", [_query(n)]) for n in range(size)}, size)


def functions(size: int) -> Project:
    return Project({"orders.py": _HEADER + "".join(_leaking(f"load_{n}", [_query(n)]) for n in range(size))}, size)


def statements(size: int) -> Project:
    return Project({"orders.py": _HEADER + _leaking("load", map(_query, range(size)))}, 1)


def branches(size: int) -> Project:
    body = (line for n in range(size) for line in (f"if order.flag_{n}:", f"    {_query(n)}"))
    return Project({"orders.py": _HEADER + _leaking("load", body)}, 1)


def depth(size: int) -> Project:
    chain = [f"async def take_{n + 1}(pool):\n    return await take_{n}(pool)\n\n\n" for n in range(size)]
    bottom = "async def take_0(pool: asyncpg.Pool):\n    return await pool.acquire(timeout=5)\n\n\n"
    top = _leaking("load", [_query(0)]).replace("pool.acquire(timeout=5)", f"take_{size}(pool)")
    return Project({"orders.py": "".join((_HEADER, bottom, *chain, top))}, 1)


DIMENSIONS: dict[str, Callable[[int], Project]] = {
    "files": files,
    "functions in a file": functions,
    "statements in a function": statements,
    "independent branches": branches,
    "call depth": depth,
}
