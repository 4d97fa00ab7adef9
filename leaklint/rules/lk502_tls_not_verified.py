"""Certificate checks are switched off in what reaches a driver.

Anyone on the network path can pose as the server, and collect the password and the data.

Shows as nothing at all: an intercepted connection works like any other, and `pg_stat_ssl` lists it as encrypted.

Silent for `sslmode=require`, which is stricter than saying nothing, and for TLS settings that no driver is
given.
"""

from collections.abc import Iterator

from leaklint.analysis.subject import Subject
from leaklint.rules.rule import Report, Rule

BAD = """\
import ssl

import asyncpg

async def open_pool(dsn):
    return await asyncpg.create_pool(dsn, ssl=ssl._create_unverified_context())
"""

GOOD = """\
import ssl

import asyncpg

async def open_pool(dsn):
    return await asyncpg.create_pool(dsn, ssl=ssl.create_default_context())
"""


def check(subject: Subject) -> Iterator[Report]:
    for built in subject.constructions:
        if hazard := built.hazard("unverified-tls"):
            yield Report(built.site, "the server's certificate is not verified", hazard.repair)


RULE = Rule(
    code="LK502",
    name="tls-not-verified",
    level="error",
    security_severity=7.4,
    explanation=__doc__,
    bad=BAD,
    good=GOOD,
    check=check,
)
