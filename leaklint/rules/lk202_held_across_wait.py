"""A pooled connection or an open transaction is held during a sleep, a queue or socket read, or a
subprocess.

Each waiter keeps a slot, and any locks it has taken, while it does nothing.

Shows as long-lived `idle` or `idle in transaction` rows, one for each poller or open socket.

Silent for a wait known to be under a second, and for a direct connection outside a transaction, such as a
listener's.
"""

from collections.abc import Iterator

from leaklint.analysis.subject import Subject
from leaklint.rules.phrases import hold_report, is_held
from leaklint.rules.rule import Report, Rule

BAD = """\
import time

from psycopg_pool import ConnectionPool

def wait_until_done(pool: ConnectionPool):
    with pool.connection() as conn:
        while not conn.execute("SELECT done FROM job").fetchone()[0]:
            time.sleep(5)
"""

GOOD = """\
import time

from psycopg_pool import ConnectionPool

def wait_until_done(pool: ConnectionPool):
    while True:
        with pool.connection() as conn:
            if conn.execute("SELECT done FROM job").fetchone()[0]:
                return
        time.sleep(5)
"""


def check(subject: Subject) -> Iterator[Report]:
    for hold in subject.holds("wait"):
        problem = f"{is_held(hold)} while `{hold.pause.what}` waits"
        yield hold_report(hold, problem, "waits here", hold.known.type.holding_repair or "release it before the wait")


RULE = Rule(
    code="LK202", name="held-across-wait", level="warning", explanation=__doc__, bad=BAD, good=GOOD, check=check
)
