"""The pool's size, with its overflow, times the number of instances is more than the server has to give.

All is well until every instance is busy at once. Then the server refuses connections, to migrations and to
the people who came to help as well.

Shows as "too many connections", or "remaining connection slots are reserved", at peak load or during a
deploy.

Silent when the size cannot be read. With no `max-connections` set and no pooler, it fires only on one SQL
pool of 100 or more. Each pool is judged alone, since pools may go to different servers.
"""

from collections.abc import Iterator

from leaklint.analysis.subject import Subject
from leaklint.rules.rule import Report, Rule

BAD = """\
import os

from sqlalchemy import create_engine

engine = create_engine(os.environ["DATABASE_URL"], pool_pre_ping=True, pool_size=20)
"""

GOOD = """\
import os

from sqlalchemy import create_engine

engine = create_engine(os.environ["DATABASE_URL"], pool_pre_ping=True, pool_size=15, max_overflow=5)
"""


_A_WHOLE_SERVER = 100


def check(subject: Subject) -> Iterator[Report]:
    environment = subject.environment
    limit, instances = environment.limit, environment.instances
    for pool in (pool for pool in subject.server_pools if pool.type.is_sql):
        sizes = pool.sizes if not pool.is_unlimited else None
        spelled = " + ".join(map(str, sizes or ()))
        if limit is None:
            if sizes and sum(sizes) >= _A_WHOLE_SERVER:
                problem = f"this pool alone may open {spelled} connections, all that a default server allows"
                yield Report(pool.site, problem, "make it smaller, or set `max-connections`")
        elif pool.is_unlimited and pool.type.size:
            yield Report(
                pool.site, f"this pool has no limit, and the budget is {limit}", f"allow it {environment.share}"
            )
        elif sizes and (total := environment.demand(sum(sizes))) > limit:
            problem = f"{spelled} connections in each of {instances} instances is {total}, over the budget of {limit}"
            yield Report(pool.site, problem, f"allow this pool {environment.share} in all")


RULE = Rule(
    code="LK404",
    name="pool-over-budget",
    level="warning",
    explanation=__doc__,
    bad=BAD,
    good=GOOD,
    settings="max-connections = 100\ninstances = 4\n",
    check=check,
)
