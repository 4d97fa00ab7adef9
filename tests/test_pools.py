"""`leaklint pools`."""

import json

import pytest

from leaklint.cli import main
from tests.harness import found

NODE = 'const { Pool } = require("pg");\nconst pool = new Pool({ max: %s, connectionTimeoutMillis: 1500 });\n'
PYTHON = "from sqlalchemy import create_engine\n\nengine = create_engine('postgresql:///kiln', pool_pre_ping=True)\n"


@pytest.fixture
def pools(capsys):
    def run(*arguments):
        assert main(["pools", *arguments]) == 0
        out = capsys.readouterr().out
        return json.loads(out) if "json" in arguments else out

    return run


def test_both_languages_are_listed_and_added_up(project, pools):
    project({"db.js": NODE % 20, "db.py": PYTHON, "tests/db.py": PYTHON})
    assert pools("--max-connections", "100", "--instances", "4").splitlines() == [
        "Pool     Driver      Size          Acquire timeout  Dead connections",
        "db.js:2  pg          20 (stated)   1.5 s            not handled",
        "db.py:3  sqlalchemy  15 (default)  30 s             handled",
        "",
        "4 instances may open 140 connections, against a budget of 80.",
        "[#######################]!!!!!!!!!!!!!!!!! 60 over",
        "The pools may have 20 between them: 10 each, if they go to one server.",
    ]


@pytest.mark.parametrize(("settings", "size"), [("reserved-connections = 5\ninstances = 4", 23), ("instances = 3", 26)])
def test_the_size_that_fits_is_the_largest_that_lk404_allows(settings, size, project, pools):
    for stated in (size, size + 1):
        root = project({"db.js": NODE % stated, "leaklint.toml": f"max-connections = 100\n{settings}"})
        (survey,) = pools("--format", "json")
        assert (survey["size_that_fits"], survey["fits"]) == (size, stated == size)
        assert len(found(root, select=["LK404"])) == (stated > size)


def test_behind_pgbouncer_its_limit_counts(project, pools):
    project({"db.js": NODE % 20, "pgbouncer.ini": "[pgbouncer]\nmax_client_conn = 300\n"})
    assert "against PgBouncer's limit of 300" in pools()
    assert "against a budget of 40" in pools("--max-connections", "50")


@pytest.mark.parametrize("source", [NODE % "process.env.SIZE", NODE % 2 + "pool.query(1 +);\n"])
def test_what_cannot_be_read_is_never_said_to_fit(source, project, pools):
    project({"db.js": source})
    (survey,) = pools("--format", "json", "--max-connections", "100")
    assert (survey["is_complete"], survey["fits"]) == (False, None)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("--instances 0", "--instances must be 1 or more"),
        ("--reserved-connections 5", "needs --max-connections"),
        ("--max-connections 5 --reserved-connections 5", "must be fewer"),
    ],
)
def test_numbers_that_make_no_sense_are_refused(arguments, complaint, project, capsys):
    project({"db.js": NODE % 2})
    assert main(["pools", *arguments.split()]) == 2
    assert complaint in capsys.readouterr().err
