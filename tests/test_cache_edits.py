"""After any edit, the cache gives what a cold run gives. Set LEAKLINT_SEEDS to try more edits."""

import os

import pytest

from leaklint.ir.ledger import Ledger
from tests.editing import check_edits
from tests.harness import FIXTURES, labelled_fixtures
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
