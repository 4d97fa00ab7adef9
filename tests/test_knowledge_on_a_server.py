"""What the knowledge files say of a driver is compared with what its installed version does."""

import asyncio
import inspect
import sqlite3
from collections.abc import Callable
from contextlib import AsyncExitStack, closing, suppress
from dataclasses import dataclass
from typing import Any

import asyncpg
import psycopg
import psycopg2.pool
import psycopg_pool
import pytest
import sqlalchemy
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import Session

from leaklint.knowledge.catalog import load_catalog
from tests.drivers import BRIEF, DRY, finished, url
from tests.postgres import end_clients, postgres  # noqa: F401

# ruff: noqa: F811

pytestmark = pytest.mark.filterwarnings("ignore")  # The drivers complain of what is done to them here.
CATALOG = load_catalog("python")


async def execute(conn, sql):
    if isinstance(conn, sqlalchemy.Connection | Session) or hasattr(conn, "run_sync"):
        return await finished(conn.execute(sqlalchemy.text(sql)))
    return await finished(conn.execute(sql) if hasattr(conn, "execute") else conn.cursor().execute(sql))


async def psycopg_pool_of(kind, dsn, **options):
    pool = kind(dsn, min_size=1, open=False, **options)
    await finished(pool.open(wait=True))
    return pool


def patience(pool):
    """A pool that has had its connection back may need time to replace it."""
    return 30 if pool.get_stats().get("returns_bad") else BRIEF


def engine_of(create, driver):
    return lambda dsn: create(url(dsn, driver), pool_size=1, max_overflow=0, pool_timeout=BRIEF)


@dataclass
class Subject:
    """A type of connection, and how to get one. A pool has one slot."""

    take: Callable[[Any], Any]
    build: Callable[[str], Any] = str
    pool_type: str = ""


SUBJECTS = {
    "asyncpg.Checkout": Subject(
        lambda pool: pool.acquire(timeout=5 if pool.get_idle_size() or not pool.get_size() else BRIEF),
        lambda dsn: asyncpg.create_pool(dsn, min_size=1, max_size=1),
        "asyncpg.Pool",
    ),
    "psycopg.Checkout": Subject(
        lambda pool: pool.getconn(patience(pool)),
        lambda dsn: psycopg_pool_of(psycopg_pool.ConnectionPool, dsn),
        "psycopg.Pool",
    ),
    "psycopg.AsyncCheckout": Subject(
        lambda pool: pool.getconn(patience(pool)),
        lambda dsn: psycopg_pool_of(psycopg_pool.AsyncConnectionPool, dsn),
        "psycopg.AsyncPool",
    ),
    "psycopg2.Checkout": Subject(
        lambda pool: pool.getconn(), lambda dsn: psycopg2.pool.ThreadedConnectionPool(1, 1, dsn), "psycopg2.Pool"
    ),
    "sqlalchemy.Connection": Subject(
        lambda engine: engine.connect(), engine_of(sqlalchemy.create_engine, "psycopg2"), "sqlalchemy.Engine"
    ),
    "sqlalchemy.Session": Subject(Session, engine_of(sqlalchemy.create_engine, "psycopg"), "sqlalchemy.Engine"),
    "sqlalchemy.AsyncConnection": Subject(
        lambda engine: engine.connect(), engine_of(create_async_engine, "asyncpg"), "sqlalchemy.AsyncEngine"
    ),
    "sqlalchemy.AsyncSession": Subject(
        AsyncSession, engine_of(create_async_engine, "asyncpg"), "sqlalchemy.AsyncEngine"
    ),
    "asyncpg.Connection": Subject(asyncpg.connect),
    "psycopg.Connection": Subject(psycopg.connect),
    "psycopg.AsyncConnection": Subject(psycopg.AsyncConnection.connect),
    "psycopg2.Connection": Subject(psycopg2.connect),
}


