"""The command's contract: what it prints where, and how it exits."""

import re
import sys

import pytest

import leaklint
from tests.commands import call, spawn
from tests.samples import LEAK, MIXED


def test_findings_go_to_stdout_sorted_and_the_summary_to_stderr(project):
    project({"b.py": LEAK, "a/z.py": MIXED})
    status, out, err = call()
    heads = [re.match(r"\S+ LK\d+(?= \S)", line)[0] for line in out.splitlines()]
    assert heads == ["a/z.py:5:12: LK101", "a/z.py:10:12: LK102", "a/z.py:11:5: LK301", "b.py:5:12: LK101"]
    assert status == 1
    assert "4 errors" in err


def test_a_clean_run_prints_no_line_and_exits_with_0(project):
    project({"a.py": "print('hello')\n"})
    status, out, err = call()
    assert (status, out) == (0, "")
    assert "1 file" in err


def test_a_warning_alone_exits_with_1(project):
    project({"a.py": "import pymysql\n\n\ndef ping():\n    pymysql.connect().commit()\n"})
    status, _, err = call()
    assert status == 1
    assert "1 warning" in err


def test_columns_count_code_points_and_a_tab_is_one(project):
    project({"a.py": LEAK.replace("    conn =", '\tx = "é😀"; conn =').replace("    conn.", "\tconn.")})
    assert call()[1].startswith("a.py:5:19: LK101")


def test_a_file_named_twice_is_reported_once(project):
    project({"src/a.py": LEAK})
    assert len(call("src", "./src/a.py", ".")[1].splitlines()) == 1


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["--selct", "LK101"], "--select"),
        (["--select", "LK1011"], "LK101"),
        (["--ignore", "never-realeased"], "never-released"),
        (["--extend-select", "E501"], "E501"),
        (["scr/a.py"], "src/a.py"),
        (["--jobs", "0"], "--jobs"),
        (["--select"], "--select"),
    ],
)
def test_a_mistake_gets_one_line_and_exits_with_2(arguments, hint, project):
    project({"src/a.py": LEAK})
    status, out, err = call(*arguments)
    assert (status, out) == (2, "")
    assert len(err.splitlines()) == 1
    assert hint in err


def test_a_folder_named_like_a_command_is_written_with_a_dot(project):
    project({"rules/a.py": LEAK})
    assert call("./rules")[1].startswith("rules/a.py:5:12: LK101")


def test_a_file_that_cannot_be_parsed_is_reported_and_the_run_goes_on(project):
    project({"broken.py": "import asyncpg\n\ndef f(:\n", "irrelevant.py": "def f(:\n", "leak.py": LEAK})
    status, out, _ = call("--select", "LK101")
    assert re.findall(r"^(\S+?:\d+):\d+: (LK\d+)", out, re.M) == [("broken.py:3", "LK001"), ("leak.py:5", "LK101")]
    assert status == 1


def test_linted_code_is_never_run(project):
    root = project({"a.py": "import b\n" + LEAK, "b.py": "import sqlite3\nopen('was_run', 'w')\n"})
    assert call()[0] == 1
    assert not (root / "was_run").exists()


def test_a_password_is_never_printed(project):
    project({"a.py": "import psycopg\n\nconn = psycopg.connect('postgresql://app:k8Tq2vXw@db.acme.io/app')\n"})
    _, out, err = call()
    assert "LK501" in out
    assert "k8Tq2vXw" not in out + err


def test_it_runs_as_a_module():
    done = spawn(sys.executable, "-m", "leaklint", "--version")
    assert done.out == f"leaklint {leaklint.__version__}\n"


def test_starting_the_command_loads_nothing_heavy():
    probe = "import sys, leaklint.cli.check; print(*sys.modules)"
    loaded = spawn(sys.executable, "-c", probe).out.split()
    assert "leaklint.cli.check" in loaded
    heavy = ("libcst", "rich", "pygls", "tree_sitter", "leaklint.analysis", "leaklint.rules")
    assert [name for name in loaded if name.startswith(heavy)] == []
