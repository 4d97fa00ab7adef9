import argparse
import sys

import pytest

from benchmarks import growth, workspace
from benchmarks.changes import differences
from benchmarks.timing import run
from tests.harness import found


@pytest.mark.parametrize("generate", growth.DIMENSIONS.values(), ids=list(growth.DIMENSIONS))
def test_a_generated_project_has_the_leaks_that_it_claims(generate, project):
    generated = generate(4)
    assert [code for _, _, code in found(project(generated.sources))] == ["LK102"] * generated.leaks


def test_findings_are_added_removed_or_reworded():
    before = ["a.py:1:1: LK101 gone", "a.py:2:1: LK102 same", "a.py:3:1: LK201 old words"]
    after = ["a.py:1:1: LK102 new", "a.py:2:1: LK102 same", "a.py:3:1: LK201 new words"]
    assert list(differences(before, after)) == [("-", before[0]), ("+", after[0]), ("~", after[2])]


def test_a_command_with_findings_is_measured(tmp_path):
    measured = run([sys.executable, "-c", "filled = b'x' * 2**29; print('found'); exit(1)"], tmp_path)
    assert measured.lines == {"found"}
    assert measured.megabytes >= 512


@pytest.mark.parametrize("program", ["exit(2)", "raise ValueError"])
def test_a_command_that_fails_ends_the_benchmark(program, tmp_path):
    with pytest.raises(SystemExit, match="failed with status"):
        run([sys.executable, "-c", program], tmp_path)


def test_the_work_folder_must_be_outside_any_repository(tmp_path):
    (tmp_path / ".git").mkdir()
    with pytest.raises(SystemExit, match="inside a git repository"):
        workspace.Workspace(argparse.Namespace(work=tmp_path / "downloads"))
