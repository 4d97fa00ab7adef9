"""Users' own knowledge files, and the page that describes them."""

import re
from pathlib import Path
from typing import get_args

import pytest

from leaklint.cli import main
from leaklint.knowledge import schema
from tests.harness import found

PAGE = (Path(__file__).parent.parent / "docs" / "knowledge.md").read_text(encoding="utf-8")
EXAMPLE = dict(re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL))
PRINTED, COMPLAINT = re.findall(r"^```text\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
KNOWLEDGE = "lint/acme.toml"
FINDINGS = [(9, "LK102"), (10, "LK301"), (18, "LK201")]

# Read by itself, this source shows no connection and no network call.
POOL_SOURCE = """
    class Lease:
        def run(self, sql, *values):
            return self.transport.send(sql, values)

    class Pool:
        def lease(self):
            return Lease()

        def give_back(self, lease):
            self.idle.append(lease)
"""
RPC_SOURCE = """
    class BillingClient:
        def charge(self, order_id, total):
            return self.transport.send(order_id, total)
"""

both_ways = pytest.mark.parametrize("shortcuts", [True, False], ids=["shortcuts", "everything"])


def lines_and_codes(root, **options):
    return [(line, code) for _, line, code in found(root, **options)]


def acme_in(folder):
    return {f"{folder}acme/__init__.py": "", f"{folder}acme/db.py": POOL_SOURCE, f"{folder}acme/rpc.py": RPC_SOURCE}


def test_the_example_prints_what_the_page_shows(project, capsys):
    project(EXAMPLE)
    assert main(["orders.py"]) == 1
    assert capsys.readouterr().out == PRINTED


def test_the_example_needs_its_knowledge_file(project):
    assert found(project(EXAMPLE | acme_in("") | {"pyproject.toml": ""})) == []


@both_ways
@pytest.mark.parametrize("folder", ["", "src/", "services/billing/"])
def test_the_file_is_believed_over_source_in_the_project(project, folder, shortcuts):
    files = EXAMPLE | acme_in(folder)
    files[f"{folder}orders.py"] = files.pop("orders.py")
    assert lines_and_codes(project(files), shortcuts=shortcuts) == FINDINGS


@both_ways
def test_it_is_believed_through_relative_imports_and_re_exports(project, shortcuts):
    files = EXAMPLE | acme_in("") | {"acme/clients.py": "from .rpc import BillingClient\n"}
    files["acme/orders.py"] = files.pop("orders.py").replace("acme.db", ".db").replace("acme.rpc", ".clients")
    assert lines_and_codes(project(files), shortcuts=shortcuts) == FINDINGS


@both_ways
def test_the_rest_of_a_described_package_is_still_read(project, shortcuts):
    helpers = """\
        from acme.db import Pool

        def borrow(pool: Pool):
            return pool.lease()
    """
    caller = """\
        from acme.helpers import borrow

        def touch(pool):
            lease = borrow(pool)
            lease.run("SELECT 1")
    """
    files = EXAMPLE | acme_in("backend/") | {"backend/acme/helpers.py": helpers, "backend/jobs.py": caller}
    del files["orders.py"]
    assert found(project(files), shortcuts=shortcuts) == [("backend/jobs.py", 4, "LK101")]


def test_a_module_that_only_ends_with_the_same_name_is_not_described(project):
    files = EXAMPLE | acme_in("vendor/") | {"vendor/__init__.py": ""}
    files["orders.py"] = files["orders.py"].replace("from acme", "from vendor.acme")
    assert found(project(files)) == []


def test_a_file_can_let_the_source_win(project):
    assert found(project(EXAMPLE | acme_in("") | {KNOWLEDGE: "overrides-source = false\n" + EXAMPLE[KNOWLEDGE]})) == []


@both_ways
def test_functions_and_variables_can_be_described(project, shortcuts):
    names = """
        [names]
        "acme.db.shared" = { value = "Pool" }
        "acme.rpc.call" = { does = "network", runs = "await" }
    """
    files = {
        KNOWLEDGE: EXAMPLE[KNOWLEDGE] + names,
        "acme/db.py": "shared = None\n",
        "acme/rpc.py": "async def call(name):\n    return name\n",
        "orders.py": """\
            from acme import db, rpc

            async def pay():
                with db.shared.lease():
                    later = rpc.call("audit")
                    await rpc.call("charge")
                await later
        """,
    }
    assert lines_and_codes(project(EXAMPLE | files), shortcuts=shortcuts) == [(6, "LK201")]


def test_a_pattern_does_not_stand_for_a_block_or_a_loop(project):
    source = """\
        import acme

        def pay(pool: acme.db.Pool):
            with pool.lease(), acme.rpc.BillingClient() as billing:
                for invoice in acme.rpc.BillingClient():
                    billing.charge(invoice)
    """
    assert lines_and_codes(project(EXAMPLE | {"orders.py": source})) == [(6, "LK201")]


@both_ways
def test_a_folder_gives_all_its_files_and_a_plain_driver_takes_three_lines(project, shortcuts):
    report = """\
        import ledgerdb

        def report(name):
            conn = ledgerdb.connect()
            conn.cursor().execute(f"SELECT * FROM entries WHERE name = '{name}'")
    """
    root = project(EXAMPLE | {"pyproject.toml": '[tool.leaklint]\nknowledge = ["lint"]', "report.py": report})
    assert lines_and_codes(root, shortcuts=shortcuts) == [*FINDINGS, (4, "LK101"), (5, "LK301")]


def test_a_file_may_share_its_name_with_a_built_in_one(project):
    settings = '[tool.leaklint]\nknowledge = ["http.toml"]'
    root = project(EXAMPLE | {"pyproject.toml": settings, "http.toml": EXAMPLE[KNOWLEDGE]})
    assert lines_and_codes(root) == FINDINGS


def complaint_about(root, capsys):
    assert main(["orders.py"]) == 2
    printed = capsys.readouterr()
    assert printed.out == ""
    return printed.err.replace(str(root), "/srv/shop")


def test_the_mistake_on_the_page(project, capsys):
    root = project(EXAMPLE | {KNOWLEDGE: EXAMPLE[KNOWLEDGE].replace('"acquire"', '"aquire"')})
    assert complaint_about(root, capsys) == COMPLAINT


MISTAKES = {
    "typs = {}": "typs: unknown key; did you mean 'types'?",
    "format = 2\nnovelty = 1": "format: format 2 needs a newer leaklint; this one reads format 1",
    "format = '1'": "format: '1' is not a valid value (one of: 1)",
    "language = 'Python'":
        "language: 'Python' is not a valid value (one of: javascript, python); did you mean 'python'?",
    "types = 3": "types: expected a table",
    "types.A.names = 'acme.A'": "types.A.names: expected a list",
    "types.A.names = [1]": "types.A.names[0]: expected a string",
    "types.A.pooled = 'yes'": "types.A.pooled: expected true or false",
    "types.A.implicit_begin = 'never'": "types.A.implicit_begin: unknown key; did you mean 'implicit-begin'?",
    "types.A.members.get = 'network'": "types.A.members.get: expected a table",
    "types.A.size = [{ option = 'n', default = '5' }]": "types.A.size[0].default: expected a whole number",
    "types.A.size = [{ option = '0' }]": "types.A.size[0].option: give the option's keyword too, as in `0|max_size`",
    "types.A.checks.pooler = { when = [] }": "types.A.checks.pooler.repair: this key is required",
    "names.acme.connect.does = 'network'": "names.acme.connect: unknown key",
    "names.'a.b'.retruns = 'A'": "names.\"a.b\".retruns: unknown key; did you mean 'returns'?",
    "names.'a.b'.returns = 'Leese'\n[types.Lease]":
        "names.\"a.b\".returns: no type is called 'Leese'; did you mean 'Lease'?",
    "names.'a.b'.returns = 'self'": 'names."a.b": `self` has a meaning only in the members of a type',
    "names.'a.b'.does = 'acquire'":
        'names."a.b": `does = "acquire"` needs `returns`, naming a type whose role is connection',
    "types.A.new.does = 'build'": 'types.A.new: `does = "build"` needs to give a type whose role is pool',
    "names.'a.b'.sql = '0'": 'names."a.b": `sql` needs `does = "query"`',
    "names.'a.b'.argument = '0, conn'": "names.\"a.b\".argument: '0, conn' does not name an argument as `0|query` does",
    "names.'a.b'.cases = [{ when = ['x = 1'] }]": "names.\"a.b\".cases[0].when[0]: cannot read the condition 'x = 1'",
    "types.A.unlimited = ['size > many']": "types.A.unlimited[0]: 'many' is not a number, in 'size > many'",
    "types.A.extends = 'pep249.Conection'":
        "types.A.extends: no type is called 'pep249.Conection'; did you mean 'pep249.Connection'?",
    "types.A.extends = 'B'\ntypes.B.extends = 'A'": "types.A.extends: this goes round in a circle, through acme.A",
    "types.A = { role = 'pool', names = ['a.*Pool'] }":
        "types.A.names: 'a.*Pool' gives a pool, so it must be spelled out, with no `*`",
    "types.A.belongs-to = 'A'": "types.A.belongs-to: this must name a connection or a session",
    "types.A.members.with.does = 'enter'": "types.A.members.with: a block cannot do 'enter' as it begins or ends",
    "[types.A": "Expected ']' at the end of a table declaration (at end of document)",
}  # fmt: skip


@pytest.mark.parametrize(("text", "message"), MISTAKES.items(), ids=list(MISTAKES))
def test_a_mistake_is_one_line_with_the_file_and_the_key(project, capsys, text, message):
    root = project(EXAMPLE | {KNOWLEDGE: text})
    assert complaint_about(root, capsys) == f"leaklint: /srv/shop/{KNOWLEDGE}: {message}\n"


def test_a_missing_file_is_an_error(project, capsys):
    root = project(EXAMPLE)
    (root / KNOWLEDGE).unlink()
    assert complaint_about(root, capsys) == f"leaklint: /srv/shop/{KNOWLEDGE}: No such file or directory\n"


def documented(section):
    """The words in the first column of the tables under a heading."""
    text = PAGE.partition(f"### {section}\n")[2].partition("\n#")[0]
    return {word for cell in re.findall(r"^\| (`.*?) \|", text, re.MULTILINE) for word in re.findall(r"`(.*?)`", cell)}


@pytest.mark.parametrize(
    ("section", "accepted"),
    [
        ("The file", schema.Library.__struct_encode_fields__),
        ("Members", schema.Member.__struct_encode_fields__),
        ("Types", schema.Type.__struct_encode_fields__),
        ("Checks", schema.Check.__struct_encode_fields__),
        ("Actions", get_args(schema.Action)),
    ],
)
def test_every_documented_key_is_still_accepted(section, accepted):
    assert documented(section)
    assert documented(section) - set(accepted) == set()
