"""A comment suppresses a rule that ran and found nothing there.

The code was mended or moved, and the comment stayed. It will hide the next real finding on that line.

Shows as a leak that reaches production from a line that was never reported.

Silent for rules that did not run, for other tools' codes, for a prefix or a bare `noqa`, and in a file that was
not fully analysed.
"""

from leaklint.rules.rule import Rule

BAD = """\
import asyncpg

async def count(pool: asyncpg.Pool):
    async with pool.acquire(timeout=5) as conn:  # noqa: LK102
        return await conn.fetchval("SELECT count(*) FROM teams")
"""

GOOD = """\
import asyncpg

async def count(pool: asyncpg.Pool):
    async with pool.acquire(timeout=5) as conn:
        return await conn.fetchval("SELECT count(*) FROM teams")
"""

# It asks nothing of a function: `project/suppressions.py` judges the comments once the other rules have run.
RULE = Rule(
    code="LK002",
    name="unused-suppression",
    level="warning",
    is_default=False,
    explanation=__doc__,
    bad=BAD,
    good=GOOD,
    check=lambda subject: (),
)
