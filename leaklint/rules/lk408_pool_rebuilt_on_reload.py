"""A Next.js project builds a pool or a Prisma client at module level, and does not keep it on `globalThis`.

`next dev` runs a module again after each edit. Every run builds another pool, and the earlier ones keep their
connections.

Shows as "too many clients" after a few minutes of editing, which a restart of the development server cures.

Silent when the module reads it from `globalThis` or `global` and stores it there, in a branch that only
production takes, and in a module that nothing under `app/` or `pages/` imports.
"""

from collections.abc import Iterator

from leaklint.analysis.pools.reloads import is_rebuilt
from leaklint.analysis.subject import Subject
from leaklint.rules.rule import Report, Rule

BAD = """\
import { PrismaClient } from "@prisma/client";

export const db = new PrismaClient();
"""

GOOD = """\
import { PrismaClient } from "@prisma/client";

export const db = (globalThis.db ??= new PrismaClient());
"""


def check(subject: Subject) -> Iterator[Report]:
    folders = subject.environment.reloaded_folders
    for pool in subject.server_pools if folders else ():
        if is_rebuilt(pool, folders):
            problem = "the development server builds another pool each time it reloads this module"
            yield Report(pool.site, problem, "keep it on `globalThis`, as in `globalThis.db ??= ...`")


RULE = Rule(
    code="LK408",
    name="pool-rebuilt-on-reload",
    level="warning",
    explanation=__doc__,
    bad=BAD,
    good=GOOD,
    example_file="app/db.js",
    other_files={"package.json": '{ "dependencies": { "next": "15" } }\n'},
    check=check,
)
