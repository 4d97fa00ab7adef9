"""A forked child uses a pool that has already connected in its parent.

Parent and children then talk over one socket. Queries fail, hang, or get another process's rows.

Shows as protocol and SSL errors that come and go.

Silent when the pool is disposed of before the fork or first thing in the child, when children are spawned,
and with the default start method if the project requires Python 3.14.
"""

from collections.abc import Iterator

from leaklint.analysis.forks import inherited_pools
from leaklint.analysis.subject import Subject
from leaklint.rules.rule import Report, Rule

BAD = """\
import multiprocessing

from sqlalchemy import create_engine, text

engine = create_engine("postgresql:///shop", pool_pre_ping=True)

def count(day):
    with engine.connect() as conn:
        return conn.scalar(text("SELECT count(*) FROM orders WHERE day = :day"), {"day": day})

def report(days):
    first = count(days[0])
    with multiprocessing.Pool(4) as workers:
        return first, workers.map(count, days[1:])
"""

GOOD = """\
import multiprocessing

from sqlalchemy import create_engine, text

engine = create_engine("postgresql:///shop", pool_pre_ping=True)

def count(day):
    with engine.connect() as conn:
        return conn.scalar(text("SELECT count(*) FROM orders WHERE day = :day"), {"day": day})

def start_afresh():
    engine.dispose(close=False)

def report(days):
    first = count(days[0])
    with multiprocessing.Pool(4, initializer=start_afresh) as workers:
        return first, workers.map(count, days[1:])
"""


def check(subject: Subject) -> Iterator[Report]:
    for site, pool in inherited_pools(subject):
        problem = "the child process uses a connection that it inherits from this one"
        yield Report(site, problem, pool.type.fork_repair or "build the pool in the child")


RULE = Rule(code="LK410", name="pool-crosses-fork", level="error", explanation=__doc__, bad=BAD, good=GOOD, check=check)
