"""The pool keeps idle connections at least as long as the pooler's `client_idle_timeout`.

The pooler closes them first, and the application finds out when it next uses one.

Shows as "client_idle_timeout" in PgBouncer's log, and as connection errors after quiet spells.

Silent with no `pgbouncer.ini`, for `server_idle_timeout`, which the application never sees, and for a pool
that checks each connection before it hands it out.
"""

from collections.abc import Iterator

from leaklint.analysis.subject import Subject
from leaklint.rules.rule import Report, Rule

BAD = """\
import asyncpg

async def open_pool(dsn):
    return await asyncpg.create_pool(dsn)
"""

GOOD = """\
import asyncpg

async def open_pool(dsn):
    return await asyncpg.create_pool(dsn, max_inactive_connection_lifetime=30)
"""


def check(subject: Subject) -> Iterator[Report]:
    limit = subject.environment.pooler.client_idle_timeout if subject.environment.pooler else 0
    for pool in subject.server_pools if limit else ():
        idle = pool.idle_seconds
        if idle is not None and idle >= limit and pool.type.idle_timeout and not pool.checks_connections:
            problem = f"this pool keeps idle connections longer than the pooler's `client_idle_timeout` of {limit:g} s"
            yield Report(pool.site, problem, f"set `{pool.type.idle_timeout.name}` below that")


RULE = Rule(
    code="LK407",
    name="idle-timeout-mismatch",
    level="warning",
    explanation=__doc__,
    bad=BAD,
    good=GOOD,
    check=check,
    other_files={"pgbouncer.ini": "[pgbouncer]\nclient_idle_timeout = 60\n"},
)
