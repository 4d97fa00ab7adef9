"""A service has a shutdown path, or needs one, and never closes the pool.

Running queries are cut off, and a process that stops and starts the service again keeps the old
connections.

Shows as "unexpected EOF on client connection" in the server's log at each deploy.

Silent in scripts and serverless functions, and once anything outside the tests closes the pool.
"""

from collections.abc import Iterator

from leaklint.analysis.pools import services
from leaklint.analysis.pools.lifetimes import Lifetime
from leaklint.analysis.subject import Subject
from leaklint.rules.rule import Report, Rule

BAD = """\
from sqlalchemy import create_engine

class Service:
    def __init__(self, url):
        self.engine = create_engine(url, pool_pre_ping=True)

    def stop(self):
        print("stopped")
"""

GOOD = """\
from sqlalchemy import create_engine

class Service:
    def __init__(self, url):
        self.engine = create_engine(url, pool_pre_ping=True)

    def stop(self):
        self.engine.dispose()
"""


def check(subject: Subject) -> Iterator[Report]:
    for pool in subject.server_pools:
        if (
            pool.type.needs_closing
            and pool.lifetime is Lifetime.LONG
            and not services.is_ever_closed(pool, "close-pool")
            and not services.is_serverless(subject.resolver, pool.site.part.module)
            and services.has_shutdown_or_serves(subject.resolver)
        ):
            yield Report(pool.site, "this pool is never closed", "close it when the service shuts down")


RULE = Rule(
    code="LK406",
    name="pool-never-closed",
    level="warning",
    is_default=False,
    explanation=__doc__,
    bad=BAD,
    good=GOOD,
    check=check,
)
