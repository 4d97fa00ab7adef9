import leaklint
from tests.harness import FIXTURES, found, located

DEMO = FIXTURES / "demo"


def test_the_demos_leaks_are_found():
    assert found(DEMO, ignore=["LK203"]) == [
        ("shop/db.py", 10, "LK402"),
        ("shop/routes/orders.py", 21, "LK201"),
        ("shop/routes/stock.py", 10, "LK102"),
        ("shop/routes/stock.py", 27, "LK301"),
    ]


def test_a_finding_leads_to_the_call_in_another_file():
    (finding,) = leaklint.lint([DEMO], select=["LK201"]).findings
    assert (finding.trail[-1].path, finding.trail[-1].line) == (str(DEMO / "shop" / "payments.py"), 11)


def test_the_readme_shows_a_real_finding():
    (finding,) = leaklint.lint([DEMO], select=["LK102"]).findings
    ((path, line, code),) = located([finding], FIXTURES.parent)
    readme = (FIXTURES.parent / "README.md").read_text(encoding="utf-8")
    assert f"{path}:{line}:{finding.place.column}: {code} {finding.message}\n" in readme