class Trial:
    """A connection that has written a row in a transaction."""

    def __init__(self, name, server):
        self.subject, self.kind, self.server = SUBJECTS[name], CATALOG.types[name], server

    async def __aenter__(self):
        self.server.sql("CREATE TABLE marks (n integer)")
        self.pool = await finished(self.subject.build(self.server.dsn))
        self.conn = await finished(self.subject.take(self.pool))
        return self

    async def __aexit__(self, *_):
        with suppress(Exception):
            await finished(self.conn.close())
        for name in ("terminate", "closeall", "dispose", "close"):
            if hasattr(self.pool, name):
                await finished(getattr(self.pool, name)())
                break

    async def write(self):
        if self.kind.implicit_begin == "never" and self.kind.role != "session":
            await execute(self.conn, "BEGIN")
        await execute(self.conn, "INSERT INTO marks VALUES (1)")

    async def call(self, owner, name):
        """Calls a method, and checks that it needs `await` exactly if the knowledge says so."""
        member = CATALOG.member(CATALOG.types[self.subject.pool_type] if owner == "pool" else self.kind, name)
        result = getattr(self.pool, name)(self.conn) if owner == "pool" else getattr(self.conn, name)()
        assert inspect.isawaitable(result) == (member.runs == "await")
        await finished(result)

    async def is_released(self):
        if not self.subject.pool_type:
            return bool(self.conn.is_closed() if hasattr(self.conn, "is_closed") else self.conn.closed)
        try:
            other = await finished(self.subject.take(self.pool))
            await execute(other, "SELECT 1")
        except DRY:
            return False
        await finished(other.close())
        return True

    @property
    def is_committed(self):
        return self.server.sql("SELECT count(*) FROM marks") == ["1"]


def endings():
    """Each method that is said to release, or said not to though its name suggests it."""
    for name, subject in SUBJECTS.items():
        kind = CATALOG.types[name]
        for method, member in kind.members.items():
            is_absent = method == "aclose" and not kind.awaited  # The blocking class shares its entry.
            if (member.does == "release" or method == "close") and not is_absent:
                yield name, "connection", method, member.does == "release"
        for method, member in CATALOG.types[subject.pool_type].members.items() if subject.pool_type else ():
            if member.does == "release":
                yield name, "pool", method, True


@pytest.mark.parametrize(("name", "owner", "method", "releases"), list(endings()))
def test_what_releases_and_rolls_back(name, owner, method, releases, postgres):
    async def trial():
        async with Trial(name, postgres) as held:
            await held.write()
            await held.call(owner, method)
            assert await held.is_released() == releases
            if releases and held.kind.release_rolls_back:
                assert postgres.sql("LOCK TABLE marks; SELECT count(*) FROM marks") == ["0"]

    asyncio.run(trial())


@pytest.mark.parametrize("name", SUBJECTS)
def test_whether_a_second_release_raises(name, postgres):
    owner, method = min(
        ((o, m) for n, o, m, releases in endings() if n == name and releases), key=lambda e: e[0] != "pool"
    )

    async def trial():
        async with Trial(name, postgres) as held:
            await held.call(owner, method)
            with suppress(psycopg2.pool.PoolError, ValueError):
                await held.call(owner, method)
                return False
            return True

    assert asyncio.run(trial()) == CATALOG.types[name].minds_second_release


@pytest.mark.parametrize("name", [name for name in SUBJECTS if "with" in CATALOG.types[name].members])
def test_what_leaving_a_block_does(name, postgres):
    kind = CATALOG.types[name]

    async def trial():
        async with Trial(name, postgres) as held:
            if name == "sqlalchemy.AsyncConnection":  # It is entered in place of being awaited.
                await held.conn.close()
                held.conn = held.pool.connect()
            async with AsyncExitStack() as stack:
                await finished((stack.enter_async_context if kind.awaited else stack.enter_context)(held.conn))
                await held.write()
            return await held.is_released(), held.is_committed

    is_released, is_committed = asyncio.run(trial())

    assert is_released == (kind.members["with"].exit == "release")
    assert is_committed != kind.plain_block


@pytest.mark.parametrize("name", [name for name in SUBJECTS if CATALOG.types[name].role == "connection"])
def test_whether_a_statement_begins_a_transaction(name, postgres):
    async def trial():
        async with Trial(name, postgres) as held:
            await execute(held.conn, "SELECT 1")
            return postgres.sql("SELECT count(*) FROM pg_stat_activity WHERE state = 'idle in transaction'")

    assert asyncio.run(trial()) == ["1" if CATALOG.types[name].implicit_begin == "always" else "0"]


