"""An AWS Lambda module sets a pool size above 5, or opens that many up front.

Each concurrent invocation has an environment of its own, and so a pool of its own, though it serves one
request at a time.

Shows as a connection count many times the concurrency, up to "too many connections" during a burst.

Silent for a default size that opens lazily, and when a pooler is configured.
"""

from collections.abc import Iterator

from leaklint.analysis.pools.services import is_serverless
from leaklint.analysis.subject import Subject
from leaklint.rules.rule import Report, Rule

BAD = """\
import os

from psycopg_pool import ConnectionPool

pool = ConnectionPool(os.environ["DATABASE_URL"], check=ConnectionPool.check_connection, max_size=20)

def lambda_handler(event, context):
    with pool.connection() as conn:
        conn.execute("SELECT 1")
"""

GOOD = """\
import os

from psycopg_pool import ConnectionPool

pool = ConnectionPool(os.environ["DATABASE_URL"], check=ConnectionPool.check_connection, min_size=1, max_size=2)

def lambda_handler(event, context):
    with pool.connection() as conn:
        conn.execute("SELECT 1")
"""


_ENOUGH = 5


def check(subject: Subject) -> Iterator[Report]:
    for pool in subject.server_pools if subject.environment.pooler is None else ():
        stated = pool.stated(pool.type.size[0]) if pool.type.size else None
        size = max(stated or 0, pool.setting(pool.type.opens) or 0)
        if size > _ENOUGH and is_serverless(subject.resolver, pool.site.part.module):
            problem = f"every concurrent invocation gets its own pool of {size:g} connections"
            yield Report(pool.site, problem, "set it to 1 or 2, or use a pooler")


RULE = Rule(
    code="LK409", name="serverless-pool-size", level="warning", explanation=__doc__, bad=BAD, good=GOOD, check=check
)
