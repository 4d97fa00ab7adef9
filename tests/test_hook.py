"""The real pre-commit installs the hook from a copy of this repository, and guards a commit with it."""

import shutil
import subprocess
from pathlib import Path

from tests.commands import environment, spawn
from tests.samples import SKIPPED_RELEASE

REPOSITORY = Path(__file__).parent.parent
GIT = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
OPENER = "import psycopg\n\ndef connect():\n    return psycopg.connect()\n"
CALLER = "from db import connect\n\ndef ping():\n    conn = connect()\n    conn.commit()\n"


def git(*arguments, cwd="."):
    return subprocess.run([*GIT, *arguments], cwd=cwd, check=True, capture_output=True, text=True).stdout.strip()


def published(folder):
    """Returns the revision."""
    shutil.copytree(REPOSITORY / "leaklint", folder / "leaklint", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".pre-commit-hooks.yaml"):
        shutil.copy(REPOSITORY / name, folder)
    for step in (["init"], ["add", "."], ["commit", "--message", "Publish"]):
        git(*step, cwd=folder)
    return git("rev-parse", "HEAD", cwd=folder)


def test_the_hook_checks_staged_files_through_their_imports_and_honours_excludes(project, tmp_path_factory):
    hooks, variables = (
        tmp_path_factory.mktemp("hooks"),
        environment(PRE_COMMIT_HOME=str(tmp_path_factory.mktemp("home"))),
    )
    config = f"repos: [{{repo: '{hooks}', rev: '{published(hooks)}', hooks: [{{id: leaklint}}]}}]"
    project({".pre-commit-config.yaml": config, "leaklint.toml": 'exclude = ["old"]', "db.py": OPENER})
    for step in (["init"], ["add", "."], ["commit", "--message", "Start"]):
        git(*step)

    def after_staging(files):
        project(files)
        git("add", *files)
        return spawn("pre-commit", "run", env=variables)

    status, out, _ = after_staging({"old/teams.py": SKIPPED_RELEASE})
    assert status == 0 and "Passed" in out
    status, out, _ = after_staging({"app.py": CALLER})
    assert status == 1 and "app.py:4:12: LK101" in out and "teams.py" not in out
    assert git("status", "--porcelain").split() == ["A", "app.py", "A", "old/teams.py"]
