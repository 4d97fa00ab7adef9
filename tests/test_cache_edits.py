"""After any edit, the cache gives what a cold run gives. Set LEAKLINT_SEEDS to try more edits."""

import os
import re

import pytest

import leaklint
from leaklint.ir.ledger import Ledger
from tests.editing import Editor, check_edits
from tests.harness import FIXTURES, found, labelled_fixtures
from tests.variants import JAVASCRIPT, PYTHON

SEEDS = range(int(os.environ.get("LEAKLINT_SEEDS", "2")))
PROJECTS = [FIXTURES / "demo", *(fixture for fixture in labelled_fixtures() if fixture.is_dir())]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("templates", [PYTHON, JAVASCRIPT], ids=["python", "javascript"])
def test_edits_to_a_service(tmp_path, templates, seed):
    assert check_edits(tmp_path, templates, seed, 30) > 0


@pytest.mark.parametrize("fixture", PROJECTS, ids=lambda fixture: fixture.name)
def test_edits_to_a_fixture(tmp_path, fixture):
    paths = (path for path in fixture.rglob("*") if path.is_file() and not path.parent.name.startswith(("__p", ".l")))
    files = {"pyproject.toml": ""} | {path.relative_to(fixture).as_posix(): path.read_text("utf-8") for path in paths}
    check_edits(tmp_path, files, 0, 4 * len(SEEDS), select=["LK"])


@pytest.mark.parametrize("record", ["asks", "uses"])
def test_the_edits_expose_a_ledger_that_forgets(tmp_path, monkeypatch, record):
    monkeypatch.setattr(Ledger, record, lambda *_: None)
    with pytest.raises(AssertionError, match="after"):
        check_edits(tmp_path, PYTHON, 0, 200)


def test_a_star_import_brings_a_connection_to_a_helper_that_did_not_change(project):
    root = project(
        {
            "db.py": "import psycopg2\n\ndef source():\n    return psycopg2.connect()\n",
            "hub.py": "",
            "helper.py": """\
                import sqlite3
                from hub import source

                def local():
                    return sqlite3.connect("local.db")

                def take():
                    return source()
                """,
            "user.py": "from helper import take\n\ndef count():\n    take().cancel()\n",
        }
    )
    assert found(root, cache=True) == []
    project({"hub.py": "from db import *\n"})
    assert found(root, cache=True) == found(root) == [("user.py", 4, "LK101")]


def test_a_new_file_hides_the_module_that_a_knowledge_file_describes(project):
    root = project(
        {
            "leaklint.toml": 'knowledge = ["acme.toml"]\n',
            "acme.toml": 'format = 1\n[names]\n"rpc.send" = { does = "network" }\n',
            "shop/rpc.py": "def send():\n    pass\n",
            "shop/app.py": """\
                from psycopg_pool import ConnectionPool
                from .rpc import send

                def pay(pool: ConnectionPool):
                    with pool.connection():
                        send()
                """,
        }
    )
    assert found(root, cache=True) == [("shop/app.py", 6, "LK201")]
    project({"shop/__init__.py": ""})
    assert found(root, cache=True) == found(root) == []


SIDE_FILES = [
    (PYTHON, "pyproject.toml", {"shop/constants.py": ("<<5||500>>", "50")}),
    (PYTHON, "requirements.txt", {}),
    (PYTHON, "pgbouncer.ini", {"shop/orm.py": ('<<"SELECT 1"||', "<<")}),
    (PYTHON, "acme.toml", {"shop/remote.py": ("<<print(order)||", "<<Billing().charge(order)||")}),
    (JAVASCRIPT, "package.json", {}),
    (JAVASCRIPT, "tsconfig.json", {}),
    (JAVASCRIPT, "generated/paths.json", {}),
    (JAVASCRIPT, ".env", {}),
    (JAVASCRIPT, "prisma/schema.prisma", {".env": ("<<||", "<<")}),
]


@pytest.mark.parametrize(("templates", "name", "setting"), SIDE_FILES, ids=[name for _, name, _ in SIDE_FILES])
def test_a_file_beside_the_source_changes_the_findings(tmp_path, templates, name, setting):
    editor = Editor(tmp_path, templates | {file: templates[file].replace(*edit) for file, edit in setting.items()}, 0)
    before = leaklint.lint([tmp_path], cache=True).findings
    editor.files[name] = re.sub(r"<<.*?\|\|", "<<", editor.files[name])
    editor.save()
    assert leaklint.lint([tmp_path], cache=True).findings == leaklint.lint([tmp_path]).findings != before
