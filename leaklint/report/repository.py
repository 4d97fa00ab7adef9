"""How CI systems name a file and a finding."""

from __future__ import annotations

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from leaklint.project.findings import Finding


class Repository:
    """The git repository around the working directory, or else that directory."""

    def __init__(self) -> None:
        cwd = Path.cwd()
        self.root = next((folder for folder in (cwd, *cwd.parents) if os.path.exists(folder / ".git")), cwd)

    def path(self, path: str) -> str:
        """Relative to the root, with forward slashes. A file outside the repository keeps its full path."""
        file = Path(path)
        return (file.relative_to(self.root) if file.is_relative_to(self.root) else file).as_posix()

    def fingerprinted(self, findings: Iterable[Finding]) -> Iterator[tuple[Finding, str]]:
        """Each fingerprint is distinct, and outlives moved lines as a baseline's entry does."""
        seen = Counter[tuple[str, ...]]()
        for finding in findings:
            key = self.path(finding.place.path), finding.code, finding.function, finding.statement
            seen[key] += 1
            yield finding, hashlib.sha256(ascii((key, seen[key])).encode()).hexdigest()[:32]
