"""What the tests that run real drivers share."""

import asyncio
import inspect

import psycopg2.pool
import psycopg_pool
import sqlalchemy

BRIEF = 0.2
"""How long a test lets a full pool wait."""
DRY = (asyncio.TimeoutError, psycopg_pool.PoolTimeout, psycopg2.pool.PoolError, sqlalchemy.exc.TimeoutError)


async def finished(result):
    """Lets one test drive blocking and asynchronous drivers."""
    return await result if inspect.isawaitable(result) else result


def url(dsn, driver):
    return dsn.replace("postgresql", f"postgresql+{driver}", 1)
