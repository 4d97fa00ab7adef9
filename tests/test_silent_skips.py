"""Ordinary files that must not be passed over, and secrets that must not be shown."""

import subprocess

import pytest

from leaklint.report.redaction import masked
from tests.commands import BIN, spawn
from tests.harness import found

LEAK = "import sqlite3\n\n\ndef count(path):\n    db = sqlite3.connect(path)\n    db.execute('SELECT 1')\n"
SCRIPT = """
import pg from "pg";
const pool = new pg.Pool();
export async function count() {
  const client = await pool.connect();
  await client.query("SELECT 1");
}
"""


@pytest.mark.parametrize(
    "line",
    ['import { Prisma } from "@generated/prisma";', f'const seed = "INSERT INTO t VALUES {"(1)," * 80}(2)";'],
    ids=["alias", "seed"],
)
def test_a_script_is_not_taken_for_a_tools_output(project, line):
    assert found(project({"a.js": line + SCRIPT}), select=["LK101"]) == [("a.js", 5, "LK101")]


def test_an_ignore_file_above_the_repository_hides_nothing(project):
    root = project({".gitignore": "*\n", "shop/pyproject.toml": "", "shop/a.py": LEAK}) / "shop"
    subprocess.run(["git", "init", "--quiet", root], check=True)
    assert found(root) == [("a.py", 5, "LK101")]


def test_a_bare_noqa_does_not_hide_that_a_file_was_not_analysed(project):
    root = project({"a.py": "# flake8: noqa\n" + LEAK + "    if:\n"})
    assert [code for _, _, code in found(root)] == ["LK001"]


def test_a_password_in_a_field_with_the_same_quotes_is_hidden():
    assert "hunter2" not in masked('url = f"postgresql://app:{getenv("PW", "hunter2")}@db/app"\n', "python")


@pytest.mark.parametrize(
    "secret", ['DB_PASS = "hunter2"', 'password = (\n        "hunter2")', 'other.connect(host, user, "hunter2")']
)
def test_a_diff_hides_a_password_on_a_nearby_line(project, secret):
    project({"a.py": f"{LEAK}    {secret}\n    db.close()\n"})
    shown = spawn(BIN / "leaklint", "--no-cache", "--diff", "a.py").out
    assert "+++" in shown
    assert "hunter2" not in shown
