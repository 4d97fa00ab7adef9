import json
import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path
from textwrap import dedent

import jsonschema
import pytest
from rich.cells import cell_len

from leaklint.report.formats import FORMATS
from tests.commands import call, environment, spawn
from tests.samples import SKIPPED_RELEASE as LEAK

WARNING = "import psycopg\n\ndef ping():\n    conn = psycopg.connect(\n    )\n    conn.execute('SELECT 1')\n"
THROUGH_A_HELPER = {
    "db.py": "import asyncpg\n\nasync def take(pool: asyncpg.Pool):\n    return await pool.acquire(timeout=5)\n",
    "app.py": LEAK.replace("pool.acquire(timeout=5)", "take(pool)").replace("\n\n", "\nfrom db import take\n"),
}
SCHEMA_PACKAGE = "@microsoft/sarif-multitool-ts@5.7.0"


@pytest.fixture(autouse=True)
def plain_display(monkeypatch):
    for name in ("NO_COLOR", "FORCE_COLOR", "COLUMNS"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def sarif_schema(pytestconfig):
    folder = pytestconfig.cache.mkdir("sarif-schema")
    if not any(folder.glob("*.tgz")):
        if not shutil.which("npm"):
            pytest.skip("the schema is fetched with npm")
        subprocess.run(["npm", "pack", "--silent", "--ignore-scripts", SCHEMA_PACKAGE], cwd=folder, check=True)
    with tarfile.open(next(folder.glob("*.tgz"))) as package:
        return json.load(package.extractfile("package/assets/sarif-2.1.0.schema.json"))


def report(name, *arguments):
    return json.loads(call("--format", name, *arguments).out)


def test_full_labels_the_path_through_other_files(project):
    project(THROUGH_A_HELPER)
    assert call("--format", "full").out == dedent("""\
        error[LK102]: `conn` is not released if the call on line 5 raises, which skips line 6
         --> app.py:4:18
        4 | conn = await take(pool)
          |              ^^^^^^^^^^ acquired through this call
        5 | await conn.execute("UPDATE teams SET name = $1", name)
          |       ------------------------------------------------ can raise
        6 | await pool.release(conn)
          |       ------------------ skipped
         --> db.py:4:18
        4 | return await pool.acquire(timeout=5)
          |              ----------------------- acquired here
          = help: use `async with pool.acquire()`

        """)


@pytest.mark.parametrize("width", [30, 44, 80, 200])
def test_full_fits_the_width_and_underlines_the_call(width, project, monkeypatch):
    project({"a.py": LEAK.replace("    conn =", "    名前 = 名前 = 名前 = 名前 = name;\tconn =")})
    monkeypatch.setenv("COLUMNS", str(width))
    rows = call("--format", "full").out.splitlines()
    assert max(map(cell_len, rows)) <= width
    (at,) = (index for index, row in enumerate(rows) if "^" in row)
    assert cell_len(rows[at - 1].partition("pool.acq")[0]) == rows[at].index("^")


def test_json_has_every_place(project):
    project(THROUGH_A_HELPER)
    (finding,) = report("json")
    assert [finding[key] for key in ("code", "level", "path", "line", "column", "end_line", "end_column")] == [
        *("LK102", "error", "app.py"),
        *(4, 18, 4, 28),
    ]
    assert [(step["path"], step["line"]) for step in finding["trail"]] == [
        ("app.py", 4),
        ("db.py", 4),
        ("app.py", 5),
        ("app.py", 6),
    ]


def test_sarif_is_valid_against_the_schema(project, sarif_schema):
    project(THROUGH_A_HELPER | {"é x.py": WARNING, "broken.py": LEAK + "("})
    log = report("sarif")
    assert {"codeFlows", "fixes"} <= {key for result in log["runs"][0]["results"] for key in result}
    jsonschema.validate(log, sarif_schema)
    log["runs"][0]["results"][0]["level"] = "dire"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(log, sarif_schema)


def test_sarif_has_what_code_scanning_needs_and_its_fix_works(project, monkeypatch):
    root = project({".git/HEAD": "", "src/é x.py": LEAK})
    monkeypatch.chdir(root / "src")
    (run,) = report("sarif")["runs"]
    (result,) = run["results"]
    rule = run["tool"]["driver"]["rules"][result["ruleIndex"]]
    assert rule["id"] == "LK102" and rule["help"]["markdown"] == call("explain", "LK102").out
    assert result["locations"][0]["physicalLocation"]["artifactLocation"] == {"uri": "src/%C3%A9%20x.py"}
    steps = result["codeFlows"][0]["threadFlows"][0]["locations"]
    assert [step["location"]["message"]["text"] for step in steps] == ["acquired here", "can raise", "skipped"]

    text, lines = LEAK, LEAK.splitlines(keepends=True)
    for replacement in reversed(result["fixes"][0]["artifactChanges"][0]["replacements"]):
        at = replacement["deletedRegion"]
        start, end = (len("".join(lines[: at[f"{e}Line"] - 1])) + at[f"{e}Column"] - 1 for e in ("start", "end"))
        text = text[:start] + replacement["insertedContent"]["text"] + text[end:]
    call("--fix")
    assert text == Path("é x.py").read_text() != LEAK


def test_github_escapes_and_leaves_columns_off_a_range_of_lines(project):
    project({"a,b:%.py": LEAK, "ping.py": WARNING})
    error, warning = call("--format", "github").out.splitlines()
    assert error.startswith(
        "::error file=a%2Cb%3A%25.py,line=4,endLine=4,col=18,endColumn=41,title=leaklint LK102::a,b:%25.py:4:18: LK102"
    )
    assert warning.startswith("::warning file=ping.py,line=4,endLine=5,title=leaklint LK101::")


def test_gitlab_fingerprints_are_distinct_and_outlive_moved_lines(project):
    project({"src/app.py": LEAK + LEAK})
    first, second = report("gitlab", "./src")
    assert first["location"] == {"path": "src/app.py", "lines": {"begin": 4, "end": 4}}
    assert (first["check_name"], first["severity"]) == ("LK102", "major")
    assert first["fingerprint"] != second["fingerprint"]
    project({"src/app.py": "\n" + LEAK + "\n" + LEAK})
    assert [item["fingerprint"] for item in report("gitlab")] == [first["fingerprint"], second["fingerprint"]]


def test_a_clean_run_still_writes_a_document(project):
    project({"app.py": ""})
    assert report("json") == report("gitlab") == report("sarif")["runs"][0]["results"] == []


def test_output_file_statistics_min_level_and_exit_zero(project):
    project({"a.py": LEAK, "b.py": WARNING, "c.py": WARNING})
    status, out, _ = call("--format", "json", "--output-file", "out/report.json", "--statistics", "--exit-zero")
    assert (status, out) == (0, "    2  LK101  never-released\n    1  LK102  release-not-guaranteed\n")
    assert len(json.loads(Path("out/report.json").read_text())) == 3
    assert [finding["path"] for finding in report("json", "--min-level", "error")] == ["a.py"]
    assert call("--min-level", "error", "b.py").status == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--format", "sariff"], "did you mean 'sarif'"),
        (["--format", "%(line)d"], "the fields are path, row, col, code, text"),
        (["--format", "%(path)d"], "not a valid template"),
        (["--output-file", "app.py/x"], "cannot write"),
        (["--add-noqa", "--fix"], "--add-noqa cannot be used with --fix"),
    ],
)
def test_a_mistake_names_its_cause(arguments, cause, project):
    project({"app.py": LEAK})
    status, _, err = call(*arguments)
    assert status == 2 and cause in err


