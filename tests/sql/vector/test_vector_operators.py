"""Grouping, top-N and joins give heap's rows: alone, in parallel, short of memory and over partitions."""

import pytest

from support.vectors import CRAMPED, MODES, PARALLEL, SERIAL, check, load_sales

AGGREGATES = [
    "count(*), count(shop), sum(shop), sum(big), avg(change), avg(big), min(id), max(day)",
    "bool_and(paid), bool_or(paid), min(span) = '3 min', max(at), any_value(id) > 0",
    "sum(price), avg(price), sum(rate), avg(rate), min(price), trim_scale(max(rate)), sum(price * big * big)",
    "sum(weight), avg(weight), avg(ratio), sum(ratio), min(weight) + 0, max(weight) + 0, min(kind), max(url)",
    "var_pop(shop), stddev(big), variance(price), stddev_pop(price * id), round(stddev(ratio)::numeric, 6)",
    "count(DISTINCT shop), sum(DISTINCT change), count(DISTINCT url) FILTER (WHERE paid), count(DISTINCT rate)",
    "count(*) FILTER (WHERE paid), sum(price) FILTER (WHERE kind = 'plum'), max(url COLLATE \"und-x-icu\")",
    "max(round(price, id / 9000)) FILTER (WHERE id % 3000 < 5), min(price * (1 - ratio::numeric(2, 1))), max(price)",
    "bit_and(change), bit_or(big), sum(span), avg(at - '2021-01-01') FILTER (WHERE paid), regr_count(price, shop)",
    "round(corr(ratio, shop)::numeric, 6), regr_avgx(id, price), round(covar_samp(weight, change)::numeric, 4)",
]
ORDER_STATISTICS = [
    "percentile_cont(0.5) WITHIN GROUP (ORDER BY price), percentile_cont(0.31) WITHIN GROUP (ORDER BY weight DESC) + 0",
    "percentile_disc(0) WITHIN GROUP (ORDER BY day), "
    "percentile_disc(0.9) WITHIN GROUP (ORDER BY url) FILTER (WHERE paid)",
    "trim_scale(percentile_disc(1) WITHIN GROUP (ORDER BY rate)), "
    "percentile_disc(0.4) WITHIN GROUP (ORDER BY price DESC)",
    'mode() WITHIN GROUP (ORDER BY shop DESC), mode() WITHIN GROUP (ORDER BY kind COLLATE "und-x-icu"), count(*)',
]
GROUPING_SETS = [
    "kind, paid, GROUPING(paid, kind), count(*), count(DISTINCT shop), max(kind) FROM sale GROUP BY CUBE (kind, paid)",
    "shop, id / 9, sum(shop + id / 9), coalesce(shop, 0) FROM sale GROUP BY ROLLUP (shop, id / 9) "
    "HAVING shop IS NULL OR shop > 9",
    "url, paid, sum(price) FROM sale WHERE id % 7 = 9 GROUP BY GROUPING SETS ((), url, (), (url, paid))",
    "town, kind, avg(tax) FROM sale LEFT JOIN shop ON shop = number "
    "GROUP BY kind, ROLLUP (town) HAVING GROUPING(town) = 0",
    "kind, GROUPING(kind, paid), count(*) FROM sale WHERE paid = true AND kind = 'pear' GROUP BY kind, paid",
]
KEYS = ["kind", "shop, paid", "id / 3", "url", "rate, grade", "weight, span", "date_trunc('month', moment), kind"]
ORDERS = [
    "id DESC",
    "weight DESC, id",
    "shop NULLS FIRST, id",
    "price, rate DESC, id",
    "kind DESC, url, id",
    "span, id",
]
JOINS = [
    "sale JOIN shop ON shop = number",
    "sale JOIN shop ON shop = number AND kind = favourite AND price > tax",
    "sale JOIN shop ON rate = tax AND change = number",
    "sale LEFT JOIN shop ON shop = number AND tax > change",
    "sale RIGHT JOIN shop ON id = number * 60",
    "sale FULL JOIN shop ON id = number * 60 AND paid",
    "sale LEFT JOIN (SELECT * FROM shop WHERE number = 40) shop ON price BETWEEN tax AND number",
]
SUBQUERIES = [
    "shop IN (SELECT number FROM shop WHERE tax > 1)",
    "EXISTS (SELECT FROM sale other WHERE other.url = sale.url AND other.id > sale.id)",
    "NOT EXISTS (SELECT FROM shop WHERE number = shop)",
    "NOT EXISTS (SELECT FROM sale other WHERE other.id = sale.id * 2 AND other.kind <> sale.kind)",
]


