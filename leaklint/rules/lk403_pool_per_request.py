"""A pool is built for each request or call, and not kept.

Nothing is reused, so each request pays for a new connection, and nothing limits how many are open. A pool
that is dropped without being closed keeps its connections until a garbage collection.

Shows as a connection count that follows the traffic, up to "too many connections".

Silent once the pool is kept in a global, an attribute, a stored closure or a cache.
"""

from collections.abc import Iterator

from leaklint.analysis.pools.constructions import built_by
from leaklint.analysis.pools.lifetimes import Lifetime
from leaklint.analysis.subject import Subject
from leaklint.analysis.values.frameworks import serves_requests
from leaklint.rules.rule import Report, Rule

BAD = """\
import os

from flask import Flask
from sqlalchemy import create_engine, text

app = Flask(__name__)

@app.get("/count")
def count():
    engine = create_engine(os.environ["DATABASE_URL"], pool_pre_ping=True)
    with engine.connect() as conn:
        return str(conn.scalar(text("SELECT count(*) FROM orders")))
"""

GOOD = """\
import os

from flask import Flask
from sqlalchemy import create_engine, text

app = Flask(__name__)
engine = create_engine(os.environ["DATABASE_URL"], pool_pre_ping=True)

@app.get("/count")
def count():
    with engine.connect() as conn:
        return str(conn.scalar(text("SELECT count(*) FROM orders")))
"""


_PROBLEMS = {
    Lifetime.PER_REQUEST: "a new pool is built for every request",
    Lifetime.PER_CALL: "a new pool is built every time this runs, and is neither kept nor closed",
}


def check(subject: Subject) -> Iterator[Report]:
    for pool in subject.server_pools:
        if pool.lifetime in _PROBLEMS:
            yield Report(pool.site, _PROBLEMS[pool.lifetime], "build it once, at start-up, and share it")
    for call, method in subject.calls_that("close-pool"):
        shared = method.receiver if method.receiver and method.receiver.type.reconnects else None
        if shared and (built := built_by(subject.resolver, shared)) and built.lifetime is Lifetime.LONG:
            if serves_requests(subject.resolver, subject.function):
                yield Report(call.site, "the shared pool is closed after every request", "leave it connected")


RULE = Rule(code="LK403", name="pool-per-request", level="error", explanation=__doc__, bad=BAD, good=GOOD, check=check)
