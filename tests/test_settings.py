"""Settings files, and which rules they and the caller select."""

import pytest

import leaklint
from tests.harness import found
from tests.samples import LEAK, MIXED


@pytest.mark.parametrize(
    ("settings", "options", "expected"),
    [
        ("", {}, "LK101 LK102 LK301"),
        ("", {"select": ["LK1"]}, "LK101 LK102"),
        ("", {"select": ["lk102", "interpolated-identifier"]}, "LK102 LK302"),
        ("", {"select": ["ALL"]}, "LK101 LK102 LK301 LK302"),
        ("", {"extend_select": ["LK302"], "ignore": ["LK1"]}, "LK301 LK302"),
        ("", {"select": ["LK101"], "ignore": ["LK1"]}, "LK101"),
        ("", {"select": ["LK1"], "ignore": ["LK1"]}, ""),
        ('select = ["LK3"]', {}, "LK301 LK302"),
        ("select = []", {}, ""),
        ('extend-select = ["LK302"]\nignore = ["LK101"]', {}, "LK102 LK301 LK302"),
        ('select = ["LK3"]', {"select": ["LK101"]}, "LK101"),
        ('ignore = ["LK101"]', {"extend_select": ["LK101"]}, "LK101 LK102 LK301"),
        ('select = ["LK3"]', {"ignore": ["LK302"]}, "LK301"),
        ('per-file-ignores = { "a.py" = ["LK1"], "b.py" = ["LK3"] }', {}, "LK301"),
        ('per-file-ignores = { "app/**" = ["LK101"] }', {"select": ["LK1"]}, "LK102"),
    ],
)
def test_selection(settings, options, expected, project):
    root = project({"pyproject.toml": f"[tool.leaklint]\n{settings}\n", "app/a.py": MIXED})
    assert [code for _, _, code in found(root, **options)] == expected.split()


def test_only_ignore_switches_lk001_off(project):
    root = project({"a.py": "import asyncpg\ndef f(:\n"})
    assert found(root, select=["LK301"]) == [("a.py", 2, "LK001")]
    assert found(root, ignore=["LK001"]) == []


def test_the_closest_file_wins_whole(project):
    root = project(
        {
            "leaklint.toml": 'ignore = ["LK101"]',
            "outer.py": LEAK,
            "own/pyproject.toml": '[tool.leaklint]\nignore = ["LK301"]',
            "own/a.py": LEAK,
            "without_a_table/pyproject.toml": '[project]\nname = "x"',
            "without_a_table/a.py": LEAK,
        }
    )
    assert found(root) == [("own/a.py", 5, "LK101")]


def test_leaklint_toml_beats_the_pyproject_beside_it(project):
    root = project({"leaklint.toml": "", "pyproject.toml": '[tool.leaklint]\nignore = ["LK101"]', "a.py": LEAK})
    assert found(root) == [("a.py", 5, "LK101")]


def test_globs_are_relative_to_their_file_wherever_the_run_starts(project, monkeypatch):
    root = project({"leaklint.toml": 'exclude = ["src/old"]', "src/old/a.py": LEAK, "src/new/a.py": LEAK})
    monkeypatch.chdir(root / "src")
    assert found(root / "src") == [("new/a.py", 5, "LK101")]


def test_a_file_saved_on_windows_is_read(project):
    root = project({"leaklint.toml": b'\xef\xbb\xbfselect = [\r\n"LK102"]\r\n', "a.py": MIXED})
    assert found(root) == [("a.py", 10, "LK102")]


@pytest.mark.parametrize(
    ("settings", "hint"),
    [
        ('selct = ["LK101"]', "select"),
        ("max_connections = 100", "max-connections"),
        ('select = "LK101"', "select"),
        ('ignore = ["LK999"]', "LK999"),
        ('per-file-ignores = { "a.py" = ["LK1O1"] }', "LK101"),
        ("instances = 0", "instances"),
        ('max-connections = "many"', "max-connections"),
        ("max-connections = 10\nreserved-connections = 10", "reserved-connections"),
        ('pooler = "pgbouncer"', "pooler"),
        ("select = [\n?", "line 2"),
    ],
)
def test_a_mistake_names_the_file_and_the_cause(settings, hint, project):
    root = project({"leaklint.toml": settings, "a.py": LEAK})
    with pytest.raises(leaklint.UsageError, match=rf"\A\S*leaklint\.toml: .*{hint}.*\Z"):
        found(root)
