"""One query runs for each row of an earlier query.

Each costs a round trip, and the connection is held for all of them.

Shows as one short statement with a very high count in `pg_stat_statements`.

Silent for loops over anything but a query's rows.
"""

from collections.abc import Iterator

from leaklint.analysis.sql.rows import query_behind
from leaklint.analysis.subject import Subject
from leaklint.ir import nodes as ir
from leaklint.rules.phrases import line_of
from leaklint.rules.rule import Report, Rule

BAD = """\
import asyncpg

async def sizes(conn: asyncpg.Connection):
    teams = await conn.fetch("SELECT id FROM teams")
    return [await conn.fetchval("SELECT count(*) FROM players WHERE team = $1", t["id"]) for t in teams]
"""

GOOD = """\
import asyncpg

async def sizes(conn: asyncpg.Connection):
    return await conn.fetch("SELECT team, count(*) FROM players GROUP BY team")
"""


def check(subject: Subject) -> Iterator[Report]:
    for call, _ in subject.calls_that("query"):
        loops = (node for node in ir.enclosing(call) if isinstance(node, ir.Loop | ir.Comprehension))
        if outer := next(filter(None, (query_behind(subject.resolver, loop, subject.frame) for loop in loops)), None):
            problem = f"this query runs once for each row of the one on {line_of(outer, call.site)}"
            places = [(outer, "gives the rows"), (call.site, "runs for each")]
            yield Report(call.site, problem, "use a join, or one query for all the keys", places)


RULE = Rule(
    code="LK205",
    name="query-in-loop",
    level="warning",
    is_default=False,
    explanation=__doc__,
    bad=BAD,
    good=GOOD,
    check=check,
)
