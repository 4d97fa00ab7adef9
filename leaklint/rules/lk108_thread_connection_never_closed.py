"""A thread gets a connection of its own, and nothing closes it.

A scoped session belongs to the thread that uses it until it is removed. Django closes the connections of a
request's thread only, not of threads that the project starts.

Shows as one `idle in transaction` connection for each thread, and as a pool that runs dry after a handful
of requests.

Silent in scripts, for sessions that an extension removes, and once anything outside the tests removes or
closes it.
"""

from collections.abc import Iterator

from leaklint.analysis.flow.events import Spawn
from leaklint.analysis.pools.services import is_ever_closed
from leaklint.analysis.subject import Subject
from leaklint.analysis.threads import is_left_holding_by_a_handler
from leaklint.rules.rule import Report, Rule

BAD = """\
from flask import Flask
from sqlalchemy import create_engine, text
from sqlalchemy.orm import scoped_session, sessionmaker

app = Flask(__name__)
db = scoped_session(sessionmaker(create_engine("postgresql:///shop", pool_pre_ping=True)))

@app.get("/count")
def count():
    return str(db.scalar(text("SELECT count(*) FROM orders")))
"""

GOOD = """\
from flask import Flask
from sqlalchemy import create_engine, text
from sqlalchemy.orm import scoped_session, sessionmaker

app = Flask(__name__)
db = scoped_session(sessionmaker(create_engine("postgresql:///shop", pool_pre_ping=True)))

@app.get("/count")
def count():
    return str(db.scalar(text("SELECT count(*) FROM orders")))

@app.teardown_appcontext
def remove_session(error):
    db.remove()
"""


def check(subject: Subject) -> Iterator[Report]:
    for built in subject.constructions:
        if (
            built.type.cleanup_repair
            and is_left_holding_by_a_handler(subject.analysis, built)
            and not is_ever_closed(built, "release")
        ):
            problem = "a handler leaves this session holding a connection, and nothing removes it"
            yield Report(built.site, problem, built.type.cleanup_repair)
    for spawn in subject.flow.events(Spawn):
        for known in spawn.takes if spawn.kind == "thread" else ():
            if known.type.scope == "project" and known.type.cleanup_repair and known.identity not in spawn.closes:
                yield Report(
                    spawn.site, "this thread opens a connection that nothing closes", known.type.cleanup_repair
                )


RULE = Rule(
    code="LK108",
    name="thread-connection-never-closed",
    level="warning",
    explanation=__doc__,
    bad=BAD,
    good=GOOD,
    check=check,
)
