"""Writes small projects, lints them, and reads the markers of labelled fixtures (see fixtures/README.md)."""

import re
from pathlib import Path
from textwrap import dedent

import leaklint

FIXTURES = Path(__file__).parent.parent / "fixtures"
_MARKER = re.compile(r" *(?:#|//) (rules|expect): *(LK\d+(?:, *LK\d+)*)")


def write(root, files):
    """Writes {relative path: text or bytes} below `root`. Text is dedented."""
    for name, content in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())


def located(findings, root):
    """Findings as sorted (relative path, line, code)."""
    return sorted((Path(f.place.path).relative_to(root).as_posix(), f.place.line, f.code) for f in findings)


def found(root, **options):
    """Lints a folder, and locates its findings."""
    return located(leaklint.lint([root], **options).findings, root)


def labelled_fixtures():
    entries = FIXTURES.glob("*/[!._]*")
    return sorted(entry for entry in entries if entry.parent.name != "demo")


def stage(fixture, root):
    """Copies a fixture to `root` without its markers. Returns the judged rules and the expected findings."""
    if fixture.is_dir():
        paths = (path for path in fixture.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
        sources = {path.relative_to(fixture).as_posix(): path for path in paths}
    else:
        sources = {fixture.name: fixture}
    files, rules, expected = {"pyproject.toml": b""}, set(), []
    for name, path in sources.items():
        text = path.read_text(encoding="utf-8")
        files[name] = _MARKER.sub("", text).encode()
        for number, line in enumerate(text.split("\n"), start=1):
            for kind, listed in _MARKER.findall(line):
                codes = re.findall(r"LK\d+", listed)
                if kind == "rules":
                    rules.update(codes)
                else:
                    expected += [(name, number, code) for code in codes]
    write(root, files)
    return sorted(rules), sorted(expected)
