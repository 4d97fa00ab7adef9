"""Awkward Python gives the right finding, or an LK001 that names the cause."""

import os
import re
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

import leaklint
from leaklint.report.text import printable
from tests.commands import call, capped, spawn
from tests.harness import found, located, write
from tests.samples import SKIPPED_RELEASE as LEAK

_NOBODY = 65534


def holding(code):
    """LEAK, with this in the function after the acquire."""
    return LEAK.replace("    await conn.", f"    {code}\n    await conn.")


def lint(project, source, **options):
    project({"app.py": source if isinstance(source, bytes) else source.encode()})
    return leaklint.lint(**options).findings


ANALYSED = {
    "600 adjacent strings": "x = (" + '"a"\n' * 600 + ")",
    "200 terms": 'x = "a"' + " + name" * 200,
    "20,000 items": "x = [" + "1, " * 20_000 + "]",
    "text that doubles": 'x = "SELECT "' + "\n    x += x" * 100 + "\n    await conn.execute(x)",
    "a long number": "x = " + "1" * 10_000,
    "type parameters": "def first[T](items: list[T]) -> T: ...",
    "nested quotes": 'x = f"{name["a"]} {name["it\'s"]} {name["#"]}"',
    "a t-string": 'x = t"{name}"',
    "except without brackets": "try: pass\n    except A, B: pass",
    "a line separator in a string": 'x = "\u2028\x0c\x85"',
}


@pytest.mark.parametrize("code", ANALYSED.values(), ids=ANALYSED)
def test_valid_code_is_analysed(code, project):
    assert [(f.code, f.place.line, f.place.column) for f in lint(project, holding(code))] == [("LK102", 4, 18)]


DEEP = {
    "2,500 terms": 'x = "a"' + " + name" * 2500,
    "1,000 alternatives": "x = name()" + " or name()" * 1000,
    "2,000 elifs": "if name == 0: x = 0" + "".join(f"\n    elif name == {n}: x = {n}" for n in range(1, 2000)),
    "1,000 chained calls": "x = name" + ".f()" * 1000,
    "3,000 brackets": "x = " + "[" * 3000 + "]" * 3000,
}


@pytest.mark.parametrize("code", DEEP.values(), ids=DEEP)
def test_deep_code_is_analysed_where_the_interpreter_allows(code, project):
    findings = [(f.code, f.place.line, f.place.column) for f in lint(project, holding(code))]
    is_refused = sys.version_info >= (3, 12) and findings == [("LK001", 1, 1)]
    assert is_refused or findings == [("LK102", 4, 18)]


def test_a_lazy_import_is_an_import(project):
    assert [finding.code for finding in lint(project, "lazy " + LEAK)] == ["LK102"]


@pytest.mark.parametrize(
    "code",
    [
        "(x): int = 1",
        "\\\n\n    x = 1",
        "x = (" + '"a"\n' * 3100 + ")",
        'x = t"{name}" t"b"',
        "x = name if 0 else(lambda:())",
    ],
    ids=range(5),
)
@pytest.mark.parametrize("shortcuts", [True, False])
def test_valid_code_that_the_parser_may_refuse_is_never_passed_over(code, shortcuts, project):
    (finding,) = lint(project, holding(code), shortcuts=shortcuts)
    assert finding.code == "LK102" or re.match("not analysed: .*(the parser|syntax)", finding.problem)
    assert finding.place.line >= 3


def test_a_function_that_the_parser_refuses_does_not_cost_the_others(project):
    assert sorted(finding.code for finding in lint(project, LEAK + holding("(x): int = 1"))) == ["LK001", "LK102"]


def test_a_syntax_error_is_placed_even_after_syntax_that_this_python_lacks(project):
    (finding,) = lint(project, 'x = t"a"\n' + holding("x = = 1"))
    assert (finding.code, finding.place.line, finding.place.column) == ("LK001", 6, 9)


