import re
from pathlib import Path

import pytest

from leaklint.report import manual
from leaklint.rules.rule import all_rules
from tests.commands import call

PAGES = Path(__file__).parent.parent / "docs" / "rules"


def test_the_pages_are_not_stale(tmp_path):
    call("rules", "--write-pages", str(tmp_path))
    fresh, committed = ({path.name: path.read_bytes() for path in folder.iterdir()} for folder in (tmp_path, PAGES))
    assert committed == fresh, "run: leaklint rules --write-pages docs/rules"


@pytest.mark.parametrize("code", all_rules())
def test_a_page_has_every_section(code):
    page = manual.page(all_rules()[code])
    headings = re.findall(r"^## (.*)\n\n[^#]", page, re.MULTILINE)
    required = [heading for heading in headings if heading != "The fix"]
    assert required[:5] == ["What goes wrong", "How it shows", "When it stays silent", "Bad", "Good"]


def test_explain_takes_a_code_or_a_name():
    page = (PAGES / "LK102.md").read_text()
    assert call("explain", "lk102") == call("explain", "release-not-guaranteed") == (0, page, "")
    status, _, err = call("explain", "never-relased")
    assert status == 2 and "did you mean 'never-released'" in err


def test_rules_lists_each_with_its_level():
    rows = [line.split()[:3] for line in call("rules").out.splitlines()]
    assert [code for code, _, _ in rows] == list(all_rules())
    assert ["LK102", "release-not-guaranteed", "error"] in rows and ["LK205", "query-in-loop", "off"] in rows
