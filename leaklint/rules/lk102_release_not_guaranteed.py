"""Some path skips the release: a return, an exception, a cancellation or a rebinding.

The code passes its tests, and loses one connection each time a query fails or a client disconnects. `except
Exception` does not catch the cancellation of an `await`, or the closing of a generator.

Shows as a pool that drains slowly, or all at once after an incident, and recovers only with a restart.

Silent when every feasible path releases the connection or hands it on, and on a path that ends the process.
Logging, clock reads and plain assignments are taken not to raise.

Fixed with the driver's `with` block, or `try` and `finally`; if the connection is handed on, with a release
when an error comes first. That is safe, since only the paths that leaked change. Closing a session that was
only committed is unsafe, since it detaches its objects.
"""

from collections.abc import Iterator

from leaklint.analysis.subject import Subject
from leaklint.rules.phrases import leak_report, line_of, way_out
from leaklint.rules.rule import Report, Rule

BAD = """\
import asyncpg

async def rename(pool: asyncpg.Pool, name):
    conn = await pool.acquire(timeout=5)
    await conn.execute("UPDATE teams SET name = $1", name)
    await pool.release(conn)
"""

GOOD = """\
import asyncpg

async def rename(pool: asyncpg.Pool, name):
    async with pool.acquire(timeout=5) as conn:
        await conn.execute("UPDATE teams SET name = $1", name)
"""


def check(subject: Subject) -> Iterator[Report]:
    for leak in subject.flow.leaks:
        if leak.is_ever_settled:
            clause, places = way_out(leak.exit, leak.site)
            if leak.release and leak.release not in (site for site, _ in places):
                clause += f", which skips {line_of(leak.release, leak.site)}"
                places.append((leak.release, "skipped"))
            yield leak_report(subject, leak, f"is not <released> {clause}", places)


RULE = Rule(
    code="LK102", name="release-not-guaranteed", level="error", explanation=__doc__, bad=BAD, good=GOOD, check=check
)