SAVED = {
    "BOM": b"\xef\xbb\xbf" + LEAK.encode(),
    "latin-1": LEAK.replace("asyncpg\n\n", "asyncpg\n", 1).join(["# coding: latin-1\n", "# é"]).encode("latin-1"),
    "cp932": LEAK.replace("asyncpg\n\n", "asyncpg\n", 1).join(["# coding: cp932\n", "# "]).encode() + b"\x87\x90\n",
    "CRLF": LEAK.replace("\n", "\r\n").encode(),
    "CR": LEAK.replace("\n", "\r").encode(),
    "mixed endings": LEAK.replace("\n", "\r\n", 2).replace(":\n", ":\r").encode(),
    "no final newline": LEAK.rstrip().encode(),
    "a last comment that ends in a backslash": LEAK.encode() + b"# \\",
    "a page break": LEAK.replace("\n\n", "\n\f\n").encode(),
    "a form feed before a statement": LEAK.replace("async def", "\fasync def").encode(),
}


@pytest.mark.parametrize("source", SAVED.values(), ids=SAVED)
def test_however_it_is_saved_the_finding_is_the_same(source, project):
    (odd,), (plain,) = lint(project, source), lint(project, LEAK)
    assert (odd.place, odd.message, odd.trail) == (plain.place, plain.message, plain.trail)


@pytest.mark.parametrize("shortcuts", [True, False])
@pytest.mark.parametrize(
    "code",
    [
        "try: name()\n    except E : pass; ",
        "try: name()\n    except E \\\n    : pass; ",
        'x = f"{name!r }"; ',
        "\f    ",
    ],
)
def test_places_are_true_where_the_parser_loses_white_space(code, shortcuts, project):
    source = f"import psycopg\n\ndef ping(name):\n    {code}conn = psycopg.connect(); conn.commit()\n" + LEAK
    lines = source.split("\n")
    places = [finding.place for finding in lint(project, source, shortcuts=shortcuts)]
    assert [lines[at.line - 1][at.column - 1 : at.end_column - 1] for at in places] == [
        "psycopg.connect()",
        "pool.acquire(timeout=5)",
    ]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (LEAK.encode() + b"# \xff\n", "cannot decode.*0xff"),
        (b"# coding: klingon\n" + LEAK.encode(), "cannot decode.*klingon"),
        (b"# coding: hex\n" + LEAK.encode(), "cannot decode"),
        (LEAK.encode("utf-16"), "cannot decode"),
        (LEAK.encode("utf-16-le"), "null bytes"),
        (holding('x = "' + '\\"' * 50_000).encode(), r"unterminated string literal \(detected at line 5\)"),
        (holding('x = """').encode(), "unterminated triple-quoted"),
    ],
    ids=range(7),
)
def test_a_file_that_cannot_be_read_says_why(source, cause, project):
    (finding,) = lint(project, source)
    assert finding.code == "LK001" and re.search(cause, finding.problem)


def test_an_empty_file_and_a_broken_one_without_database_code_are_clean(project):
    assert found(project({"empty.py": "", "broken.py": "def ("})) == []


PAST_A_LIMIT = {
    "brackets": ("x = " + "[" * 500_000 + "]" * 500_000, "6,000 deep"),
    "terms": ("x = name" + "+name" * 500_000, "6,000 deep"),
    "calls": ("x = name" + ".f()" * 100_000, "6,000 deep"),
    "signs": ("x = " + "-" * 2_000_000 + "1", "6,000 deep"),
    "lambdas": ("x = " + "lambda a, b: " * 20_000 + "1", "6,000 deep"),
    "terms in an f-string": ('x = f"{name' + "+name" * 500_000 + '}"', "6,000 deep"),
    "elifs": ("if name: pass" + "\n    elif name: pass" * 20_000, "6,000 deep"),
    "items": ("x = [" + "1," * 500_000 + "]", "150,000 tokens"),
    "bytes": ("# " + "x" * 5_000_000, "4 MiB"),
    "finally blocks": (
        "\n    ".join(f"{' ' * n}try: name()\n    {' ' * n}finally:" for n in range(30)) + " name()",
        "too many combinations",
    ),
}


