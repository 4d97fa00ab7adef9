import json
from pathlib import Path

import pytest

import leaklint
from tests.commands import call, spawn
from tests.harness import labelled_fixtures, stage
from tests.samples import SKIPPED_RELEASE as LEAK

TWICE = """\
import sqlite3

def save(path, a, b):
    with contextlib.closing(sqlite3.connect(path)) as conn:
        conn.execute(f"DELETE FROM t WHERE a = '{a}'")
        conn.execute(f"DELETE FROM t WHERE a = '{a}'")

import contextlib
"""


def new_findings(*paths):
    return [" ".join(line.split()[:2]) for line in call("--baseline", "known.json", *paths).out.splitlines()]


def test_the_file_is_versioned_sorted_and_has_no_line_numbers(project):
    project({"b.py": LEAK, "a/twice.py": TWICE})
    assert call("--write-baseline", "known.json") == (0, "", "Wrote 3 findings to known.json.\n")
    assert json.loads(Path("known.json").read_text()) == {
        "version": 1,
        "findings": [
            {"path": "a/twice.py", "code": "LK301", "function": "save", "statement": "conn execute a", "count": 2},
            {
                "path": "b.py",
                "code": "LK102",
                "function": "rename",
                "statement": "conn = pool acquire timeout",
                "count": 1,
            },
        ],
    }
    assert call("--baseline", "known.json") == (0, "", "No findings in 2 files. The baseline holds back 3.\n")


@pytest.mark.parametrize(
    ("edited", "expected"),
    [
        ("\n\n" + TWICE, []),
        (TWICE.replace("as conn:\n", "as conn:\n" + TWICE.split("\n")[4] + "\n"), ["app.py:7:9: LK301"]),
        (
            TWICE.replace("as conn:\n", "as conn:\n        conn.execute(f'SELECT 1 WHERE 1 = {b}')\n"),
            ["app.py:5:9: LK301"],
        ),
        (TWICE.replace("{a}", "{b}", 1), ["app.py:5:9: LK301"]),
        (TWICE.replace("save", "store"), ["app.py:5:9: LK301", "app.py:6:9: LK301"]),
    ],
    ids=["moved", "one more of the same", "another above", "one swapped for another", "another function"],
)
def test_only_what_is_new_gets_through(edited, expected, project):
    project({"app.py": TWICE})
    call("--write-baseline", "known.json")
    project({"app.py": edited})
    assert new_findings() == expected


def test_methods_of_the_same_name_are_told_apart(project):
    method = "class {}:\n    def ping(self):\n        conn = psycopg.connect()\n        conn.execute('SELECT 1')\n"
    project({"app.py": "import psycopg\n" + method.format("Old")})
    call("--write-baseline", "known.json")
    project({"app.py": "import psycopg\n" + method.format("New") + method.format("Old")})
    assert new_findings() == ["app.py:4:16: LK101"]


@pytest.mark.parametrize("style", ["line-length = 40", "format.quote-style = 'single'"])
def test_it_survives_a_formatter_on_every_labelled_fixture(style, project):
    root = project({})
    for fixture in labelled_fixtures():
        if fixture.suffix == ".py":
            stage(fixture, root / fixture.parent.name / fixture.stem)
    call("--write-baseline", "known.json")
    assert len(json.loads(Path("known.json").read_text())["findings"]) > 200
    assert " reformatted" in spawn("ruff", "format", "--no-cache", "--config", style, ".").out
    assert new_findings() == []


def test_what_stands_above_a_statement_is_no_part_of_it(project):
    source = 'import psycopg\ndef ping():\n """Pings.\n\n\n\n\n """\n conn = psycopg.connect()\n conn.commit()\n'
    project({"app.py": source})
    assert "Wrote 1 finding" in call("--write-baseline", "known.json").err
    project({"app.py": source.replace('"""\n', '"""\n' + "\n" * 9)})
    assert new_findings() == []


def test_it_holds_no_password(project):
    calls = [
        'psycopg.connect("postgres://me:hunter2@db.example.com")',
        "pymysql.connect(host='a.example', password=7391)",
    ]
    project({"app.py": "import psycopg, pymysql\ndef ping():\n" + "".join(f"    {call}.ping()\n" for call in calls)})
    call("--write-baseline", "known.json")
    written = Path("known.json").read_text()
    assert "LK501" in written and "hunter2" not in written and "7391" not in written


def test_the_setting_is_relative_to_its_file_and_serves_the_function_too(project, monkeypatch):
    root = project({"src/app.py": LEAK, "leaklint.toml": 'baseline = "lint/known.json"'})
    call("--write-baseline", "lint/known.json")
    monkeypatch.chdir(root / "src")
    assert (call().status, call("--no-baseline").status) == (0, 1)
    assert leaklint.lint().findings == []


def test_only_the_files_that_were_checked_are_judged_or_rewritten(project):
    root = project({"a.py": LEAK, "b.py": LEAK, "gone.py": LEAK})
    call("--write-baseline", "known.json")
    project({"a.py": ""})
    (root / "gone.py").unlink()
    assert "did not occur" not in call("--baseline", "known.json", "b.py").err
    assert "1 finding in the baseline did not occur" in call("--baseline", "known.json", "a.py").err
    call("--write-baseline", "known.json", "a.py")
    assert [entry["path"] for entry in json.loads(Path("known.json").read_text())["findings"]] == ["b.py"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        ("<<<<<<< HEAD", "line 1 column 1"),
        ('{"version": 2}', "its version is 2"),
        ('{"version": 1, "findings": [{"path": "a.py"}]}', "missing required field `code`"),
        ("[]", "Expected `object`"),
    ],
)
def test_a_baseline_that_cannot_be_used_is_an_error(content, cause, project):
    project({"app.py": LEAK} | ({"known.json": content} if content else {}))
    status, out, err = call("--baseline", "known.json")
    assert (status, out) == (2, "") and cause in err
