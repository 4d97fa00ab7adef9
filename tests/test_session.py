"""A session must find what a fresh run finds, whatever came before."""

import random
import shutil
import time

import pytest

import leaklint
from leaklint.project.discovery import language_of
from leaklint.project.session import Session
from tests.harness import FIXTURES
from tests.samples import SKIPPED_RELEASE as LEAK

_TICK = 0.03
"""Longer than a file takes to earn a stamp, so that what was kept is really used."""


@pytest.mark.parametrize("sample", ["demo", "javascript/modules"])
def test_random_edits_saved_and_unsaved(sample, tmp_path, monkeypatch):
    root = shutil.copytree(FIXTURES / sample, tmp_path / "demo", ignore=shutil.ignore_patterns(".leaklint_cache"))
    monkeypatch.chdir(root)
    sources = (path for path in sorted(root.rglob("*")) if language_of(path.name))
    originals = {path: path.read_bytes() for path in sources if path.stat().st_size}
    chance, session, unsaved, seen = random.Random(1), Session(), {}, set()
    for _ in range(60):
        path = chance.choice(list(originals))
        lines = originals[path].splitlines(keepends=True)
        at = chance.randrange(len(lines))
        lines[at] = chance.choice([b"", b"\n\n" + lines[at], lines[at]])
        unsaved.pop(str(path), None)
        match chance.choice(["type", "type", "save", "delete", "restore", "restore"]):
            case "type":
                path.touch()
                unsaved[str(path)] = b"".join(lines)
            case "save":
                path.write_bytes(b"".join(lines))
            case "delete":
                path.unlink(missing_ok=True)
            case "restore":
                path.write_bytes(originals[path])
        time.sleep(_TICK)
        named = [each for each in chance.sample(list(originals), 4) if each.exists()]
        fresh = leaklint.lint(named, sources=unsaved).findings
        assert leaklint.lint(named, sources=unsaved, session=session).findings == fresh
        seen.update(finding.message for finding in fresh)
    assert len(seen) > 5


def test_new_files_and_ignore_files_are_noticed(project):
    root, session = project({"app/__init__.py": "", ".gitignore": ""}), Session()

    def count():
        time.sleep(_TICK)
        return len(leaklint.lint([root], session=session).findings)

    assert [count(), count(), count()] == [0, 0, 0]
    project({"app/teams.py": LEAK})
    assert [count(), count()] == [1, 1]
    (root / ".gitignore").write_text("teams.py\n")
    assert count() == 0
