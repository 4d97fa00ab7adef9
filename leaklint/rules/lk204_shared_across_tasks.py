"""Concurrent tasks use one connection or session, and its driver cannot serve them.

A connection runs one statement at a time. The second task fails, hangs, or reads the first one's rows.

Shows as "another operation is in progress", or as state errors from a session, more often under load.

Silent for drivers that queue the statements, under a lock, and when each task takes its own connection.
"""

from collections.abc import Iterator

from leaklint.analysis.flow.events import Sharing
from leaklint.analysis.subject import Subject
from leaklint.rules.rule import Report, Rule

BAD = """\
import asyncio

import asyncpg

async def bounds(conn: asyncpg.Connection):
    return await asyncio.gather(conn.fetchval("SELECT min(n) FROM t"), conn.fetchval("SELECT max(n) FROM t"))
"""

GOOD = """\
import asyncpg

async def bounds(conn: asyncpg.Connection):
    return await conn.fetchval("SELECT min(n) FROM t"), await conn.fetchval("SELECT max(n) FROM t")
"""


def check(subject: Subject) -> Iterator[Report]:
    for event in subject.flow.events(Sharing):
        if event.type.shared_repair:
            problem = f"{subject.flow.name_of(event.ref)} is used by more than one task at once"
            yield Report(event.site, problem, event.type.shared_repair)


RULE = Rule(
    code="LK204", name="shared-across-tasks", level="error", explanation=__doc__, bad=BAD, good=GOOD, check=check
)
