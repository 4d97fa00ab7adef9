"""A path leaves, or begins again, with an explicit transaction still open.

Its locks stay held. Whoever uses the connection next runs inside it, so their writes are lost with it, or
commit its half-done work. `BEGIN` sent through a pool's shortcut leaves the transaction on whichever
connection served it.

Shows as `idle in transaction` in `pg_stat_activity`, and as writes that were committed and are not there.

Silent when a release that rolls back follows, for cancellation alone, and for a helper that only begins.
"""

from collections.abc import Iterator

from leaklint.analysis.flow.events import Rebegin
from leaklint.analysis.sql.sessions import begins_transaction, is_surely_on_pool
from leaklint.analysis.subject import Subject
from leaklint.rules.phrases import line_of, way_out
from leaklint.rules.rule import Report, Rule

BAD = """\
import asyncpg

async def redeem(conn: asyncpg.Connection, code):
    tx = conn.transaction()
    await tx.start()
    await conn.execute("DELETE FROM vouchers WHERE code = $1", code)
    await tx.commit()
"""

GOOD = """\
import asyncpg

async def redeem(conn: asyncpg.Connection, code):
    async with conn.transaction():
        await conn.execute("DELETE FROM vouchers WHERE code = $1", code)
"""


_REPAIR = "use the driver's transaction block, or roll back on that path"


def check(subject: Subject) -> Iterator[Report]:
    for event in subject.flow.events(Rebegin):
        if event.begun.part is subject.function.site.part:
            problem = f"this transaction may still be open when {line_of(event.again, event.begun)} begins another"
            yield Report(event.begun, problem, _REPAIR, [(event.begun, "begun here"), (event.again, "begun again")])
    for left in subject.flow.open_transactions:
        if (begun := left.handle.begun) and begun.part is subject.function.site.part:
            clause, places = way_out(left.exit, begun)
            repair = left.handle.type.rollback_repair or _REPAIR
            yield Report(begun, f"this transaction is left open {clause}", repair, [(begun, "begun here"), *places])
    for statement in subject.statements:
        if is_surely_on_pool(subject.resolver, statement, subject.frame) and begins_transaction(statement):
            problem = "`BEGIN` goes back to the pool with its connection, and the next statement may get another"
            yield Report(statement.call.site, problem, "take one connection for the whole transaction")


RULE = Rule(
    code="LK105", name="transaction-left-open", level="error", explanation=__doc__, bad=BAD, good=GOOD, check=check
)
