"""`with` on this connection only ends a transaction, and nothing releases it.

It looks like a `with` on a file, but in sqlite3, psycopg2 and pyodbc, and on a checkout from `getconn()`,
the block commits and leaves the connection open.

Shows as open handles or server connections that pile up, or as an exhausted pool.

Silent if any path releases the connection, and for drivers whose `with` does close it.

Fixed with `closing(...)`, or `try` and `finally`, around the block. That is safe: the block still commits, and
there is no fix if the connection or a cursor is used after it.
"""

from collections.abc import Iterator

from leaklint.analysis.subject import Subject
from leaklint.rules.phrases import leak_report
from leaklint.rules.rule import Report, Rule

BAD = """\
import sqlite3

def add_tag(path, name):
    with sqlite3.connect(path) as conn:
        conn.execute("INSERT INTO tags VALUES (?)", (name,))
"""

GOOD = """\
import sqlite3
from contextlib import closing

def add_tag(path, name):
    with closing(sqlite3.connect(path)) as conn, conn:
        conn.execute("INSERT INTO tags VALUES (?)", (name,))
"""


def check(subject: Subject) -> Iterator[Report]:
    for leak in subject.flow.leaks:
        if not leak.is_ever_settled and (block := leak.handle.ended_by_with):
            problem = "is never <released>: `with` only ends its transaction"
            yield leak_report(subject, leak, problem, [(block, "commits, and leaves it open")])


RULE = Rule(
    code="LK103", name="with-does-not-close", level="error", explanation=__doc__, bad=BAD, good=GOOD, check=check
)
