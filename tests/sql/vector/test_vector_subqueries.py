"""Subqueries in and around vector nodes give heap's rows."""

import pytest

from support import needs_18
from support.vectors import CRAMPED, MODES, PARALLEL, SERIAL, check, load_sales
from support.versions import ON_17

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
    "SELECT number, (SELECT count(*) FROM sale WHERE shop = number AND price > tax) FROM {}",
    "SELECT number, (SELECT sum(id::numeric - number) FROM sale WHERE shop = number) FROM {}",
    "SELECT number FROM {} WHERE tax = 0 OR EXISTS (SELECT FROM sale WHERE shop = number AND price < tax * 0.5)",
    "SELECT number, NOT EXISTS (SELECT FROM sale WHERE shop = number AND kind <> favourite) FROM {}",
    "SELECT count(*) FILTER (WHERE EXISTS (SELECT FROM sale WHERE id = number AND url > town)) FROM {}",
    """WITH c AS MATERIALIZED (SELECT shop, sum(price) AS total FROM sale GROUP BY shop, kind)
       SELECT shop, total FROM c WHERE total > (SELECT avg(total) FROM c d WHERE d.shop = c.shop)""",
]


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


@pytest.mark.parametrize("settings", MODES.values(), ids=MODES)
def test_a_lookup_becomes_a_join_that_fails_only_for_a_row_that_asks(sales, settings):
    sales.execute("CREATE TABLE name (n int, name varchar(9)); INSERT INTO name VALUES (1, NULL), (5, 'a'), (5, 'a')")
    sales.execute("INSERT INTO name SELECT n, n FROM generate_series(10, 3000) n; ANALYZE name")
    sales.heap.execute("CREATE INDEX ON name (n)")
    sales.colonnade.set(**settings)
    lookup = "(SELECT name FROM name WHERE n = shop)"
    for query in (
        f"SELECT id, {lookup} FROM sale WHERE shop <> 5",
        f"SELECT count(CASE WHEN shop <> 5 THEN {lookup} END) FROM sale",
        "SELECT id, (SELECT 1 FROM name WHERE n = shop AND n > 5) FROM sale",
    ):
        plan = check(sales, query, "Aggregate")
        assert "ColonnadeHashJoin" in plan or (ON_17 and "Hash Join" in plan), query
        assert not has_subplan(sales.colonnade, query), query
    assert sales.compare(f"SELECT max({lookup}) FROM sale").sqlstate == "21000"
    assert sales.colonnade.execute(f"SELECT {lookup} FROM sale WHERE shop > 5").description[0].display_size == 9


@needs_18("separate grouping expressions")
def test_a_subquery_in_a_grouping_key_becomes_a_join(sales):
    key = "(SELECT max(town) FROM shop WHERE number = shop)"
    for keys in ("1, 2", "ROLLUP (1, 2)", f"1, 2 HAVING {key} > 'town 2'"):
        query = f"SELECT {key}, paid, count(*) FROM sale GROUP BY {keys}"
        check(sales, query, "HashJoin")
        assert not has_subplan(sales.colonnade, query), query


def test_correlated_aggregates_that_stay(sales):
    sales.execute("CREATE INDEX ON sale (id)")
    for query in (
        f"SELECT (SELECT sum(1000 / (shop - 1)) FROM sale WHERE shop = number) FROM {SOME_SHOPS} WHERE number > 1",
        "SELECT (SELECT count(*) FROM sale WHERE id = number OR shop = 3) FROM shop WHERE tax = 0",
        "SELECT (SELECT sum(price) FROM sale WHERE id = n) FROM generate_series(1, 2) n",
    ):
        sales.execute(query)
        assert has_subplan(sales.colonnade, query), query


def test_a_subquery_that_stops_in_its_first_rows_reads_them_once(sales):
    first = "SELECT b.url || b.price FROM sale b WHERE b.id % 500 > a.id % {} AND 7 / b.id >= 0 LIMIT 1"
    for spread, most_vectors in ((3, 4), (400, 4), (505, 1000)):
        query = f"SELECT id, ({first.format(spread)}) FROM sale a WHERE id < 2000"
        check(sales, query, "Scan")
        scans = [node for node in sales.plan(query, analyze=True).nodes if node.get("Alias") == "b"]
        assert scans[0]["Actual Loops"] > 1000
        assert scans[0]["Vectors Read"] < most_vectors