@pytest.mark.parametrize(("code", "limit"), PAST_A_LIMIT.values(), ids=PAST_A_LIMIT)
def test_past_a_limit_only_that_file_is_lost(code, limit, project):
    project({"huge.py": holding(code).encode(), "next.py": LEAK})
    status, out, err = spawn("leaklint", "--no-cache", "--jobs", "1", preexec_fn=capped)
    assert status == 1 and "Traceback" not in err
    assert re.fullmatch(rf"huge.py:\S+ LK001 .*{limit}.*\nnext.py:4:18: LK102 .*\n", out)


def test_odd_files_do_no_harm(project):
    names = ["with space.py", "new\nline.py", "данные.py", "-dash.py", "folder.py/inner.py", "\udcff/\udcfe.py"]
    root = project(dict.fromkeys(names, LEAK))
    (root / "loop").symlink_to(root)
    (root / "self.py").symlink_to("self.py")
    (root / "dangling.py").symlink_to("nowhere")
    (root / "endless.py").symlink_to("/dev/zero")
    with open(root / "vast.py", "wb") as sparse:
        sparse.truncate(3 * 2**30)
    for name in ("pipe.py", "requirements.txt"):
        os.mkfifo(root / name)
    for _ in ("cold", "cached"):
        status, out, _ = spawn("leaklint", "--format", "%(path)s %(code)s", preexec_fn=capped)
        refused = [f"{name}.py LK001" for name in ("self", "dangling", "endless", "pipe", "vast")]
        analysed = [f"{printable(name)} LK102" for name in names]
        assert (status, sorted(out.splitlines())) == (1, sorted(refused + analysed))


def test_a_pipe_for_a_poolers_file_is_an_error(project):
    os.mkfifo(project({"app.py": LEAK}) / "pgbouncer.ini")
    status, _, err = spawn("leaklint")
    assert status == 2 and "pgbouncer.ini: not a regular file" in err


@pytest.mark.parametrize(("mode", "status"), [('"transaction"', 1), ("${MODE}", 0), ("transactions", 2)])
def test_a_poolers_mode_is_never_misread(mode, status, project):
    listens = "import asyncpg\n\nasync def listen(conn: asyncpg.Connection):\n    await conn.execute('LISTEN jobs')\n"
    project({"app.py": listens, "pgbouncer.ini": f"[pgbouncer]\npool_mode = {mode}\n"})
    assert call().status == status


@contextmanager
def _not_root():
    """Root can read anything."""
    user = os.geteuid()
    os.seteuid(user or _NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)


def test_what_cannot_be_read_is_not_called_clean():
    with tempfile.TemporaryDirectory() as folder:  # pytest's own is closed to other users.
        root = Path(folder)
        write(root, {"pyproject.toml": ""} | dict.fromkeys(["a/shut/app.py", "closed.py", "z/open.py"], LEAK))
        assert len(found(root)) == 3  # This also loads the modules that another user may not be able to.
        for name, mode in {".": 0o755, "a/shut": 0, "closed.py": 0}.items():
            (root / name).chmod(mode)
        with _not_root():
            findings = leaklint.lint([root]).findings
    assert located(findings, root) == [
        ("a/shut/*.py", 1, "LK001"),
        ("closed.py", 1, "LK001"),
        ("z/open.py", 4, "LK102"),
    ]
    assert "Permission denied" in findings[0].problem


def test_a_bom_does_not_hide_the_first_word(project):
    settings = b'DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "CONN_MAX_AGE": 60}}\n'
    root = project({"settings.py": b"\xef\xbb\xbf" + settings})
    assert [finding.code for finding in leaklint.lint([root]).findings] == ["LK402"]
