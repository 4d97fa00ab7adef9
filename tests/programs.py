"""Generates functions that take connections from a pool and give them back, more or less carefully.

`tests/running.py` runs them. Everything that they call, apart from the pool, is in the unknown module `outside`.
"""

import random

_BLOCKING = """\
from contextlib import suppress

import outside
from psycopg2.pool import ThreadedConnectionPool


def job(pool: ThreadedConnectionPool, first, second):
"""
_ASYNC = """\
import asyncio
from contextlib import suppress

import asyncpg
import outside


async def job(pool: asyncpg.Pool, first, second):
"""
_DEEPEST = 3


def program(seed):
    """The source of a module with one function, `job`. Odd seeds give asyncpg code, even ones psycopg2."""
    return _Writer(random.Random(seed), is_async=seed % 2 == 1).module()


def _under(heading, lines):
    return [heading, *(f"    {line}" for line in lines)]


class _Writer:
    def __init__(self, chance, is_async):
        self.chance = chance
        self.is_async = is_async
        self.sites = 0

    def module(self):
        body = ["conn = None", "spare = None", "done = False"]
        body += self.block(2, False) if self.chance.random() < 0.3 else []
        body += self.lifetime(0, False)
        body += self.block(2, False) if self.chance.random() < 0.3 else []
        return (_ASYNC if self.is_async else _BLOCKING) + "".join(f"    {line}\n" for line in body)

    def site(self):
        """Tells one call of `outside` from another, so that no two tests look related."""
        self.sites += 1
        return self.sites

    def acquire(self):
        return ["conn = await pool.acquire()" if self.is_async else "conn = pool.getconn()"]

    def release(self):
        name = self.chance.choice(["conn"] * 7 + ["spare"])
        call = [f"await pool.release({name})" if self.is_async else f"pool.putconn({name})"]
        return self.chance.choice(
            [call] * 4
            + [_under(f"if {name} is not None:", call), _under(f"if {name}:", call), _under("if not done:", call)]
            + [[*call, f"{name} = None"], [*call, "done = True"]]
        )

    def work(self):
        is_awaited = self.is_async and self.chance.random() < 0.6
        return [f"await outside.wait({self.site()})" if is_awaited else f"outside.work({self.site()})"]

    def test(self):
        simple = ["first", "not first", "second", "done", "not done", "conn is None", "conn is not None"]
        one, other = self.chance.sample([*simple, *[f"outside.ask({self.site()})"] * 3], 2)
        return self.chance.choice([one] * 4 + [f"{one} and {other}", f"{one} or {other}"])

    def leave(self, in_loop):
        exits = ["return", "return 0", "return conn", 'raise RuntimeError("no")'] + ["break", "continue"] * 2 * in_loop
        return [*(self.release() if self.chance.random() < 0.4 else []), self.chance.choice(exits)]

    def handler(self, is_last):
        caught = [f"except outside.Error{self.site()}:"] * 2
        if is_last:
            caught += ["except Exception:", "except Exception:", "except BaseException:", "except:"]
            caught += ["except asyncio.CancelledError:", "except (Exception, asyncio.CancelledError):"] * self.is_async
        return self.chance.choice(caught)

    def lifetime(self, depth, in_loop):
        """An acquire and a release, in one of the arrangements that people write."""
        body = self.block(depth + 1, in_loop)
        shape = self.chance.randrange(7)
        if shape == 0:
            return [*self.acquire(), *body, *self.release()]
        if shape == 1:
            return [*_under("try:", self.acquire() + body), *_under("finally:", self.release())]
        if shape == 2:
            failed = _under(self.handler(True), self.release() + self.chance.choice([["raise"], ["return"], []]))
            return [*self.acquire(), *_under("try:", body), *failed, *self.release()]
        if shape == 3:
            test = self.chance.choice(["first", "not second"])
            guarded = _under("finally:", _under(f"if {test}:", self.release()))
            return [*_under(f"if {test}:", self.acquire()), *_under("try:", body), *guarded]
        if shape == 4 and not in_loop:
            return self.loop(self.lifetime(depth + 1, True), depth)
        gap = self.statement(_DEEPEST, in_loop) if shape == 5 else []
        return [*self.acquire(), *gap, *_under("try:", body), *_under("finally:", self.release())]

    def loop(self, body, depth):
        heading = self.chance.choice(["for _ in outside.items({}):", "while outside.more({}):"]).format(self.site())
        otherwise = _under("else:", self.block(depth + 1, False)) if self.chance.random() < 0.2 else []
        return _under(heading, body) + otherwise

    def attempt(self, depth, in_loop):
        lines = _under("try:", self.block(depth + 1, in_loop))
        handlers = self.chance.randrange(3)
        for index in range(handlers):
            ending = self.chance.choice([[], ["raise"], self.leave(in_loop)])
            lines += _under(self.handler(index == handlers - 1), self.statement(_DEEPEST, in_loop) + ending)
        if handlers and self.chance.random() < 0.3:
            lines += _under("else:", self.block(depth + 2, in_loop))
        if not handlers or self.chance.random() < 0.3:
            lines += _under("finally:", self.statement(_DEEPEST, False))
        return lines

    def block(self, depth, in_loop):
        return [line for _ in range(self.chance.randint(1, 2)) for line in self.statement(depth, in_loop)]

    def statement(self, depth, in_loop):
        simple = ["work"] * 6 + ["release", "flag", "flag", "name", "quiet"]
        nested = ["if", "if", "leave", "leave", "leave", "try", "try", "with", "lifetime"] + ["loop"] * (not in_loop)
        match self.chance.choice(simple + nested * (depth < _DEEPEST)):
            case "work":
                return self.work()
            case "release":
                return self.release()
            case "flag":
                return [f"done = {self.chance.choice(['True', 'False', 'conn is None', 'not done'])}"]
            case "name":
                return [
                    self.chance.choice(["spare = conn", "spare = conn", "conn, spare = spare, conn", "conn = None"])
                ]
            case "quiet":
                return ['print("working")']
            case "if":
                otherwise = _under("else:", self.block(depth + 1, in_loop)) if self.chance.random() < 0.4 else []
                return _under(f"if {self.test()}:", self.block(depth + 1, in_loop)) + otherwise
            case "leave":
                return _under(f"if {self.test()}:", self.leave(in_loop))
            case "try":
                return self.attempt(depth, in_loop)
            case "with":
                managers = ["with outside.guard({}):", "with suppress(Exception):"]
                managers += ["async with outside.guard({}):"] * self.is_async
                return _under(self.chance.choice(managers).format(self.site()), self.block(depth + 1, in_loop))
            case "lifetime":
                return self.lifetime(depth + 1, in_loop)
            case _:
                return self.loop(self.block(depth + 1, True), depth)
