"""Every instance of a server migrates the database as it starts.

Instances that start together race for the same locks, and a slow migration fails their health checks.

Shows as deadlocks or duplicate-object errors during a deploy.

Silent in a script or command that starts no server.
"""

from collections.abc import Iterator

from leaklint.analysis.pools.services import runs_as_server_starts
from leaklint.analysis.subject import Subject
from leaklint.rules.rule import Report, Rule

BAD = """\
from alembic import command
from alembic.config import Config
from fastapi import FastAPI

command.upgrade(Config("alembic.ini"), "head")
app = FastAPI()
"""

GOOD = """\
from alembic import command
from alembic.config import Config

if __name__ == "__main__":
    command.upgrade(Config("alembic.ini"), "head")
"""


def check(subject: Subject) -> Iterator[Report]:
    for call, _ in subject.calls_that("migrate"):
        if runs_as_server_starts(subject.resolver, subject.function):
            yield Report(call.site, "every instance migrates as it starts", "migrate once, in a step of the deploy")


RULE = Rule(
    code="LK504",
    name="migration-at-startup",
    level="warning",
    is_default=False,
    explanation=__doc__,
    bad=BAD,
    good=GOOD,
    check=check,
)
