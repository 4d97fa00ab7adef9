"""Which comments hide a finding."""

import pytest

from tests.harness import found
from tests.samples import LEAK

ACQUIRE = "conn = pool.getconn()"


@pytest.mark.parametrize(
    "spelling",
    [
        "conn = pool.getconn()  # noqa",
        "conn = pool.getconn()  # noqa: LK101",
        "conn = pool.getconn()  # NOQA:E501,LK101",
        "conn = pool.getconn()  # noqa: E501 LK101 the caller closes the pool",
        "conn = pool.getconn()  # noqa: LK1",
        "conn = pool.getconn()  # type: ignore  # noqa: LK101",
        "conn = pool.getconn()  # leaklint: ignore",
        "conn = pool.getconn()  # leaklint: ignore[LK102, LK101] -- the process ends",
        "conn = pool.getconn(\n    )  # noqa: LK101",
        "# leaklint: ignore[LK101] -- the process ends\n    conn = pool.getconn()",
        "conn = pool.getconn()\n# flake8: noqa",
    ],
)
def test_hidden(spelling, project):
    assert found(project({"a.py": LEAK.replace(ACQUIRE, spelling)})) == []


@pytest.mark.parametrize(
    "spelling",
    [
        "conn = pool.getconn()  # noqa: LK102",
        "conn = pool.getconn()  # noqa: E501",
        "conn = pool.getconn()  # noqa: some-name",
        "conn = pool.getconn()  # leaklint: ignore[LK102]",
        "conn = pool.getconn('# noqa')",
        "conn = pool.getconn()\n    pass  # noqa: LK101",
    ],
)
def test_not_hidden(spelling, project):
    assert found(project({"a.py": LEAK.replace(ACQUIRE, spelling)})) == [("a.py", 5, "LK101")]
