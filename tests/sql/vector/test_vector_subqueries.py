"""Subqueries in and around vector nodes give heap's rows."""

import pytest

from support.vectors import PARALLEL, SERIAL, check, load_sales

MEMBERSHIPS = [
    "shop NOT IN (SELECT number FROM shop WHERE number > 200)",
    "shop NOT IN (SELECT number FROM shop)",
    "100 / change NOT IN (SELECT number FROM shop WHERE tax < 0)",
    "kind IN (SELECT favourite FROM shop)",
    "rate IN (SELECT tax FROM shop)",
    "span IN (SELECT span FROM sale WHERE id = 3)",
]
SOME_SHOPS = "(SELECT * FROM shop WHERE town = 'town 3' AND number > 0 OR number IS NULL) shop"
CORRELATED = [
    "SELECT number, (SELECT count(*) + 1 FROM sale WHERE shop = number AND paid) FROM {}",
    "SELECT number FROM {} WHERE tax < (SELECT avg(price) / 40 FROM sale WHERE number = shop AND kind = favourite)",
    "SELECT number FROM {} WHERE (SELECT max(url) FROM sale WHERE id = number AND paid) IS NULL",
    "SELECT number FROM {} WHERE (SELECT max(id) / min(shop) FROM sale WHERE shop = number AND shop < 300) > 100",
    "SELECT town, sum(tax) FROM {} WHERE (SELECT count(price) FROM sale WHERE rate = tax) > 300 GROUP BY 1",
    """SELECT n FROM generate_series(1, 400) n LEFT JOIN {} ON number = n
       WHERE (SELECT count(*) FROM sale WHERE shop = number) < (SELECT sum(id) / 10000 FROM sale WHERE shop = n)""",
    """SELECT id FROM sale WHERE id IN (SELECT number FROM {}
       WHERE tax > (SELECT min(price) FROM sale s JOIN shop t ON s.id = t.number WHERE s.shop = shop.number))""",
]


@pytest.fixture
def sales(twin):
    load_sales(twin)
    twin.set(**SERIAL)
    return twin


def has_subplan(session, query):
    return any("SubPlan" in line for line in session.column(f"EXPLAIN {query}"))


@pytest.mark.parametrize("settings", [SERIAL, PARALLEL])
def test_membership(sales, settings):
    sales.colonnade.set(**settings)
    for test in MEMBERSHIPS:
        plan = check(sales, f"SELECT {test}, count(*) FROM sale GROUP BY 1", "Aggregate")
        assert plan["ColonnadeScan"]["Row by Row"] == [], test
    others = "SELECT count(*) FROM sale WHERE shop NOT IN (SELECT number FROM shop WHERE number < n)"
    check(sales, f"SELECT ({others}) FROM unnest(ARRAY[50, 0, 200]) n", "Scan")


def test_a_hashed_subquery_under_a_variance_sees_new_parameters(sales):
    value = "((shop, 1) IN (SELECT number, 1 FROM shop WHERE number < n))::int"
    check(sales, f"SELECT (SELECT variance({value}) FROM sale) FROM unnest(ARRAY[50, 200]) n", "Scan")


def test_correlated_aggregates_become_joins(sales):
    for query in CORRELATED:
        check(sales, query.format(SOME_SHOPS), "Aggregate")
        assert not has_subplan(sales.colonnade, query.format(SOME_SHOPS)), query


def test_correlated_aggregates_that_stay(sales):
    sales.execute("CREATE INDEX ON sale (id)")
    for query in (
        f"SELECT (SELECT sum(1000 / (shop - 1)) FROM sale WHERE shop = number) FROM {SOME_SHOPS} WHERE number > 1",
        f"SELECT (SELECT count(*) FROM sale WHERE shop = number AND price > tax) FROM {SOME_SHOPS}",
        "SELECT (SELECT sum(price) FROM sale WHERE id = n) FROM generate_series(1, 2) n",
    ):
        sales.execute(query)
        assert has_subplan(sales.colonnade, query), query


def test_subqueries_of_heap_partitions_stay(twin):
    load_sales(twin, partitioned=True)
    query = "SELECT (SELECT count(*) FROM sale WHERE shop = number) FROM shop"
    assert not has_subplan(twin.colonnade, query)
    assert has_subplan(twin.heap, query)


def test_side_effects_of_a_subquery_all_happen_in_order(sales):
    sales.execute("CREATE SEQUENCE ticket")
    for source in ("sale", "(SELECT id FROM sale OFFSET 0) s"):
        tickets = f"(SELECT id, nextval('ticket') AS a, nextval('ticket') AS b FROM {source}) t"
        check(sales, f"SELECT count(id) FROM {tickets}", "Aggregate")
        check(sales, f"SELECT max(b - a) FROM {tickets}", "Aggregate")
        sales.execute("SELECT currval('ticket')")


def test_a_hashed_exists_is_never_null(sales):
    for key in ("shop", "id"):
        for rows in ("true", "number > 100"):
            exists = f"EXISTS (SELECT FROM shop WHERE number = {key} AND {rows})"
            plan = check(sales, f"SELECT {exists}, count(*) FROM sale GROUP BY 1", "Aggregate")
            assert plan["ColonnadeScan"]["Row by Row"] == []
            check(sales, f"SELECT count(*) FROM sale WHERE paid OR NOT {exists}", "Aggregate")
