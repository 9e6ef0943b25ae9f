"""Joins by ranges, and joins whose build the processes share, give heap's rows."""

import pytest

from support.vectors import CRAMPED, MODES, PARALLEL, SERIAL, check

RANGES = [
    "s.id BETWEEN p.low AND p.high",
    "s.at >= p.starts AND s.at < p.starts + interval '3 hours'",
    "s.at > p.starts AND s.at <= p.ends",
    "s.day > p.starts AND s.day < p.ends",
    "s.moment < p.ends AND p.starts < s.moment",
    "(s.at, s.at + s.span) OVERLAPS (p.ends, p.starts)",
    "p.during @> s.at",
    "tsrange(s.at, s.at + s.span) && p.during",
    "s.price BETWEEN p.amount - 0.25 AND p.amount + 0.25",
    "s.rate > p.amount AND s.rate < p.amount + 0.1",
    "s.weight <= p.amount AND s.weight > p.amount - 1",
    "s.url COLLATE \"C\" BETWEEN p.prefix AND p.prefix || 'z'",
    "s.paid = (p.low % 2 = 0) AND s.id > p.low AND s.id < p.high",
    "s.id > 19990 + p.low AND s.kind <> 'pear'",
]
JOINS = ["JOIN", "LEFT JOIN", "RIGHT JOIN"]


@pytest.fixture
def sales(sales):
    sales.execute("""
        CREATE TABLE period AS
        SELECT n, nullif(n * 431 % 21000, 862) AS low, n * 431 % 21000 + n % 4 * 40 - 5 AS high, starts,
               CASE n WHEN 9 THEN 'infinity' WHEN 11 THEN NULL ELSE starts + n % 5 * interval '7 hours' END AS ends,
               CASE n WHEN 3 THEN 'empty' WHEN 5 THEN tsrange(NULL, '2021-03-02')
                      ELSE tsrange(starts, starts + '2 hours') END AS during,
               CASE n WHEN 7 THEN 'NaN' WHEN 8 THEN 1e30 ELSE n * 1.25 END AS amount,
               'https://' || to_hex(n * 50) AS prefix
        FROM generate_series(1, 40) n,
             LATERAL (SELECT timestamp '2021-03-01' + n * 37 % 41 * interval '5 days' AS starts) s;
        ANALYZE period""")
    return sales


def pairs(source):
    return f"SELECT count(*), count(s.id), count(p.n), sum(s.id::bigint * p.n) FROM {source}"


@pytest.mark.parametrize("settings", MODES.values(), ids=MODES)
def test_ranges(sales, settings):
    sales.colonnade.set(**settings)
    for condition in RANGES:
        queries = [pairs(f"sale s {join} period p ON {condition}") for join in JOINS]
        queries.append(f"SELECT count(*), sum(id) FROM sale s WHERE EXISTS (SELECT FROM period p WHERE {condition})")
        queries.append(f"SELECT count(*), sum(n) FROM period p WHERE NOT EXISTS (SELECT FROM sale s WHERE {condition})")
        for query in queries:
            assert check(sales, query, "HashJoin")["ColonnadeHashJoin"]["Range Cond"], query


def test_a_range_join_tests_few_pairs_and_skips_vectors(sales):
    plan = sales.plan(pairs("sale s JOIN period p ON s.id BETWEEN p.low AND p.high WHERE low < 3000"), analyze=True)
    assert plan["ColonnadeHashJoin"]["Rows Removed by Join Filter"] == 0
    assert plan["ColonnadeScan"]["Vectors Skipped"] > 10


@pytest.mark.parametrize("settings", [SERIAL, SERIAL | CRAMPED])
def test_two_large_sides(sales, settings):
    sales.colonnade.set(**settings)
    query = "SELECT count(*), sum(b.id) FROM sale a LEFT JOIN sale b ON b.id > a.id AND b.id <= a.id + a.id % 4"
    exact = """SELECT count(*), sum(b.id) FROM sale a LEFT JOIN (sale b CROSS JOIN generate_series(1, 3) d)
               ON b.id - d = a.id AND d <= a.id % 4"""
    assert sales.plan(query)["ColonnadeHashJoin"]["Range Cond"]
    assert sales.colonnade.execute(query).fetchall() == sales.heap.execute(exact).fetchall()


