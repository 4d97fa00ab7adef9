"""--add-noqa, and LK002."""

import ast

import pytest

from tests.commands import call, spawn
from tests.harness import found, labelled_fixtures, stage
from tests.samples import SKIPPED_RELEASE as LEAK

ACQUIRE = "conn = await pool.acquire(timeout=5)"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (ACQUIRE, f"{ACQUIRE}  # noqa: LK102"),
        (f"{ACQUIRE}  # see the wiki", f"{ACQUIRE}  # see the wiki  # noqa: LK102"),
        (f"{ACQUIRE}  # noqa: E501 too long", f"{ACQUIRE}  # noqa: E501, LK102 too long"),
        (f"{ACQUIRE}  # leaklint: ignore[LK401]", f"{ACQUIRE}  # leaklint: ignore[LK401, LK102]"),
        (f'{ACQUIRE}; a = "# noqa: A1"', f'{ACQUIRE}; a = "# noqa: A1"  # noqa: LK102'),
        (f"{ACQUIRE}; \\\n    a = 1", f"{ACQUIRE}; \\\n    a = 1  # noqa: LK102"),
        (f'{ACQUIRE}; a = """\n"""', f'{ACQUIRE}; a = """\n"""  # noqa: LK102'),
    ],
)
def test_the_comment_goes_where_it_works(before, after, project):
    root = project({"app.py": LEAK.replace(ACQUIRE, before).encode()})
    assert call("--add-noqa")[:2] == (0, "")
    assert (root / "app.py").read_text() == LEAK.replace(ACQUIRE, after)


@pytest.mark.parametrize(
    ("header", "encoding", "newline"), [("", "utf-8-sig", "\r\n"), ("# coding: latin-1\n", "latin-1", "\r")]
)
def test_every_other_byte_is_kept(header, encoding, newline, project):
    text = (header + LEAK.replace(ACQUIRE, f'é = "é"; {ACQUIRE}')).replace("\n", newline)
    root = project({"app.py": text.encode(encoding)})
    call("--add-noqa")
    assert (root / "app.py").read_bytes() == text.replace("=5)", "=5)  # noqa: LK102").encode(encoding)


def test_a_file_that_was_not_analysed_is_left_alone_and_reported(project):
    root = project({"app.py": LEAK + "def ("})
    status, out, _ = call("--add-noqa")
    assert status == 1 and "LK001" in out
    assert (root / "app.py").read_text() == LEAK + "def ("


def test_it_silences_every_labelled_fixture_and_changes_no_code(project):
    root = project({})
    for fixture in labelled_fixtures():
        if fixture.suffix == ".py":
            stage(fixture, root / fixture.parent.name / fixture.stem)
    (root / "leaklint.toml").write_text("")
    trees = {path: ast.dump(ast.parse(path.read_bytes())) for path in root.rglob("*.py") if _parses(path)}
    assert len(found(root)) > 200
    call("--add-noqa")
    assert found(root, extend_select=["LK002"], ignore=["LK001"]) == []
    assert trees == {path: ast.dump(ast.parse(path.read_bytes())) for path in trees}


def _parses(path):
    try:
        return ast.parse(path.read_bytes())
    except SyntaxError:
        return None


def test_a_comment_still_works_once_a_formatter_has_moved_it(project):
    query = "    return list(conn.execute(f'SELECT name FROM teams WHERE name = {name}'))\n"
    root = project({"app.py": f"import sqlite3\n\ndef load(conn: sqlite3.Connection, name):\n{query}"})
    call("--add-noqa")
    spawn("ruff", "format", "--no-cache", "--line-length", "72", "app.py")
    assert "\n    )  # noqa: LK301" in (root / "app.py").read_text()
    assert found(root) == []


@pytest.mark.parametrize(
    ("comment", "idle"),
    [
        ("# noqa: LK102", None),
        ("# noqa: LK102, LK101, E501", "LK101"),
        ("# leaklint: ignore[LK102, LK301, LK401] -- why", "LK301, LK401"),
        ("# noqa: LK102, LK205", None),  # It is off.
        ("# noqa: LK1, LK3", None),
        ("# noqa", None),
        ("# noqa: LK102, LK101, LK002", None),
    ],
)
def test_a_suppression_is_unused_if_its_rule_ran_and_found_nothing(comment, idle, project):
    project({"app.py": LEAK.replace(ACQUIRE, f"{ACQUIRE}  {comment}")})
    expected = f"app.py:4:43: LK002 there is no {idle} here to suppress; take it out of the comment\n" if idle else ""
    assert call("--extend-select", "LK002").out == expected
    assert call().out == ""


def test_suppressions_are_judged_without_database_code_but_not_without_an_analysis(project):
    comment = "x = 1  # noqa: LK301\n"
    root = project({"plain.py": comment, "broken.py": comment + LEAK + "def (", "test_app.py": comment})
    assert found(root, extend_select=["LK002"]) == [("broken.py", 8, "LK001"), ("plain.py", 1, "LK002")]
