import pytest

from tests.harness import write


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Writes files into an empty project, which is also the working directory, and returns its root."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pyproject.toml").touch()

    def with_files(files):
        write(tmp_path, files)
        return tmp_path

    return with_files
