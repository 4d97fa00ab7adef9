"""With the real `pg`: each fix removes a harm that shows before it, and LK503 is true of a real PgBouncer."""

from textwrap import dedent

import pytest

from leaklint.project.fixing import propose
from tests.harness import found
from tests.node import pooler, run_node
from tests.postgres import postgres  # noqa: F401

# ruff: noqa: F811

POOL = 'const { Pool, Client } = require("pg");\nconst pool = new Pool({ max: 2 });\n'
DRIVER = """
const {{ pool, Client, work }} = require("./app.js");
const pause = (ms) => new Promise((wake) => setTimeout(wake, ms));
async function main() {{ {} }}
main().then((result) => {{ console.log(JSON.stringify(result)); process.exit(0); }});
"""
CHECKED_OUT = "await work(0).catch(() => {}); return [await work(5), pool.totalCount - pool.idleCount];"
KILL_OTHERS = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid <> pg_backend_pid() AND datname > ''"

# The rule, the program, what drives it, and what that gives before the fix and after.
PROOFS = {
    "LK101": (
        """
        async function work(n) {
          const client = await pool.connect();
          const { rows } = await client.query("SELECT 10 / $1::int AS share", [n]);
          return rows[0].share;
        }
        """,
        CHECKED_OUT,
        (0, [2, 2]),
        (0, [2, 0]),
    ),
    "LK102": (
        """
        async function work(n) {
          const client = await pool.connect();
          const { rows } = await client.query("SELECT 10 / $1::int AS share", [n]);
          client.release();
          return Number(rows[0].share);
        }
        """,
        CHECKED_OUT,
        (0, [2, 1]),
        (0, [2, 0]),
    ),
    "LK301": (
        """
        async function work(name) {
          const { rows } = await pool.query(`SELECT n FROM unnest(ARRAY['jug', 'urn']) n WHERE n LIKE '${name}%'`);
          return rows.map((row) => row.n);
        }
        """,
        """return [await work("j"), await work("x' OR n LIKE '")];""",
        (0, [["jug"], ["jug", "urn"]]),
        (0, [["jug"], []]),
    ),
    "LK401": (
        "const work = () => pool.query('SELECT 1');\n",
        """await pool.connect(); await pool.connect();
        return Promise.race([work().catch(() => "timed out"), pause(2000).then(() => "still waiting")]);""",
        (0, "still waiting"),
        (0, "timed out"),
    ),
    "LK402": (
        "const work = async () => (await pool.query('SELECT 1 AS one')).rows[0].one;\n",
        f"""await work();
        const dropped = new Promise((wake) => pool.once("remove", wake));
        const admin = new Client(); await admin.connect(); await admin.query("{KILL_OTHERS}");
        await dropped; return work();""",
        (1, "Unhandled 'error' event"),
        (0, 1),
    ),
}


@pytest.mark.parametrize("code", PROOFS)
def test_the_harm_shows_before_the_fix_and_not_after(code, postgres, project):
    program, driver, before, after = PROOFS[code]
    source = f"{POOL}{dedent(program)}module.exports = {{ pool, Client, work }};\n"
    root = project({"app.js": source, "run.cjs": DRIVER.format(driver), "leaklint.toml": "acquire-timeout = 1"})

    status, result = run_node("run.cjs", postgres)
    assert status == before[0]
    assert before[1] in result if status else result == before[1]

    (change,) = propose([root / "app.js"], unsafe=True, select=[code]).changes
    project({"app.js": change.after})
    assert run_node("run.cjs", postgres) == after


TWO_CLIENTS = """
const {{ Client }} = require("pg");
async function main() {{
  const one = new Client(), other = new Client();
  await one.connect();
  await other.connect();
  {}
}}
main().then((works) => {{ console.log(works); process.exit(0); }});
"""
# Each program prints whether the two clients behaved as they would on connections of their own.
SESSION_STATE = {
    "SET": """await one.query("SET lock_timeout = 77");
        return (await other.query("SHOW lock_timeout")).rows[0].lock_timeout === "0";""",
    "LISTEN": """const heard = new Promise((wake) => { one.on("notification", () => wake(true)); });
        await one.query("LISTEN fired");
        await other.query("NOTIFY fired");
        return Promise.race([heard, new Promise((wake) => setTimeout(wake, 1500, false))]);""",
    "advisory lock": """await one.query("SELECT pg_advisory_lock(7)");
        return !(await other.query("SELECT pg_try_advisory_xact_lock(7) AS got")).rows[0].got;""",
}
TRANSACTION_STATE = {
    "SET LOCAL": """await one.query("BEGIN; SET LOCAL lock_timeout = 77; COMMIT");
        return (await other.query("SHOW lock_timeout")).rows[0].lock_timeout === "0";""",
    "transaction's lock": """await one.query("BEGIN; SELECT pg_advisory_xact_lock(7)");
        return !(await other.query("SELECT pg_try_advisory_xact_lock(7) AS got")).rows[0].got;""",
}


@pytest.mark.parametrize("mode", ["transaction", "session"])
@pytest.mark.parametrize("name", SESSION_STATE | TRANSACTION_STATE)
def test_lk503_fires_where_a_real_pgbouncer_breaks_the_program(name, mode, postgres, project):
    with pooler(postgres, mode) as (port, settings):
        program = TWO_CLIENTS.format((SESSION_STATE | TRANSACTION_STATE)[name])
        root = project({"app.js": program, "pgbouncer.ini": settings})
        outcome = run_node("app.js", postgres, port)

    breaks = mode == "transaction" and name in SESSION_STATE
    assert outcome == (0, not breaks)
    assert len(found(root, select=["LK503"])) == breaks