@pytest.fixture(params=[*MODES, "partitioned"])
def sales(request, twin):
    load_sales(twin, partitioned=request.param == "partitioned")
    twin.colonnade.set(**MODES.get(request.param, PARALLEL))
    return twin


def test_aggregates(sales):
    for aggregates in AGGREGATES:
        check(sales, f"SELECT {aggregates} FROM sale", "Aggregate")
        check(sales, f"SELECT {aggregates} FROM sale WHERE id % 7 = 9", "Aggregate")
        check(sales, f"SELECT id % 2500, {aggregates} FROM sale GROUP BY 1", "Aggregate")


def test_group_keys(sales):
    for keys in KEYS:
        check(sales, f"SELECT min(id), count(*), sum(price) FROM sale GROUP BY {keys} HAVING max(id) > 9", "Aggregate")
    check(sales, "SELECT DISTINCT url, paid FROM sale", "Aggregate")
    check(sales, "SELECT kind, count(*) FROM sale WHERE kind = 'pear' GROUP BY kind", "Aggregate")
    check(sales, "SELECT kind, count(*) FROM sale WHERE kind = 'absent' GROUP BY kind", "Scan")


def test_order_statistics(sales):
    for statistics in ORDER_STATISTICS:
        check(sales, f"SELECT id % 2500, {statistics} FROM sale GROUP BY 1", "Aggregate")
    sales.colonnade.set(work_mem="16MB")
    for statistics in ORDER_STATISTICS:
        check(sales, f"SELECT {statistics} FROM sale", "Aggregate")
        check(sales, f"SELECT {statistics} FROM sale WHERE id % 7 = 9", "Aggregate")


def test_grouping_sets(sales):
    for query in GROUPING_SETS:
        check(sales, f"SELECT {query}", "Aggregate")


def test_top_n(sales):
    for order in ORDERS:
        check(sales, f"SELECT id, url, price FROM sale ORDER BY {order} LIMIT 30 OFFSET 5", "TopN", ordered=True)
    check(sales, "SELECT url, sum(price) FROM sale GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 7", "TopN", ordered=True)


def test_joins(sales):
    for join in JOINS:
        check(sales, f"SELECT town, count(*), sum(id), sum(tax), min(url) FROM {join} GROUP BY 1", "HashJoin")
    check(sales, "SELECT a.id, b.url, b.rate FROM sale a LEFT JOIN sale b ON b.id = a.id * 3", "HashJoin")
    for subquery in SUBQUERIES:
        check(sales, f"SELECT id, kind FROM sale WHERE {subquery}", "HashJoin")
    check(sales, "SELECT * FROM shop WHERE NOT EXISTS (SELECT FROM sale WHERE shop = number)", "HashJoin")
    check(sales, "SELECT * FROM shop WHERE EXISTS (SELECT FROM sale WHERE shop = number AND price < tax)", "HashJoin")


def test_extremes_of_numerics_with_a_scale_for_each_row_group(twin):
    twin.execute("CREATE TABLE amounts (amount numeric)")
    for scale in (2, 0, 3):
        twin.execute(
            f"INSERT INTO amounts SELECT round((n - 900) * 1.{scale}1, {scale}) FROM generate_series(1, 4096) n"
        )
        check(twin, "SELECT min(amount), max(amount) FROM amounts", "Aggregate")


def test_a_join_that_repeats_a_few_rows_decodes_them_all(twin):
    load_sales(twin)
    twin.execute("CREATE TABLE more AS SELECT *, hashint4(id) % 999999 / 100::float8 AS reading FROM sale")
    twin.execute("ANALYZE more")
    check(
        twin,
        "SELECT more.* FROM more JOIN (SELECT * FROM shop WHERE number % 99 = 0) s ON id % 1000 = number",
        "HashJoin",
    )


def test_groups_of_groups(sales):
    totals = "SELECT url, shop, sum(price) AS total FROM sale GROUP BY 1, 2"
    check(sales, f"SELECT shop, max(total) FROM ({totals} OFFSET 0) totals WHERE total > 5 GROUP BY 1", "Aggregate")


