import pytest

from tests.harness import found, labelled_fixtures, stage


@pytest.mark.parametrize("shortcuts", [True, False], ids=["shortcuts", "everything"])
@pytest.mark.parametrize("fixture", labelled_fixtures(), ids=lambda path: f"{path.parent.name}/{path.name}")
def test_findings_are_the_marked_ones(fixture, shortcuts, project):
    root = project({})
    rules, expected = stage(fixture, root)
    assert rules, "a fixture names the rules that it judges, in a `rules:` comment"
    assert found(root, select=rules, shortcuts=shortcuts) == expected
