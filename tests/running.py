"""Really runs every path of a generated function against a counting pool, with a fault at each call and await."""

import builtins
import sys
from asyncio import CancelledError
from dataclasses import dataclass, field
from types import SimpleNamespace

_MOST_PASSES = 3
_MOST_RUNS = 3000


class TooManyPaths(Exception):
    pass


class Fault(Exception):
    pass


@dataclass
class Run:
    """One path. A connection is known by the line that acquired it."""

    leaked: set = field(default_factory=set)
    settled: set = field(default_factory=set)
    """Released, or returned to the caller."""
    calls: list = field(default_factory=list)
    """The sites of `outside` that were called, in order."""
    raised: type | None = None
    returned: str = ""
    stray_releases: int = 0
    """How often the function gave back something that the pool had not lent."""


class _Choices:
    """Replays the choices given, then takes the first option of each new one."""

    def __init__(self, given):
        self.given = given
        self.made = []

    def among(self, *options):
        index = self.given[len(self.made)] if len(self.made) < len(self.given) else 0
        self.made.append((index, len(options)))
        return options[index]

    def may_raise(self, *errors):
        if error := self.among(None, *errors):
            raise error

    def following(self):
        """The choices that lead down the next path, depth first. None after the last."""
        made = list(self.made)
        while made and made[-1][0] == made[-1][1] - 1:
            made.pop()
        return [index for index, _ in made[:-1]] + [made[-1][0] + 1] if made else None


class _Connection:
    def __init__(self, line):
        self.line = line


class _Pool:
    """Has the methods of psycopg2's pool and of asyncpg's. Giving back what it has not lent does nothing."""

    def __init__(self, choices, run):
        self.choices, self.run, self.lent = choices, run, set()

    def lend(self, line, *errors):
        self.choices.may_raise(*errors)
        self.lent.add(conn := _Connection(line))
        return conn

    def getconn(self):
        return self.lend(sys._getframe(1).f_lineno, Fault)

    def putconn(self, conn):
        if conn in self.lent:
            self.lent.remove(conn)
            self.run.settled.add(conn.line)
        else:
            self.run.stray_releases += 1

    def acquire(self, timeout=None):
        return _Acquiring(self, sys._getframe(1).f_lineno)

    async def release(self, conn):
        self.putconn(conn)


class _Acquiring:
    def __init__(self, pool, line):
        self.pool, self.line = pool, line

    def __await__(self):
        return self.__aenter__().__await__()

    async def __aenter__(self):
        self.conn = self.pool.lend(self.line, Fault, CancelledError)
        return self.conn

    async def __aexit__(self, *error):
        self.pool.putconn(self.conn)


class _Outside:
    def __init__(self, choices, run):
        self.choices, self.run, self.passes = choices, run, {}

    def __getattr__(self, name):
        """`outside.Error7` in a handler: a class that the fault may or may not belong to."""
        return self.choices.among(Exception, ())

    def work(self, site):
        self.run.calls.append(site)
        self.choices.may_raise(Fault)

    async def wait(self, site):
        self.run.calls.append(site)
        self.choices.may_raise(Fault, CancelledError)

    def ask(self, site):
        self.work(site)
        return self.choices.among(False, True)

    def more(self, site):
        self.work(site)
        self.passes[site] = self.passes.get(site, 0) + 1
        return self.passes[site] <= _MOST_PASSES and self.choices.among(False, True)

    def items(self, site):
        self.work(site)
        return range(self.choices.among(*range(_MOST_PASSES + 1)))

    def guard(self, site):
        self.work(site)
        return _Guard(self.choices)


class _Guard:
    def __init__(self, choices):
        self.choices = choices

    def __enter__(self):
        pass

    def __exit__(self, *error):
        pass

    async def __aenter__(self):
        self.choices.may_raise(Fault, CancelledError)

    async def __aexit__(self, *error):
        self.choices.may_raise(Fault, CancelledError)


def _import(name, *rest):
    is_stubbed = name.partition(".")[0] in ("outside", "asyncpg", "psycopg2")
    return SimpleNamespace(Pool=_Pool, ThreadedConnectionPool=_Pool) if is_stubbed else __import__(name, *rest)


def _finish(result):
    """No await ever suspends, so one step runs a coroutine to its end."""
    if not hasattr(result, "send"):
        return result
    try:
        result.send(None)
    except StopIteration as stop:
        return stop.value
    raise AssertionError("the function suspended")


def runs(source):
    """Every path through the module's `job`. Raises TooManyPaths rather than answer from some of them."""
    module = {"__builtins__": vars(builtins) | {"__import__": _import, "print": lambda text: None}}
    exec(source, module)
    finished, given = [], []
    while given is not None:
        if len(finished) == _MOST_RUNS:
            raise TooManyPaths
        choices, run = _Choices(given), Run()
        pool, module["outside"] = _Pool(choices, run), _Outside(choices, run)
        flags = [name in source.partition("second):")[2] and choices.among(False, True) for name in ("first", "second")]
        try:
            result = _finish(module["job"](pool, *flags))
            run.returned = "a connection" if isinstance(result, _Connection) else repr(result)
            if result in pool.lent:
                pool.putconn(result)
        except (Fault, CancelledError, RuntimeError) as error:
            run.raised = type(error)
        run.leaked = {conn.line for conn in pool.lent}
        finished.append(run)
        given = choices.following()
    return finished


def leaks_shown(source):
    """What the runs show, as sorted (line, code)."""
    paths = runs(source)
    leaked, settled = set().union(*(run.leaked for run in paths)), set().union(*(run.settled for run in paths))
    return sorted((line, "LK102" if line in settled else "LK101") for line in leaked)
