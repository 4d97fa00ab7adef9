"""Nothing in the project bounds a query's time.

One slow or blocked query holds its connection for as long as it likes, and the retries take the rest.

Shows as `active` rows in `pg_stat_activity` that are minutes old.

Silent if the project sets a statement timeout anywhere. It cannot see one that is set on the server, so
this rule must be selected.
"""

from collections.abc import Iterator

from leaklint.analysis.pools.services import sets_statement_timeout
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
    return await asyncpg.create_pool(dsn, command_timeout=30)
"""


def check(subject: Subject) -> Iterator[Report]:
    for pool in subject.server_pools:
        if (hazard := pool.hazard("no-statement-timeout")) and not sets_statement_timeout(subject.resolver):
            yield Report(
                pool.site, "nothing bounds how long a query may hold one of this pool's connections", hazard.repair
            )


RULE = Rule(
    code="LK405",
    name="no-statement-timeout",
    level="warning",
    is_default=False,
    explanation=__doc__,
    bad=BAD,
    good=GOOD,
    check=check,
)
