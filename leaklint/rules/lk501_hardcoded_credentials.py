"""A literal password for a host that is not local reaches a driver.

Everyone who can read the repository, or its history, can log in. No output of leaklint shows the password.

Shows as nothing at all, until there are logins from addresses that nobody knows.

Silent for `localhost`, loopback addresses, host names with no dot, and a host that cannot be read.
"""

from collections.abc import Iterator

from leaklint.analysis.pools.credentials import exposed_host
from leaklint.analysis.subject import Subject
from leaklint.rules.rule import Report, Rule

BAD = """\
import psycopg

def connect():
    return psycopg.connect(host="db.example.com", user="shop", password="example-secret")
"""

GOOD = """\
import os

import psycopg

def connect():
    return psycopg.connect(host="db.example.com", user="shop", password=os.environ["DB_PASSWORD"])
"""


def check(subject: Subject) -> Iterator[Report]:
    for built in subject.constructions:
        if exposed_host(built):
            yield Report(
                built.site,
                "a password for a remote server is in the source",
                "read it from the environment, and change it",
            )


RULE = Rule(
    code="LK501",
    name="hardcoded-credentials",
    level="error",
    security_severity=8.0,
    explanation=__doc__,
    bad=BAD,
    good=GOOD,
    check=check,
)