def test_an_operand_fails_only_for_pairs_that_reach_it(sales):
    query = pairs("sale s JOIN period p ON s.change * p.n <> 0 AND p.low + 0 + 0 < 20000 / s.change")
    assert check(sales, query, "HashJoin")["ColonnadeHashJoin"]["Range Cond"]


def test_a_semi_join_stops_at_the_first_match(sales):
    for limit in ("", "LIMIT 19000"):
        match = "SELECT FROM shop WHERE (s.id + number) % 3 = 0"
        query = f"SELECT count(*) FROM (SELECT FROM sale s WHERE EXISTS ({match}) {limit}) s"
        sales.execute(query)
        sales.colonnade.set(enable_material="off")
        join = sales.plan(query, analyze=True)["ColonnadeHashJoin"]
        assert join["Rows Removed by Join Filter"] < 5 * 20_000


@pytest.mark.parametrize(
    "settings",
    [
        PARALLEL,
        PARALLEL | CRAMPED,
        PARALLEL | {"parallel_leader_participation": "off"},
        PARALLEL | {"max_parallel_workers": 0},
    ],
)
@pytest.mark.parametrize(
    "build",
    [
        "shop",
        "(SELECT id + 9 AS number FROM sale WHERE id % 7 > 0)",
        "(SELECT id AS number FROM sale WHERE id % 7 = 9)",
    ],
)
def test_processes_share_a_build(sales, settings, build):
    sales.colonnade.set(**settings)
    for join in ("JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"):
        query = f"""SELECT count(*), count(s.id), count(number), sum(s.id + number)
                    FROM sale s {join} {build} b ON s.id = b.number AND s.change < b.number"""
        node = check(sales, query, "HashJoin")["ColonnadeHashJoin"]
        assert node["Parallel Aware"] or join != "FULL JOIN"
    for test in ("EXISTS", "NOT EXISTS"):
        check(
            sales,
            f"SELECT count(*), sum(number) FROM {build} b WHERE {test} (SELECT FROM sale WHERE shop = number)",
            "HashJoin",
        )


def test_a_shared_build_is_made_again_for_a_rescan(sales):
    sales.colonnade.set(**PARALLEL, enable_material="off")
    joined = "SELECT shop, count(number) FROM sale FULL JOIN shop ON id = number GROUP BY 1"
    check(sales, f"SELECT * FROM generate_series(1, 3) n LEFT JOIN ({joined}) j ON j.count > n * 2", "HashJoin")


def test_a_date_beyond_every_timestamp(sales):
    sales.execute("ALTER TABLE period ADD far date; UPDATE period SET far = starts::date + n / 40 * 300000000")
    sales.execute("UPDATE sale SET at = 'infinity' WHERE id = 7")
    for test in (
        "s.at BETWEEN p.starts AND p.far",
        "s.at > p.far AND s.id < p.high",
        "s.moment < p.far AND s.id > p.low",
    ):
        check(sales, pairs(f"sale s JOIN period p ON {test}"), "HashJoin")


def test_each_step_of_a_recursion_takes_its_range_from_an_index(sales):
    sales.execute("CREATE INDEX ON sale (id)")
    step = "SELECT id FROM r JOIN sale ON id > n AND id <= n + 1 WHERE n < 50"
    assert "ColonnadeHashJoin" not in check(sales, f"WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL {step}) TABLE r")


def test_an_interval_that_means_never_fails_only_where_it_is_reached(sales):
    sales.execute("ALTER TABLE period ADD lasts interval DEFAULT '2 days'")
    sales.execute("INSERT INTO period (n, starts, lasts) VALUES (-1, '2021-01-01', '1000000 years')")
    check(sales, pairs("sale s JOIN period p ON s.shop = p.n AND s.at < p.starts + p.lasts"), "HashJoin")
    sales.execute("SELECT id, (SELECT max(starts + lasts) FROM period WHERE n = id) FROM sale")


