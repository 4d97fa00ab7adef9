"""Small sources with known findings, for the tests that are about everything but the analysis."""

LEAK = """\
from psycopg2.pool import SimpleConnectionPool


def count(pool: SimpleConnectionPool):
    conn = pool.getconn()
    conn.commit()
"""
"""LK101, an error, on line 5."""

MIXED = (
    LEAK
    + """

def find(pool: SimpleConnectionPool, name, table):
    conn = pool.getconn()
    conn.cursor().execute(f"SELECT 1 FROM users WHERE name = '{name}'")
    conn.cursor().execute(f"SELECT 1 FROM {table}")
    pool.putconn(conn)
"""
)
"""LK101, LK102, LK301, and LK302, which is off by default."""

SKIPPED_RELEASE = """\
import asyncpg

async def rename(pool: asyncpg.Pool, name):
    conn = await pool.acquire(timeout=5)
    await conn.execute("UPDATE teams SET name = $1", name)
    await pool.release(conn)
"""
"""LK102, at line 4 and column 18."""
