"""Full sorts, and DISTINCT ON above them, give heap's rows."""

import pytest

from support.vectors import CRAMPED, MODES, PARALLEL, SERIAL, check

ORDERS = [
    "weight DESC",
    "shop NULLS FIRST, big DESC",
    "price, rate DESC",
    "kind DESC NULLS LAST, url",
    'kind COLLATE "und-x-icu", grade, paid',
    "span DESC, moment",
    "left(repeat('long ', 4) || url, id % 40) DESC",
    "ARRAY[shop, change], id::oid",
]


@pytest.mark.parametrize("settings", MODES.values(), ids=MODES)
def test_orders(sales, settings):
    sales.colonnade.set(**settings, enable_gathermerge="off")
    for order in ORDERS:
        check(sales, f"SELECT id, rate FROM sale ORDER BY {order}, id", "Sort", ordered=True)


def test_a_few_sorted_runs_keep_their_ties_in_order(twin):
    twin.execute("CREATE TABLE t AS SELECT n, n % 6000 AS place FROM generate_series(0, 29999) n; ANALYZE t")
    twin.set(**SERIAL)
    for key in ("place / 200", "place / 200 * 7 + n / 6000", "place", "-(place / 200) DESC"):
        check(twin, f"SELECT n FROM t ORDER BY {key}, n", "Sort", ordered=True)


def test_rows_that_all_tie_in_a_sort_that_spills(sales):
    sales.set(**CRAMPED)
    for order in ("paid", "id / 19000", "grade, paid DESC"):
        check(
            sales,
            f"SELECT {order.removesuffix(' DESC').replace('grade', 'grade::text')} FROM sale ORDER BY {order}",
            "Sort",
            ordered=True,
        )


def test_first_rows_below_a_gather(sales):
    sales.colonnade.set(**PARALLEL | {"parallel_leader_participation": "off", "max_parallel_workers_per_gather": 1})
    query = "SELECT DISTINCT ON (shop, paid) shop, paid, id FROM sale ORDER BY paid, shop, weight DESC, id"
    assert check(sales, query, "Sort")["ColonnadeSort"]["First Rows"] == "1"
    assert any("Sort Key" in line for line in sales.colonnade.column(f"EXPLAIN VERBOSE {query}"))


@pytest.mark.parametrize("settings", [SERIAL, SERIAL | CRAMPED])
def test_a_deep_offset_sorts_only_what_is_returned(sales, settings):
    sales.set(**settings)
    for order in ORDERS:
        for limit in (
            "OFFSET 15000 LIMIT 3",
            "OFFSET 19950",
            "OFFSET 30000",
            "OFFSET 9000 FETCH FIRST 2 ROWS WITH TIES",
        ):
            query = f"SELECT id FROM sale ORDER BY {order}, id {limit}"
            check(sales, query, "Sort", ordered=True)
    assert (
        sales.plan("SELECT id FROM sale ORDER BY url OFFSET 15000 LIMIT 3", analyze=True)["ColonnadeSort"][
            "Actual Rows"
        ]
        == 3
    )
    assert sales.compare("SELECT 1 / (id - 7) FROM sale ORDER BY id OFFSET 15000 LIMIT 3").sqlstate == "22012"


@pytest.mark.parametrize("settings", [SERIAL, PARALLEL])
def test_a_limit_that_is_a_parameter(sales, settings):
    sales.colonnade.set(**settings, plan_cache_mode="force_generic_plan")
    sales.execute("PREPARE top (int, int) AS SELECT id FROM sale ORDER BY price, id LIMIT $1 OFFSET $2")
    for counts in ("5, 0", "0, 0", "3, 7000", "NULL, 19000", "4, NULL", "2000000000, 19000"):
        check(sales, f"EXECUTE top ({counts})", "TopN", ordered=True)
    assert sales.compare("EXECUTE top (-1, 0)").sqlstate == "2201W"
    query = "SELECT n, ARRAY(SELECT id FROM sale ORDER BY price, id LIMIT n) FROM unnest(ARRAY[2, 9, 1]) n"
    check(sales, query, "TopN")


def test_a_sort_that_outgrows_work_mem(sales):
    sales.set(work_mem="2MB")
    query = "SELECT id, repeat(kind, 40) FROM sale ORDER BY shop, id"
    check(sales, query, "Sort", ordered=True)
    assert sales.plan(query, analyze=True)["ColonnadeSort"]["Disk Usage"] > 0


def test_distinct_on_keeps_only_the_first_rows(sales):
    sales.set(work_mem="256kB")
    query = "SELECT DISTINCT ON (shop) shop, url FROM sale ORDER BY shop, moment DESC, id"
    check(sales, query, "Sort", ordered=True)
    assert sales.plan(query, analyze=True)["ColonnadeSort"]["Disk Usage"] == 0


def test_distinct_on_with_any_keys(sales):
    for keys in ("kind, paid", "grade", "rate", "weight", "span"):
        for order in ("price DESC", "rate", "weight DESC NULLS LAST", "shop NULLS FIRST", "url"):
            check(sales, f"SELECT DISTINCT ON ({keys}) id FROM sale ORDER BY {keys}, {order}, id", "Sort", ordered=True)


def test_toasted_keys(sales):
    sales.execute("UPDATE sale SET url = repeat(url, 9000) WHERE id % 5000 = 1")
    check(sales, "SELECT id FROM sale ORDER BY url, id", "Sort", ordered=True)


def test_rescans(sales):
    for factor in ("n", "2"):
        ids = f"SELECT id FROM sale ORDER BY shop * {factor}, id OFFSET 0"
        check(sales, f"SELECT (SELECT (array_agg(id + n))[777] FROM ({ids}) s) FROM unnest(ARRAY[1, -1]) n", "Sort")


def test_merge_joins_keep_their_sorts(sales):
    sales.set(enable_hashjoin="off", enable_nestloop="off")
    assert "Sort" in check(sales, "SELECT count(*) FROM sale a JOIN sale b USING (url)", "Sort")


def test_a_sort_that_spills_and_whose_first_key_has_few_values(twin):
    twin.execute("""
        CREATE TABLE t AS
        SELECT (ARRAY[3, NULL, 9223372036854775807, -9223372036854775808, 4])[1 + n % 5]::bigint AS a,
               nullif(n * 7919 % 5003, 7) AS b, n FROM generate_series(1, 60000) n;
        ANALYZE t""")
    twin.set(max_parallel_workers_per_gather=0, work_mem="64kB")
    for keys in ("a, b", "a DESC, b NULLS FIRST", "a NULLS FIRST, b DESC", "a, b / 7.0"):
        check(twin, f"SELECT * FROM t ORDER BY {keys}, n", "Sort", ordered=True)