def test_unsealed_rows_that_are_scanned_again_and_again_are_read_once(sales):
    """The parameter is above the scan, and so doesn't show that it will be repeated."""
    sales.execute("CREATE TABLE few (n int, note text)")
    for first in range(0, 900, 100):
        sales.execute(f"INSERT INTO few SELECT nullif(n, 5), n % 3 FROM generate_series({first}, {first} + 99) n")
    sales.execute("DELETE FROM few WHERE n = 7; ANALYZE few")

    def repeated_scan():
        query = "SELECT id, (SELECT sum(n + a.id) FROM few WHERE note ~ '[12]') FROM sale a WHERE id < 500"
        check(sales, query, "Scan")
        return next(node for node in sales.plan(query, analyze=True).nodes if node.get("Alias") == "few")

    scan = repeated_scan()
    assert scan["Actual Loops"] > 400
    assert 0 < scan["Unsealed Rows"] < 3000
    sales.execute("VACUUM FULL few")
    assert repeated_scan()["Vectors Read"] > 400, "copies would lose the dictionary"


def test_in_with_several_columns_as_a_value(sales):
    for rows in ("true", "number > 0 AND favourite > ''", "favourite IS NULL", "tax < 0"):
        for test in (
            f"(shop, kind) IN (SELECT number, favourite FROM shop WHERE {rows})",
            f"(shop, kind, change * 0.5) NOT IN (SELECT number, favourite, tax FROM shop WHERE {rows})",
        ):
            plan = check(sales, f"SELECT {test}, count(*) FROM sale GROUP BY 1", "Aggregate")
            assert "no vector form" not in str(plan.explained)
    test = "(shop, kind) IN (SELECT number, favourite FROM shop WHERE number < n)"
    sales.execute(f"SELECT (SELECT count(*) FROM sale WHERE ({test}) IS NULL) FROM unnest(ARRAY[0, 50, 200]) n")


@pytest.mark.parametrize("settings", MODES.values(), ids=MODES)
def test_not_in_with_several_columns(sales, settings):
    sales.colonnade.set(**settings)
    for rows in ("true", "number > 0", "favourite > ''", "number > 0 AND favourite > ''", "tax < 0"):
        query = f"SELECT id FROM sale WHERE (shop, url) NOT IN (SELECT number, 'x' || favourite FROM shop WHERE {rows})"
        sales.execute(query)
        query = f"SELECT id FROM sale WHERE (shop, change) NOT IN (SELECT number, tax::int FROM shop WHERE {rows})"
        sales.execute(query)
    query = "SELECT id FROM sale WHERE (id, grade::text) NOT IN (SELECT shop, kind FROM sale WHERE id BETWEEN 3 AND 4)"
    assert check(sales, query, "HashJoin")["ColonnadeHashJoin"]["Join Type"].endswith("Anti")


def test_not_in_of_more_rows_than_postgresql_would_hash(sales):
    sales.colonnade.set(**CRAMPED)
    for rows in ("SELECT id FROM sale WHERE id > 99", "SELECT shop FROM sale"):
        check(sales, f"SELECT id FROM sale WHERE shop NOT IN ({rows})", "HashJoin")


def test_a_subquery_that_can_fail_runs_once_for_each_value(sales):
    town = "(SELECT DISTINCT 100 / number FROM shop WHERE number = change AND number <> 0 AND tax <> rate)"
    for query in (f"SELECT id, {town} FROM sale", f"SELECT sum(id) FROM sale WHERE {town} > 1"):
        query = query.replace("rate", "1")
        check(sales, query, "Scan")
        assert max(node["Actual Loops"] for node in sales.plan(query, analyze=True).nodes) <= 200
    check(sales, "SELECT (SELECT rate::text || tax FROM shop WHERE number = 31 LIMIT 1) FROM sale", "Scan")
    assert sales.compare("SELECT (SELECT town FROM shop WHERE number = change) FROM sale").sqlstate == "21000"


