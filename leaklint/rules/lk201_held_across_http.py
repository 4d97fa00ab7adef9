"""A pooled connection or an open transaction is held during a network call.

The connection does nothing for as long as the other service takes. When that service slows down, a few
requests hold every slot, and the rest hang behind them.

Shows as `idle in transaction` rows that last as long as the remote call, and as pool timeouts while the
database is idle.

Silent for a session before its first query or after a commit, and for a direct connection outside a
transaction.

Fixed by hand: only you know what must stay in one transaction. `--format full` shows an example for the driver.
"""

from collections.abc import Iterator

from leaklint.analysis.subject import Subject
from leaklint.rules.phrases import hold_report, is_held
from leaklint.rules.rule import Report, Rule

BAD = """\
import asyncpg
import httpx

async def notify(pool: asyncpg.Pool, http: httpx.AsyncClient):
    async with pool.acquire(timeout=5) as conn:
        url = await conn.fetchval("SELECT url FROM hooks")
        await http.post(url)
"""

GOOD = """\
import asyncpg
import httpx

async def notify(pool: asyncpg.Pool, http: httpx.AsyncClient):
    async with pool.acquire(timeout=5) as conn:
        url = await conn.fetchval("SELECT url FROM hooks")
    await http.post(url)
"""


def check(subject: Subject) -> Iterator[Report]:
    for hold in subject.holds("network"):
        problem = f"{is_held(hold)} during the network call `{hold.pause.what}`"
        repair = hold.known.type.holding_repair or "make the call before acquiring it, or after releasing it"
        yield hold_report(hold, problem, "waits on the network", repair, "call_the_service(row)  # Nothing is held.")


RULE = Rule(
    code="LK201", name="held-across-http", level="warning", explanation=__doc__, bad=BAD, good=GOOD, check=check
)
