"""Awkward JavaScript and TypeScript give the right finding, or an LK001 that names the cause."""

import pytest

import leaklint
from tests.commands import call, capped, spawn
from tests.harness import found

LEAK = """\
import { Pool } from "pg";
export async function count(pool: Pool, name) {
  const client = await pool.connect();
  await client.query("SELECT 1");
  client.release();
}
"""


def holding(code):
    return LEAK.replace("  await client.", f"  {code};\n  await client.")


def lint(project, source, name="app.ts"):
    project({name: source if isinstance(source, bytes) else source.encode(), "package.json": "{}"})
    return leaklint.lint(select=["LK1", "LK3"]).findings


def placed(findings):
    return [(finding.code, finding.place.line) for finding in findings]


ANALYSED = {
    "2,500 terms": 'let x = "a"' + " + name" * 2500,
    "1,000 alternatives": "let x = name()" + " || name()" * 1000,
    "2,000 else-ifs": "".join(f"if (name === {n}) name = 0; else " for n in range(2000)).replace("else", "\nelse")
    + "{}",
    "1,000 chained calls": "name" + "\n.f()" * 1000,
    "2,000 brackets": "let x = " + "[" * 2000 + "]" * 2000,
    "3,000 lines": "\n".join(f"name({n});" for n in range(3000)),
    "an import type": 'const first = (pools: import("pg").Pool[]) => 1',
    "a tagged template with a type": "await sql<Row>`SELECT ${name}`; const rows = sql<Row[]>`SELECT 1`",
}


@pytest.mark.parametrize("code", ANALYSED.values(), ids=ANALYSED)
def test_valid_code_is_analysed(code, project):
    assert placed(lint(project, holding(code))) == [("LK102", 3)]


@pytest.mark.parametrize(
    "code", ['export type * from "./rows";', "interface Box<in out T> { item: T }", "const Tag = () => <b>R & D</b>;"]
)
def test_valid_code_that_the_grammar_stumbles_over_costs_nothing(code, project):
    assert placed(lint(project, f"{code}\n{LEAK}", "app.tsx")) == [("LK102", 4)]


def test_an_awaited_call_with_a_type_argument_is_awaited(project):
    (typed,), (plain,) = lint(project, LEAK.replace("query(", "query<Row>(")), lint(project, LEAK)
    assert typed.message == plain.message


def test_await_using_is_no_leak(project):
    unreleased = (
        LEAK.replace('"pg"', '"mysql2/promise"').replace("connect", "getConnection").replace("client.release();", "")
    )
    assert placed(lint(project, unreleased)) == [("LK101", 3)]
    assert lint(project, unreleased.replace("const client", "await using client")) == []


@pytest.mark.parametrize(("mark", "newline"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_columns_are_code_points_however_it_is_saved(mark, newline, project):
    source = mark + LEAK.replace("  const", '  name = "é😀"; const').replace("\n", newline)
    (finding,) = lint(project, source)
    assert (finding.place.line, finding.place.column) == (3, source.split(newline)[2].index("pool.connect") + 1)


def test_a_damaged_function_does_not_cost_the_others(project):
    assert placed(lint(project, LEAK + holding("let = = 1").partition("\n")[2])) == [("LK102", 3), ("LK001", 9)]


REFUSED = {
    "brackets": (holding("x = " + "[" * 20_000 + "]" * 20_000).encode(), "6,000 deep"),
    "calls": (holding("name(" * 20_000 + ")" * 20_000).encode(), "6,000 deep"),
    "functions": (holding("x = " + "a => " * 20_000 + "1").encode(), "6,000 deep"),
    "bytes": (holding("x = [" + "1," * 2_000_000 + "]").encode(), "750 KB"),
    "comments": (holding("/* " * 200_000).encode(), "a comment never ends"),
    "UTF-16": (LEAK.encode("utf-16"), "UTF-16"),
}


@pytest.mark.parametrize(("source", "cause"), REFUSED.values(), ids=REFUSED)
def test_what_is_refused_says_why_and_only_that_file_is_lost(source, cause, project):
    project({"huge.ts": source, "next.ts": LEAK, "package.json": "{}"})
    refusal, leak = spawn("leaklint", "--no-cache", "--select", "LK1", preexec_fn=capped).out.splitlines()
    assert refusal.startswith("huge.ts") and "LK001" in refusal and cause in refusal
    assert leak.startswith("next.ts:3") and "LK102" in leak


def test_a_large_file_that_imports_no_driver_is_clean(project):
    project({"data.js": "pool.connect();\n" * 100_000})
    assert placed(lint(project, LEAK)) == [("LK102", 3)]


def test_add_noqa_writes_a_comment_of_the_language(project):
    root = project({"app.ts": LEAK, "package.json": "{}"})
    call("--add-noqa", "--select", "LK1")
    assert (root / "app.ts").read_text() == LEAK.replace("connect();", "connect(); // leaklint: ignore[LK102]")
    assert found(root, select=["LK1", "LK002"]) == []


@pytest.mark.parametrize("name", ["full", "sarif"])
def test_no_password_is_shown(name, project):
    source = """\
        const { Pool } = require("pg");
        const first = new Pool({ host: "db.example.com", password: "hunter2" }); // hunter2
        const second = new Pool({ connectionString: `postgres://me:hunter2@db.example.com` /* hunter2 */ });
        """
    project({"app.js": source, "package.json": "{}"})
    out = call("--format", name).out
    assert out.count("LK501") >= 2 and "hunter2" not in out
