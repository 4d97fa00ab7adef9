"""The flake8 plugin, the command lines that editors run, and the agreement of every interface."""

import asyncio
import re
import shutil

import pytest

import leaklint
from tests.commands import call, spawn
from tests.editor import editing
from tests.harness import FIXTURES
from tests.samples import SKIPPED_RELEASE as LEAK

COMMAND_LINES = {
    "VS Code": (
        "--format=%(row)d,%(col)d,%(code).1s,%(code)s:%(text)s app.py",
        r"(?P<line>\d+),(?P<column>-?\d+),\w+,(?P<code>\w+\d+):(?P<message>[^\r\n]*)",
    ),
    "VS Code, unsaved": (
        "--format=%(row)d,%(col)d,%(code).1s,%(code)s:%(text)s --stdin-display-name new.py -",
        r"(?P<line>\d+),(?P<column>-?\d+),\w+,(?P<code>\w+\d+):(?P<message>[^\r\n]*)",
    ),
    "ALE": (
        "--format=default --stdin-display-name new.py -",
        r"[a-zA-Z]?:?[^:]+:(?P<line>\d+):?(?P<column>\d+)?: (?P<code>[a-zA-Z0-9]+):? (?P<message>.*)",
    ),
    "ALE, with no name": (
        "--format=default -",
        r"[a-zA-Z]?:?[^:]+:(?P<line>\d+):?(?P<column>\d+)?: (?P<code>[a-zA-Z0-9]+):? (?P<message>.*)",
    ),
    "nvim-lint": (
        "--format=%(path)s:%(row)d:%(col)d:%(code)s:%(text)s --no-show-source --stdin-display-name new.py -",
        r"[^:]+:(?P<line>\d+):(?P<column>\d+):(?P<code>[a-zA-Z0-9]+):(?P<message>.+)",
    ),
    "Flycheck": (
        "--format=default --append-config .flake8 --max-complexity 9 --max-line-length 99 "
        "--stdin-display-name=new.py -",
        r"new\.py:(?P<line>\d+):(?:(?P<column>\d+):)? (?P<code>[a-zA-Z]+\d+) (?P<message>.+)",
    ),
}


@pytest.mark.parametrize("program", ["leaklint", "flake8"])
@pytest.mark.parametrize("editor", COMMAND_LINES)
def test_an_editors_command_line_gives_what_its_pattern_reads(editor, program, project):
    project({"app.py": LEAK, "new.py": "", ".flake8": "[flake8]\nselect = LK\n"})
    arguments, pattern = COMMAND_LINES[editor]
    status, out, _ = spawn(program, *arguments.split(), stdin=LEAK.encode())
    read = re.fullmatch(pattern + "\n", out)
    assert (status, read["line"], read["column"], read["code"]) == (1, "4", "18", "LK102")
    assert read["message"].startswith("`conn` is not released")


def test_the_name_of_standard_input_decides_its_settings_and_imports(project):
    opener = "import psycopg\n\ndef connect():\n    return psycopg.connect()\n"
    project({"service/db.py": opener, "service/leaklint.toml": 'per-file-ignores = {"old.py" = ["LK101"]}'})
    source = b"from db import connect\n\ndef ping():\n    conn = connect()\n    conn.execute('SELECT 1')\n"
    assert spawn("leaklint", "--stdin-filename", "service/new.py", "-", stdin=source).out.startswith(
        "service/new.py:4:12: LK101"
    )
    assert spawn("leaklint", "--stdin-filename", "service/old.py", "-", stdin=source).status == 0


def flake8(*arguments):
    return [" ".join(line.split()[:2]) for line in spawn("flake8", *arguments).out.splitlines() if " LK" in line]


def test_the_plugin_is_on_once_installed_and_reads_every_way_of_saving_a_file(project):
    accented = LEAK.replace("    conn =", '    é = "é"; conn =')
    project(
        {
            "bom.py": b"\xef\xbb\xbf" + accented.replace("\n", "\r\n").encode(),
            "latin.py": accented.replace("asyncpg\n\n", "asyncpg\n", 1)
            .join(["# coding: latin-1\n", ""])
            .encode("latin-1"),
            "quiet.py": LEAK.replace("=5)", "=5)  # leaklint: ignore[LK102]"),
        }
    )
    assert flake8("--jobs", "2", ".") == ["./bom.py:4:27: LK102", "./latin.py:4:27: LK102"]


def test_the_plugin_runs_a_rule_that_is_off_only_when_it_is_named(project):
    project({"app.py": "x = 1  # noqa: LK101\n"})
    assert flake8("--select", "LK", "app.py") == []
    assert flake8("--extend-select", "LK002", "app.py") == ["app.py:1:8: LK002"]


def test_a_mistake_in_the_settings_does_not_end_flake8s_run(project):
    project({"leaklint.toml": "selcet = []", "app.py": "import os\n"})
    status, out, err = spawn("flake8", "app.py")
    assert (status, err) == (1, "")
    assert "F401" in out and re.search("LK001 .*did you mean 'select'", out)


def test_the_command_the_plugin_the_server_and_the_function_agree_on_the_demo(tmp_path, monkeypatch):
    root = shutil.copytree(FIXTURES / "demo", tmp_path / "demo", ignore=shutil.ignore_patterns(".leaklint_cache"))
    monkeypatch.chdir(root)
    names = sorted(path.relative_to(root).as_posix() for path in root.rglob("*.py"))

    async def from_the_server():
        async with editing(root) as editor:
            return [
                f"{name}:{d.range.start.line + 1}:{d.range.start.character + 1}: {d.code} {d.message}"
                for name in names
                for d in await editor.open(name)
            ]

    from_the_function = [
        f"{f.place.path[len(str(root)) + 1 :]}:{f.place.line}:{f.place.column}: {f.code} {f.message}"
        for f in leaklint.lint(names).findings
    ]
    assert len(from_the_function) >= 4
    assert call(*names).out.splitlines() == from_the_function
    assert spawn("flake8", "--select", "LK", *names).out.splitlines() == from_the_function
    shutil.rmtree(root / ".leaklint_cache")
    assert asyncio.run(from_the_server()) == from_the_function
