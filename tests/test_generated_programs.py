"""LK101 and LK102 must say what running every path shows."""

from contextlib import suppress

import pytest

from tests.harness import found
from tests.programs import program
from tests.running import TooManyPaths, leaks_shown

BATCH = 200


@pytest.mark.parametrize("start", range(0, 1000, BATCH))
def test_findings_agree_with_the_runs(start, project):
    sources, shown = {}, {}
    for seed in range(start, start + BATCH):
        with suppress(TooManyPaths):
            shown[f"seed_{seed}.py"] = leaks_shown(program(seed))
            sources[f"seed_{seed}.py"] = program(seed)
    findings = found(project(sources), select=["LK101", "LK102"])

    for name, leaks in shown.items():
        assert [(line, code) for path, line, code in findings if path == name] == leaks, sources[name]
    verdicts = [{code for _, code in leaks} for leaks in shown.values()]
    assert min(verdicts.count(verdict) for verdict in (set(), {"LK101"}, {"LK102"})) >= 10
