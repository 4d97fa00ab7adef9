"""A session or connection is handed to work that uses it after it has been closed.

The work is a thread, a task that nobody waits for, a query that has not run yet, or, where the framework
closes dependencies first, a background task or a streamed body. A session reopens and stays out for good;
other connections raise.

Shows as one leaked connection for each such request, or as errors from the background work.

Silent when the work is waited for, closes the session itself, or is given only values that were read from
it.
"""

from collections.abc import Iterator

from leaklint.analysis.flow.events import Handover
from leaklint.analysis.subject import Subject
from leaklint.rules.phrases import acquisition
from leaklint.rules.rule import Report, Rule

BAD = """\
from sqlalchemy import Engine
from sqlalchemy.orm import Session

def everything(engine: Engine, model):
    with Session(engine) as session:
        return session.query(model)
"""

GOOD = """\
from sqlalchemy import Engine
from sqlalchemy.orm import Session

def everything(engine: Engine, model):
    with Session(engine) as session:
        return session.query(model).all()
"""


_WORK = {"task": "a task", "thread": "a thread", "background": "a background task", "stream": "a streamed body"}


def check(subject: Subject) -> Iterator[Report]:
    flow = subject.flow
    after_request = [
        handover
        for handover in flow.unawaited
        if handover.work in ("task", "thread") or subject.closes_early(handover.ref)
    ]
    for handover in (*flow.events(Handover), *after_request):
        name = flow.name_of(handover.ref)
        places = [*acquisition(handover.ref.trail), (handover.site, "handed over here")]
        if handover.work == "query":
            problem = f"this query has not run when {name} is closed, and will reopen it"
            yield Report(handover.site, problem, "run it inside the block", places)
        else:
            problem = f"{name} is handed to {_WORK[handover.work]} that uses it after it is closed"
            yield Report(handover.site, problem, "pass ids, and open a session in that work", places)


RULE = Rule(
    code="LK107", name="outlives-its-scope", level="error", explanation=__doc__, bad=BAD, good=GOOD, check=check
)