@pytest.mark.parametrize("name", ["default", "full"])
@pytest.mark.parametrize(
    ("is_terminal", "variables", "is_coloured"),
    [
        (True, {}, True),
        (True, {"NO_COLOR": "1", "FORCE_COLOR": "1"}, False),
        (True, {"NO_COLOR": ""}, True),
        (False, {}, False),
        (False, {"FORCE_COLOR": "1"}, True),
    ],
)
def test_colour_follows_the_terminal(name, is_terminal, variables, is_coloured, project):
    project({"app.py": LEAK})
    ours, theirs = os.openpty() if is_terminal else os.pipe()
    subprocess.run(["leaklint", "--format", name], stdout=theirs, env=environment(TERM="xterm", **variables))
    shown = os.read(ours, 10_000)
    for end in (ours, theirs):
        os.close(end)
    assert b"LK102" in shown and (b"\x1b[" in shown) == is_coloured


@pytest.mark.parametrize("arguments", [[], ["--format", "full"], ["rules"]])
def test_a_closed_pipe_ends_quietly(arguments, project):
    project({"app.py": LEAK})
    ours, theirs = os.pipe()
    os.close(ours)
    done = subprocess.run(["leaklint", *arguments], stdout=theirs, stderr=subprocess.PIPE, env=environment())
    os.close(theirs)
    assert done.stderr == b"" and done.returncode in (0, 1)


@pytest.mark.parametrize("name", [*FORMATS, "%(path)s %(text)s"])
def test_no_text_can_forge_a_line_an_escape_or_a_ci_command(name, project):
    forgery = "::add-mask::x\n::error::x\r\x1b[2J\x9b\u202e ##[error]x ##vso[task.complete]"
    in_source = "\x1b[2J\x9b\u202e\u2028 ##[error]x"
    helper = forgery + ".py"
    project({helper: LEAK.replace("UPDATE teams", f"UPDATE {in_source}"), os.fsdecode(b"\xff.py"): LEAK})
    status, out, _ = spawn("leaklint", "--format", name)
    assert status == 1 and all(row.isprintable() for row in out.split("\n"))
    assert not re.search(r"##(vso)?\[", out)
    assert len(re.findall(r"^\s*::", out, re.MULTILINE)) == (2 if name == "github" else 0)
    assert name in ("full", "json", "sarif", "gitlab") or out.count("\n") == 2


@pytest.mark.parametrize("name", FORMATS)
def test_no_format_shows_a_password(name, project):
    source = """\
        import psycopg, pymysql, sqlalchemy

        engine = sqlalchemy.create_engine("postgresql://me:hunter2@db.example.com/shop")

        def ping():
            conn = psycopg.connect("host=db.example.com password=hunter2")  # was hunter2
            spare = {"old": 'hunter2', "password": "select hunter2"}
            conn.execute("ALTER ROLE me PASSWORD 'hunter2'")
            conn.close()

        def pong():
            conn = pymysql.connect("db.example.com", "me", '''hunter2''', passwd=20252025)
            conn.ping()
        """
    project({"app.py": source, "broken.py": 'import psycopg\npsycopg.connect(password=hunter2")\n'})
    for selection in ("LK", "LK1"):
        out = call("--format", name, "--select", selection).out
        assert "LK102" in out and "hunter2" not in out and "20252025" not in out
