import asyncio
import os
import signal
import sys
from functools import wraps
from pathlib import Path

import pytest
from lsprotocol import types

from tests.editor import editing
from tests.samples import SKIPPED_RELEASE as LEAK

HELPER = """\
import asyncpg

async def give_back(pool: asyncpg.Pool, conn):
    await pool.release(conn)
"""
FORGETFUL_HELPER = HELPER.replace("await pool.release(conn)", "pass")
CALLER = """\
import asyncpg
from helper import give_back

async def ping(pool: asyncpg.Pool):
    conn = await pool.acquire(timeout=5)
    try:
        await conn.execute("SELECT 1")
    finally:
        await give_back(pool, conn)
"""


def codes(diagnostics):
    return [diagnostic.code for diagnostic in diagnostics]


def synchronous(test):
    @wraps(test)
    def run(**fixtures):
        asyncio.run(test(**fixtures))

    return run


@synchronous
async def test_unsaved_text_is_what_is_checked_and_the_path_is_related(project):
    async with editing(project({"app.py": ""})) as editor:
        (leak,) = await editor.open("app.py", LEAK)
        assert (leak.code, leak.severity, leak.source) == ("LK102", types.DiagnosticSeverity.Error, "leaklint")
        assert [(each.location.range.start.line, each.message) for each in leak.related_information] == [
            (3, "acquired here"),
            (4, "can raise"),
            (5, "skipped"),
        ]
        assert codes(await editor.change("app.py", LEAK.replace("name):", "name:"))) == ["LK001"]
        for blank_lines in range(30):
            editor.type("app.py", "\n" * blank_lines + LEAK)
        (leak,) = await editor.diagnostics("app.py")
        assert leak.range.start.line == 3 + 29
        assert codes(await editor.open("never saved.py", LEAK)) == ["LK102"]
        editor.close("app.py")
        await editor.diagnostics("app.py", until=lambda found: found == [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
@synchronous
async def test_ranges_and_edits_are_in_the_units_that_the_client_chose(project, encoding):
    text = "# \f \u2028\n" + LEAK.replace("    conn =", '    face = "é😀"; conn =').replace("\n", "\r\n")
    async with editing(project({}), encoding) as editor:
        assert editor.encoding == encoding
        (leak,) = await editor.open("app.py", text)
        assert editor.selected("app.py", leak.range) == "pool.acquire(timeout=5)"
        suppress = (await editor.actions("app.py", leak))[-1]
        assert editor.after("app.py", suppress) == text.replace("=5)", "=5)  # noqa: LK102")


@synchronous
async def test_the_quick_fix_and_the_suppression_each_clear_the_diagnostic(project):
    async with editing(project({})) as editor:
        (leak,) = await editor.open("app.py", LEAK)
        fix, suppress = await editor.actions("app.py", leak)
        assert fix.is_preferred and not suppress.is_preferred
        fixed, suppressed = editor.after("app.py", fix), editor.after("app.py", suppress)
        assert "noqa" not in fixed
        assert await editor.change("app.py", fixed) == []
        assert await editor.change("app.py", suppressed) == []
        assert not await editor.actions("app.py", leak)


@synchronous
async def test_a_caller_is_checked_again_when_its_helper_changes(project):
    root = project({"helper.py": HELPER, "caller.py": CALLER})
    async with editing(root) as editor:
        assert await editor.open("caller.py") == []
        await editor.open("helper.py")
        editor.type("helper.py", FORGETFUL_HELPER)
        assert codes(await editor.diagnostics("caller.py", until=bool)) == ["LK101"]
        editor.close("helper.py")  # The edit is thrown away.
        await editor.diagnostics("caller.py", until=lambda found: not found)

        assert (await editor.watched.get()).method == types.WORKSPACE_DID_CHANGE_WATCHED_FILES
        (root / "helper.py").write_text(FORGETFUL_HELPER)
        event = types.FileEvent(editor.uri("helper.py"), types.FileChangeType.Changed)
        editor.workspace_did_change_watched_files(types.DidChangeWatchedFilesParams([event]))
        assert codes(await editor.diagnostics("caller.py", until=bool)) == ["LK101"]


@synchronous
async def test_a_mistake_in_the_settings_is_shown_until_it_is_mended(project):
    root = project({"leaklint.toml": "selcet = []"})
    async with editing(root) as editor:
        (mistake,) = await editor.open("app.py", LEAK)
        assert mistake.code == "LK001" and "did you mean 'select'" in mistake.message
        (root / "leaklint.toml").write_text("")
        assert codes(await editor.change("app.py", LEAK + "\n")) == ["LK102"]


@pytest.mark.skipif(sys.platform != "linux", reason="finds the worker through /proc")
@synchronous
async def test_it_outlives_text_past_the_limits_and_the_death_of_its_worker(project):
    async with editing(project({})) as editor:
        (refusal,) = await editor.open("deep.py", LEAK + "    x = " + "[" * 500_000 + "]" * 500_000)
        assert refusal.code == "LK001" and "deep" in refusal.message
        editor.close("deep.py")

        (worker,) = _workers_of(editor._server.pid)
        os.kill(worker, signal.SIGSTOP)  # So that it dies with a file in hand.
        opening = asyncio.ensure_future(editor.open("app.py", LEAK))
        await asyncio.sleep(0.5)
        os.kill(worker, signal.SIGKILL)
        assert codes(await opening) in (["LK001"], ["LK102"])
        assert codes(await editor.change("app.py", LEAK + "\n")) == ["LK102"]
        (worker,) = _workers_of(editor._server.pid)
    assert not Path(f"/proc/{worker}").exists()


def _workers_of(server):
    children = (pid for file in Path(f"/proc/{server}/task").glob("*/children") for pid in file.read_text().split())
    return [int(pid) for pid in children if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()]
