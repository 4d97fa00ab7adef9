"""A generator that provides a connection is started and never finished.

With `next(get_db())`, the generator is dropped and runs its clean-up before the first query. A session then
reopens, and nothing closes it again. Leaving an `async for` over a provider early skips whatever follows
its `yield`, unless that is in a `finally` or a `with`.

Shows as `idle in transaction` connections that last until a garbage collection, or as writes that are
silently rolled back.

Silent when the generator, or what it gave, is closed by hand.

Fixed by running the provider as a context manager. That is unsafe, since the code after its `yield`, which may
commit, now runs when the block ends.
"""

from collections.abc import Iterator

from leaklint.analysis.flow.events import Abandonment
from leaklint.analysis.subject import Subject
from leaklint.ir.remedies import EnterProvider
from leaklint.rules.phrases import acquisition
from leaklint.rules.rule import Report, Rule

BAD = """\
from sqlalchemy import Engine, text
from sqlalchemy.orm import Session

def get_db(engine: Engine):
    with Session(engine) as db:
        yield db

def total(engine):
    db = next(get_db(engine))
    return db.scalar(text("SELECT sum(total) FROM orders"))
"""

GOOD = """\
from contextlib import contextmanager

from sqlalchemy import Engine, text
from sqlalchemy.orm import Session

def get_db(engine: Engine):
    with Session(engine) as db:
        yield db

def total(engine):
    with contextmanager(get_db)(engine) as db:
        return db.scalar(text("SELECT sum(total) FROM orders"))
"""


_HARMS = {
    "never-closed": "nothing closes {} after it is taken from its provider",
    "skips-release": "leaving this loop early skips the provider's release of {}",
    "skips-commit": "leaving this loop early skips the provider's commit, so what {} wrote is lost",
    "used-after": "{} is used after the loop, when its provider has closed it",
}


def check(subject: Subject) -> Iterator[Report]:
    for event in subject.flow.events(Abandonment):
        problem = _HARMS[event.harm].format(subject.flow.name_of(event.ref))
        block = "async with asynccontextmanager" if subject.function.is_async else "with contextmanager"
        repair = f"use `{block}(provider)() as db:`"
        yield Report(event.site, problem, repair, acquisition(event.ref.trail), remedy=EnterProvider())


RULE = Rule(
    code="LK106", name="abandoned-provider", level="error", explanation=__doc__, bad=BAD, good=GOOD, check=check
)