def test_rescans(sales):
    for query in (
        "SELECT count(DISTINCT url) FROM sale WHERE shop > n",
        "SELECT max(total) FROM (SELECT url, sum(id + n) AS total FROM sale GROUP BY url) s WHERE total > n",
        "SELECT id FROM sale WHERE change = n ORDER BY price DESC, id LIMIT 1",
        "SELECT count(*) FROM sale JOIN shop ON id = number WHERE number IN (n, n + 1)",
        "SELECT count(*) + count(id) FROM sale RIGHT JOIN shop ON id = number AND change < n - 150",
        "SELECT count(*) FROM sale JOIN shop ON shop = number + n",
    ):
        check(sales, f"SELECT n, ({query}) FROM unnest(ARRAY[40, 90, NULL, 40]) n", "Scan")


def test_tables_spill_past_work_mem(twin):
    load_sales(twin)
    for settings, spills in ((SERIAL, False), (SERIAL | CRAMPED, True)):
        twin.set(**settings)
        plan = twin.plan("SELECT a.url, count(*) FROM sale a JOIN sale b USING (big) GROUP BY 1", analyze=True)
        assert (plan["ColonnadeAggregate"]["Disk Usage"] > 0) == spills
        assert (plan["ColonnadeHashJoin"]["Disk Usage"] > 0) == spills


@pytest.mark.parametrize("settings", [{"max_parallel_workers": 0}, {"parallel_leader_participation": "off"}])
def test_parallel_grouping_with_missing_processes(twin, settings):
    load_sales(twin)
    twin.colonnade.set(**PARALLEL | settings)
    for query in (
        "SELECT url, count(DISTINCT shop) FROM sale GROUP BY 1",
        "SELECT count(*) FROM sale WHERE id % 2 = 3",
    ):
        assert check(twin, query, "Aggregate")["ColonnadeAggregate"]["Parallel Aware"]


def test_parallel_grouping_is_rescanned_and_stopped_early(twin):
    load_sales(twin)
    twin.colonnade.set(**PARALLEL | CRAMPED, enable_material="off", enable_hashjoin="off")
    groups = "SELECT url, count(DISTINCT shop) AS shops FROM sale GROUP BY 1"
    plan = check(
        twin, f"SELECT count(*), sum(shops) FROM (VALUES (0), (1), (2)) v (n) LEFT JOIN ({groups}) g ON shops > n"
    )
    assert plan.names.index("Nested Loop") < plan.names.index("Gather")
    assert len(twin.colonnade.rows(f"{groups} LIMIT 3")) == 3


@pytest.mark.parametrize("settings", MODES.values(), ids=MODES)
def test_other_columns_of_a_group_come_from_one_row(twin, settings):
    twin.execute("""CREATE TABLE pair AS SELECT n / 4 AS id, nullif(n % 2, 0) AS a, nullif(n % 2, 1) AS b
                    FROM generate_series(0, 39999) n; ANALYZE pair""")
    twin.colonnade.set(**settings)
    groups = "SELECT id, coalesce(a + b, -1) AS k, count(DISTINCT a) FROM pair GROUP BY 1, 2"
    check(twin, f"SELECT * FROM ({groups}) s WHERE k = -1", "Aggregate")


def test_distinct_floats_are_added_in_sorted_order(twin):
    twin.execute(
        "CREATE TABLE t AS SELECT (n * 7919 % 5003 / 7.0)::float8 AS x FROM generate_series(1, 20000) n; ANALYZE"
    )
    twin.execute("SELECT sum(DISTINCT x), avg(DISTINCT x), stddev(DISTINCT x) FROM t")


def test_grouping_sets_of_a_constant(twin):
    load_sales(twin)
    twin.execute("SELECT coalesce(current_user::text, 'all'), count(*) FROM sale GROUP BY ROLLUP (current_user)")
    twin.execute("SELECT upper('a'::text) || 'b', kind, count(*) FROM sale GROUP BY CUBE (upper('a'::text), kind)")


def test_extremes_keep_the_same_one_of_equal_values(twin):
    twin.execute("""
        CREATE TABLE t AS SELECT n / 3000 % 3 AS k, (ARRAY['0', '-0', '0'])[1 + n / 7000]::float8 AS zero,
                                 rpad('a', 1 + n / 5000)::bpchar AS padded
        FROM generate_series(1, 20000) n; ANALYZE t""")
    twin.set(**SERIAL)
    extremes = "min(zero), max(zero), min(-zero), max(-zero), octet_length(min(padded)), octet_length(max(padded))"
    for grouping in ("", "GROUP BY k"):
        check(twin, f"SELECT {extremes} FROM t {grouping}", "Aggregate")
