"""A second connection is taken from a pool while one from the same pool is held.

When as many callers as the pool has slots each hold one connection, all of them wait for a second, and none
can finish.

Shows as a service that is fine until a burst, then stalls until every acquire times out at once.

Silent for different pools, for a pool with no limit, and for a session that has not queried yet.

Fixed by hand, since sharing a connection also shares its transaction. `--format full` shows an example for the
driver.
"""

from collections.abc import Iterator

from leaklint.analysis.subject import Subject
from leaklint.rules.phrases import hold_report, is_held
from leaklint.rules.rule import Report, Rule

BAD = """\
import asyncpg

async def order(pool: asyncpg.Pool):
    async with pool.acquire(timeout=5) as conn:
        price = await pool.fetchval("SELECT price FROM loaf")
        await conn.execute("INSERT INTO sales VALUES ($1)", price)
"""

GOOD = """\
import asyncpg

async def order(pool: asyncpg.Pool):
    async with pool.acquire(timeout=5) as conn:
        price = await conn.fetchval("SELECT price FROM loaf")
        await conn.execute("INSERT INTO sales VALUES ($1)", price)
"""


def check(subject: Subject) -> Iterator[Report]:
    for hold in subject.holds("acquire"):
        harm = "fail" if hold.known.pool.type.when_full == "fails" else "stall"
        problem = f"{is_held(hold)} while a second is taken from the same pool, which will {harm} under load"
        repair = hold.known.type.nested_repair or "pass the first one down, or let go of it first"
        sequel = f"    {'await ' * hold.known.type.awaited}look_up_more(conn, row)  # It takes none of its own."
        yield hold_report(hold, problem, "takes a second connection", repair, sequel)


RULE = Rule(code="LK203", name="nested-acquire", level="warning", explanation=__doc__, bad=BAD, good=GOOD, check=check)
