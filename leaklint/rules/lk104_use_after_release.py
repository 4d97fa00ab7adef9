"""The connection is used, returned or released again after its release.

Some drivers raise. Others run the query on a connection that another request now holds, inside that
request's transaction.

Shows as `InterfaceError` or `PoolError`, or as writes that commit or vanish with somebody else's.

Silent unless it has been released on every path to the use; where the driver does not mind, as with a
session that reopens; and for rows that were already fetched.
"""

from collections.abc import Iterator

from leaklint.analysis.flow.events import Use
from leaklint.analysis.subject import Subject
from leaklint.ir import nodes as ir
from leaklint.ir.source import Site
from leaklint.rules.phrases import line_of
from leaklint.rules.rule import Report, Rule

BAD = """\
import asyncpg

async def totals(pool: asyncpg.Pool):
    async with pool.acquire(timeout=5) as conn:
        users = await conn.fetchval("SELECT count(*) FROM users")
    return users, await conn.fetchval("SELECT count(*) FROM orders")
"""

GOOD = """\
import asyncpg

async def totals(pool: asyncpg.Pool):
    async with pool.acquire(timeout=5) as conn:
        users = await conn.fetchval("SELECT count(*) FROM users")
        return users, await conn.fetchval("SELECT count(*) FROM orders")
"""


_DEEDS = {"use": "used", "return": "returned", "release": "released again"}


def _is_in_handler(subject: Subject, site: Site | None) -> bool:
    """What a handler released, a `finally` releases again each time that the handler runs."""
    calls = (call for call in subject.frame.links.calls if call.site is site and call.context)
    return any(call.context and isinstance(call.context.node, ir.Handler) for call in calls)


def check(subject: Subject) -> Iterator[Report]:
    uses: dict[tuple[Site, object, str], list[Use]] = {}
    for use in subject.flow.events(Use):
        if use.type.minds_second_release if use.kind == "release" else use.type.minds_use:
            uses.setdefault((use.site, use.ref.trail[:1], use.kind), []).append(use)
    for paths in uses.values():
        use = next((path for path in paths if path.released), paths[0])
        is_repeated = use.kind == "release" and _is_in_handler(subject, use.released)
        if use.released and (is_repeated or all(path.released for path in paths)):
            name, deed = subject.flow.name_of(use.ref), _DEEDS[use.kind]
            problem = f"{name} is {deed} after its release on {line_of(use.released, use.site)}"
            repair = "release it once" if use.kind == "release" else "finish with it before the release"
            yield Report(use.site, problem, repair, [(use.released, "released here"), (use.site, f"{deed} here")])


RULE = Rule(code="LK104", name="use-after-release", level="error", explanation=__doc__, bad=BAD, good=GOOD, check=check)
