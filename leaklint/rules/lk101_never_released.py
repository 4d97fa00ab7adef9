"""No path releases the connection or hands it on.

Every call takes one of the pool's slots for good. Once they are gone, each request waits for a connection
while the database sits idle. A direct connection that the interpreter closes by itself is only a warning.

Shows as a pool whose checked-out count only rises, and as `idle` or `idle in transaction` rows in
`pg_stat_activity` that never change.

Silent once the connection is returned, stored, or passed to code that cannot be seen; at module level; for
in-memory SQLite; and where a finalizer returns the checkout at once.

Fixed with the driver's `with` block, or `try` and `finally`. Adding a missing `await` is safe. A release where
there was none is unsafe, since a lazy result may still need the connection.
"""

from collections.abc import Iterator

from leaklint.analysis.subject import Subject
from leaklint.rules.phrases import leak_report
from leaklint.rules.rule import Report, Rule

BAD = """\
import asyncpg

async def count_users(pool: asyncpg.Pool):
    conn = await pool.acquire(timeout=5)
    return await conn.fetchval("SELECT count(*) FROM users")
"""

GOOD = """\
import asyncpg

async def count_users(pool: asyncpg.Pool):
    async with pool.acquire(timeout=5) as conn:
        return await conn.fetchval("SELECT count(*) FROM users")
"""


def check(subject: Subject) -> Iterator[Report]:
    for leak in subject.flow.leaks:
        if not leak.is_ever_settled and not leak.handle.ended_by_with:
            returns = [(leak.exit.site, "still held here")] if leak.exit.site else []
            yield leak_report(subject, leak, "is never <released>", returns)


RULE = Rule(code="LK101", name="never-released", level="error", explanation=__doc__, bad=BAD, good=GOOD, check=check)