@pytest.mark.parametrize("settings", MODES.values(), ids=MODES)
def test_groups_by_several_columns_of_a_joined_table(sales, settings):
    sales.colonnade.set(**settings)
    for join in JOINS:
        for keys in (
            "town, favourite",
            "town, tax::text, number, paid",
            "url, kind, town, number",
            "ROLLUP (town, favourite)",
        ):
            check(
                sales,
                f"SELECT count(*), sum(id), min(town) FROM sale {join} shop ON shop = number GROUP BY {keys}",
                "Aggregate",
            )


@pytest.mark.parametrize("settings", [SERIAL, PARALLEL])
def test_a_grouping_takes_only_the_keys_that_its_join_has(sales, settings):
    sales.colonnade.set(**settings, enable_nestloop="off")
    totals = """(SELECT id / 4 AS key, sum(price) AS total, 100 / (count(*) - 1)
                 FROM sale WHERE id BETWEEN 4 AND 19999 GROUP BY 1) t"""
    query = f"SELECT * FROM period JOIN {totals} ON key = low"
    check(sales, query, "HashJoin")
    assert sales.plan(query, analyze=True)["ColonnadeAggregate"]["Actual Rows"] < 40
    sales.execute(f"SELECT (SELECT sum(total) FROM period JOIN {totals} ON key = low + i) FROM generate_series(1, 3) i")


@pytest.mark.parametrize("settings", MODES.values(), ids=MODES)
def test_a_later_join_may_take_its_key_from_the_subquery_of_a_semi_join(sales, settings):
    sales.colonnade.set(**settings, enable_hashagg="off", enable_sort="off")
    for outer, column in (("period", "low"), ("shop", "number"), ("sale", "shop"), ("sale", "shop + 1")):
        pairs = "SELECT a.id FROM sale a JOIN sale b ON a.id = b.id AND a.paid = b.paid"
        tests = f"{column} IN ({pairs}) AND {column} IN ({pairs} AND b.price > 3)"
        check(sales, f"SELECT count(*) FROM {outer} WHERE {tests}", "HashJoin")


def test_a_date_before_every_moment(sales):
    sales.set(timezone="Asia/Tokyo")
    sales.execute("UPDATE sale SET day = '4714-11-24 BC' WHERE id = 7")
    check(sales, pairs("sale s JOIN period p ON s.day >= p.starts::timestamptz AND s.id < p.high"), "HashJoin")


def test_a_join_above_a_gather_leaves_the_workers_groups_whole(sales):
    sales.colonnade.set(**PARALLEL, enable_nestloop="off")
    groups = "SELECT shop AS key, count(*) AS size FROM sale GROUP BY 1"
    query = f"WITH w AS MATERIALIZED (TABLE period) SELECT sum(size) FROM w JOIN ({groups}) g ON key = n"
    check(sales, query, "HashJoin")
    plan = sales.plan(query, analyze=True)
    assert "Gather" in plan
    assert not any(scan.get("Runtime Filters") for scan in plan.all("ColonnadeScan"))
    sales.colonnade.set(**SERIAL)
    assert any(scan.get("Runtime Filters") for scan in sales.plan(query, analyze=True).all("ColonnadeScan"))


@pytest.mark.parametrize(
    ("type_name", "usual", "last", "step"),
    [
        ("date", "date '2000-01-01' + n", "5874897-12-31", "+ 3"),
        ("timestamp", "date '2000-01-01' + n", "294276-12-31", "+ interval '3 days'"),
        ("numeric", "n", "9e131071", "* 2"),
    ],
)
def test_a_bound_that_overflows_for_a_row_that_meets_no_other(twin, type_name, usual, last, step):
    twin.execute(f"""
        CREATE TABLE t AS SELECT ({usual})::{type_name} AS x FROM generate_series(1, 3000) n;
        CREATE TABLE u AS TABLE t LIMIT 200; INSERT INTO u VALUES ('{last}'), ('-infinity'); ANALYZE t, u""")
    plan = check(twin, f"SELECT count(*) FROM t JOIN u ON t.x >= u.x AND t.x <= u.x {step}", "HashJoin")
    assert step[0] in str(plan["ColonnadeHashJoin"]["Range Cond"])