@pytest.mark.parametrize("name", ["sqlalchemy.Session", "sqlalchemy.AsyncSession"])
@pytest.mark.parametrize("ending", ["commit", "rollback"])
def test_a_session_holds_a_connection_only_inside_a_transaction(name, ending, postgres):
    async def trial():
        async with Trial(name, postgres) as held:
            free = [await held.is_released()]
            await held.write()
            free.append(await held.is_released())
            await held.call("connection", ending)
            return [*free, await held.is_released()]

    assert CATALOG.types[name].role == "session"
    assert asyncio.run(trial()) == [True, False, True]


def defaults(name):
    kind = CATALOG.types[name]
    return sum(size.default for size in kind.size), kind.opens and kind.opens.default, kind.idle_timeout.default


def clients(server):
    return int(server.sql("SELECT count(*) - 1 FROM pg_stat_activity WHERE backend_type = 'client backend'")[0])


def test_asyncpg_defaults(postgres):
    idle = inspect.signature(asyncpg.create_pool).parameters["max_inactive_connection_lifetime"].default

    async def trial():
        pool = await asyncpg.create_pool(postgres.dsn, timeout=5, command_timeout=BRIEF / 4)
        found = pool.get_max_size(), clients(postgres), idle
        _held = [await pool.acquire() for _ in range(pool.get_max_size())]
        done, (waiting,) = await asyncio.wait([asyncio.ensure_future(pool.acquire())], timeout=BRIEF)
        waiting.cancel()
        pool.terminate()
        return found, not done

    assert asyncio.run(trial()) == (defaults("asyncpg.Pool"), bool(CATALOG.types["asyncpg.Pool"].wait_repair))


def test_asyncpg_replaces_a_dropped_connection_unasked(postgres):
    async def trial():
        async with asyncpg.create_pool(postgres.dsn, min_size=1, max_size=1) as pool:
            await asyncio.to_thread(end_clients, postgres)
            return await pool.fetchval("SELECT 1")

    assert "dead-connections" not in CATALOG.types["asyncpg.Pool"].checks
    assert asyncio.run(trial()) == 1


def test_psycopg_defaults(postgres):
    with psycopg_pool.ConnectionPool(postgres.dsn, open=True) as pool:
        pool.wait()

        assert (pool.max_size, clients(postgres), pool.max_idle) == defaults("psycopg.Pool")
        assert pool.timeout < float("inf") and not CATALOG.types["psycopg.Pool"].wait_repair


def test_sqlalchemy_defaults(postgres):
    engine = sqlalchemy.create_engine(url(postgres.dsn, "psycopg2"), pool_timeout=BRIEF)
    opened, held = clients(postgres), []
    with pytest.raises(sqlalchemy.exc.TimeoutError):
        while True:
            held.append(engine.connect())

    assert (len(held), opened or None, engine.pool._recycle) == defaults("sqlalchemy.Engine")
    assert sqlalchemy.create_engine(engine.url).pool.timeout() == 30


def test_psycopg2_fails_at_once_when_full(postgres):
    pool = psycopg2.pool.ThreadedConnectionPool(1, 1, postgres.dsn)
    pool.getconn()

    assert CATALOG.types["psycopg2.Pool"].when_full == "fails"
    with pytest.raises(psycopg2.pool.PoolError):
        pool.getconn()
    pool.closeall()


def test_sqlite_blocks_and_transactions(tmp_path):
    kind = CATALOG.types["sqlite.Connection"]
    with closing(sqlite3.connect(tmp_path / "a.db")) as db:
        db.execute("CREATE TABLE marks (n integer)")
        with db:
            db.execute("SELECT 1")
            begun = [db.in_transaction]
            db.execute(f"INSERT INTO marks VALUES ({kind.placeholder})", (1,))
            begun.append(db.in_transaction)

        assert (kind.implicit_begin, begun) == ("writes", [False, True])
        assert (kind.members["with"].exit, db.in_transaction) == ("commit", False)
        db.execute("INSERT INTO marks VALUES (2)")
    with closing(sqlite3.connect(tmp_path / "a.db")) as db:
        assert (kind.release_rolls_back, db.execute("SELECT n FROM marks").fetchall()) == (True, [(1,)])
