import pytest

from benchmarks.planted import outcomes, plants_in, sample
from benchmarks.planted_sites import KINDS

STORE = """\
from sqlalchemy import create_engine, text

engine = create_engine("postgresql://db/shop")


def price(item):
    with engine.connect() as conn:
        row = conn.execute(text("SELECT price FROM items WHERE id = :id"), {"id": item}).one()
    return row.price


def stock():
    conn = engine.connect()
    try:
        return conn.execute(text("SELECT count(*) FROM items")).scalar()
    finally:
        conn.close()
"""


@pytest.fixture
def planted_in(tmp_path):
    def plants(source, name="store.py"):
        (tmp_path / "pyproject.toml").write_text("")
        (tmp_path / name).write_text(source)
        return list(plants_in(tmp_path))

    return plants


def found_by_kind(plants, tmp_path):
    return {plant.kind: found for plant, found in outcomes(plants, tmp_path / "cache")}


def test_each_kind_is_planted_and_found_and_the_file_is_left_alone(planted_in, tmp_path):
    assert found_by_kind(planted_in(STORE), tmp_path) == dict.fromkeys(KINDS, True)
    assert (tmp_path / "store.py").read_text() == STORE


def test_plants_on_an_unknown_library_are_missed(planted_in, tmp_path):
    plants = planted_in(STORE.replace("sqlalchemy", "unheard_of"))
    assert found_by_kind(plants, tmp_path) == dict.fromkeys(KINDS, False)


def test_a_finding_that_was_there_before_does_not_count(planted_in, tmp_path):
    plants = planted_in(STORE.replace('text("SELECT price', 'text(f"SELECT price').replace(":id", ":id AND a = {item}"))
    assert found_by_kind(plants, tmp_path)["f-string"] is False


@pytest.mark.parametrize("last", ["conn.commit()", "finish(conn)", "scoped_session"])
def test_a_with_stays_where_something_else_may_release(planted_in, last):
    plants = planted_in(STORE.replace("    return row", f"        {last}\n    return row"))
    assert {plant.kind for plant in plants} == set(KINDS) - {"no-with"}


def test_nothing_is_planted_in_test_code(planted_in):
    assert planted_in(STORE, "test_store.py") == []


def test_a_seed_chooses_the_same_few_sites_of_each_kind(planted_in):
    plants = planted_in(STORE * 5)
    chosen = list(sample(plants, 2, seed=1))
    assert [plant.kind for plant in chosen] == [kind for kind in KINDS for _ in range(2)]
    assert chosen == list(sample(plants, 2, seed=1)) != list(sample(plants, 2, seed=2))