def test_groups_are_kept_over_a_rescan(sales):
    groups = "SELECT shop, sum(price) AS total FROM sale GROUP BY shop"
    query = f"SELECT (SELECT count(*) FROM ({groups}) g WHERE total > n) FROM generate_series(2900, 3000, 10) n"
    check(sales, query, "Aggregate")
    assert sales.plan(query, analyze=True)["ColonnadeScan"]["Actual Loops"] == 1
    for other in ("sum(price + n)", "count(*) FILTER (WHERE id > n)"):
        check(sales, query.replace("sum(price)", other), "Aggregate")


def test_nested_hashed_subqueries_take_linear_time(sales):
    query = "SELECT id FROM sale WHERE id < 9"
    for _ in range(24):
        query = f"SELECT id FROM sale WHERE id < 5 OR id IN ({query})"
    sales.set(statement_timeout="60s")
    check(sales, query, "Scan")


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


def test_the_order_of_a_sorted_subquery_stays(sales):
    value = "(SELECT max(town) FROM shop WHERE number = shop)"
    rows = "(SELECT * FROM sale ORDER BY id DESC LIMIT 300) s"
    for query in (f"SELECT id, {value} FROM {rows}", f"SELECT array_agg({value}) FROM (SELECT * FROM {rows}) t"):
        assert sales.colonnade.rows(query) == sales.heap.rows(query), query


def test_a_subquery_fails_only_for_the_rows_within_a_limit(sales):
    sales.execute("CREATE TABLE name AS SELECT least(n, 19999) AS n FROM generate_series(1, 20000) n; ANALYZE name")
    for value in ("(SELECT n FROM name WHERE n = id)", "(SELECT 100 / count(*) FROM name WHERE n = id)"):
        sales.execute(f"SELECT id, {value} FROM sale ORDER BY id LIMIT 200")


def test_a_subquery_that_depends_on_a_type_without_a_hash(sales):
    sales.execute("CREATE TABLE fee AS SELECT (n % 90)::money AS m FROM generate_series(1, 1500) n; ANALYZE fee")
    sales.execute("SELECT m, (SELECT count(*) FROM fee b WHERE b.m > a.m) FROM fee a")


def test_a_chain_of_ctes_is_planned_in_linear_time(sales):
    links = (f"c{i + 1} AS (SELECT id FROM (TABLE c{i}) a JOIN (TABLE c{i}) b USING (id))" for i in range(45))
    ctes = f"WITH c0 AS (SELECT id FROM sale WHERE id < 5), {', '.join(links)}"
    sales.execute(f"{ctes} SELECT count(*) FROM sale WHERE id NOT IN (TABLE c45) AND 7 / id < 3")


def test_a_stored_cte_is_read_no_further_than_on_heap(sales):
    rows = "WITH c AS MATERIALIZED (SELECT 1 / (n - 1500) AS x, n % 300 AS k FROM generate_series(1, 2000) n)"
    sales.execute(f"{rows} SELECT x, (SELECT count(*) FROM shop WHERE number < k) FROM (TABLE c) s LIMIT 1000")


def test_a_chain_of_unions_is_estimated_in_linear_time(sales):
    links = (f"c{i + 1} AS (SELECT * FROM (TABLE c{i} UNION ALL TABLE c{i}) u GROUP BY 1, 2)" for i in range(45))
    sales.execute(f"WITH c0 AS (SELECT shop, paid FROM sale GROUP BY 1, 2), {', '.join(links)} TABLE c45")


def test_in_with_several_columns_runs_its_subquery_once(sales):
    sales.execute("CREATE SEQUENCE seed")
    sample = "SELECT number, favourite FROM shop TABLESAMPLE system (100) REPEATABLE (nextval('seed'))"
    sales.execute(f"SELECT count(*) FROM sale WHERE ((shop, kind) IN ({sample})) IS NULL")
    sales.execute("SELECT nextval('seed')")
    query = "SELECT count(*) FROM sale WHERE ((shop, kind) IN (SELECT number, favourite FROM shop)) IS NULL"
    assert {node["Actual Loops"] for node in sales.plan(query, analyze=True).nodes} == {1}
