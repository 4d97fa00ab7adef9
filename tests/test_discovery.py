"""Which files are linted."""

import pytest

import leaklint
from tests.harness import located
from tests.samples import LEAK


def linted(root, *paths, **options):
    """Every source file of these tests leaks, so the files with a finding are the files linted."""
    return [path for path, _, _ in located(leaklint.lint(paths or ["."], **options).findings, root)]


def leaking(*names):
    return dict.fromkeys(names, LEAK)


def test_only_source_files_are_taken_from_a_folder(project):
    root = project(leaking("a.py", "b.pyi", "c.ipynb", "d.txt", "script", ".hidden/e.py", "with space/é.py"))
    assert linted(root) == [".hidden/e.py", "a.py", "with space/é.py"]


def test_a_named_file_is_taken_whatever_it_is_called_unless_it_is_a_stub(project):
    root = project(leaking("script", "b.pyi"))
    assert linted(root, "script", "b.pyi") == ["script"]


def test_ignore_files_are_obeyed_at_every_level(project):
    root = project(
        {".gitignore": "build/\n*_pb.py\n!kept_pb.py\n", "src/.gitignore": "local.py\n"}
        | leaking("build/a.py", "src/a_pb.py", "src/kept_pb.py", "src/local.py", "local.py")
    )
    assert linted(root) == ["local.py", "src/kept_pb.py"]
    assert linted(root, "src") == ["src/kept_pb.py"]


def test_environments_are_skipped_by_what_they_hold(project):
    root = project(
        {"py311/pyvenv.cfg": "", "conda/conda-meta/history": ""}
        | leaking("py311/a.py", "conda/a.py", "node_modules/a.py", "lib/site-packages/a.py", "env/a.py")
    )
    assert linted(root) == ["env/a.py"]


def test_links_to_folders_are_not_followed(project):
    root = project(leaking("src/a.py"))
    (root / "src" / "loop").symlink_to(root, target_is_directory=True)
    assert linted(root) == ["src/a.py"]


@pytest.mark.parametrize("pattern", ["gen", "gen/", "./src/gen", "src/gen/*", "**/gen/**", "b.py"])
def test_exclusion(pattern, project):
    root = project(leaking("src/a.py", "src/gen/b.py"))
    assert linted(root, exclude=[pattern]) == ["src/a.py"]


def test_the_callers_exclusions_add_to_the_settings(project):
    root = project({"leaklint.toml": 'exclude = ["a.py"]\nextend-exclude = ["b.py"]'})
    project(leaking("a.py", "b.py", "c.py", "d.py"))
    assert linted(root, exclude=["c.py"]) == ["d.py"]


def test_a_named_file_is_excluded_only_by_force(project):
    root = project({"leaklint.toml": 'exclude = ["gen"]'} | leaking("gen/a.py"))
    assert linted(root, "gen/a.py") == ["gen/a.py"]
    assert linted(root, "gen/a.py", force_exclude=True) == []
    project({"leaklint.toml": 'exclude = ["gen"]\nforce-exclude = true'})
    assert linted(root, "gen/a.py") == []


def test_unsaved_contents_replace_the_disk(project):
    root = project(leaking("a.py"))
    assert linted(root, "a.py", "new.py", sources={"a.py": b"", "new.py": LEAK.encode()}) == ["new.py"]
