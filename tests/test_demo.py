import leaklint
from tests.commands import call
from tests.harness import FIXTURES, found

DEMO = FIXTURES / "demo"


def test_the_demos_leaks_are_found():
    assert found(DEMO) == [
        ("shop/db.py", 10, "LK402"),
        ("shop/routes/orders.py", 21, "LK201"),
        ("shop/routes/orders.py", 32, "LK203"),
        ("shop/routes/stock.py", 10, "LK102"),
        ("shop/routes/stock.py", 27, "LK301"),
    ]


def test_a_finding_leads_to_the_call_in_another_file():
    (finding,) = leaklint.lint([DEMO], select=["LK201"]).findings
    assert (finding.trail[-1].path, finding.trail[-1].line) == (str(DEMO / "shop" / "payments.py"), 11)


def test_the_readme_shows_a_real_finding(monkeypatch):
    monkeypatch.chdir(FIXTURES.parent)
    monkeypatch.setenv("COLUMNS", "120")
    monkeypatch.setenv("NO_COLOR", "1")
    shown = call("--format", "full", "--select", "LK102", "fixtures/demo").out.strip()
    assert f"```text\n{shown}\n```" in (FIXTURES.parent / "README.md").read_text(encoding="utf-8")
