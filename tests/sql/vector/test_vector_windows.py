"""Window functions give heap's values."""

import itertools
import random

import pytest

from support.vectors import CRAMPED, MODES, PARALLEL, SERIAL, check

RANKINGS = "rank(), dense_rank(), percent_rank(), cume_dist()"
POSITIONS = (
    "row_number(), ntile(7), ntile(30000), ntile(NULL), lag(price), lead(url, 2), lag(kind, change, 'none'), "
    "lead(rate * 2, -1, 1.0 / id), lag(weight, shop), first_value(url), last_value(price), nth_value(kind, 3)"
)
AGGREGATES = (
    "count(*), count(shop), sum(change), sum(big), avg(price), sum(rate), min(url), max(weight), max(price), "
    "bool_and(paid), sum(span), stddev(change), sum(price) FILTER (WHERE paid), count(*) FILTER (WHERE kind > 'b')"
)
PARTITIONS = ["shop", "kind, paid", "grade", "rate", "span", 'kind COLLATE "und-x-icu"', "id / 3", "kind::tsvector"]


def over(calls, window):
    """Each of the calls, with the window."""
    return f"SELECT id, {calls.replace('), ', ') OVER w, ')} OVER w FROM sale WINDOW w AS ({window})"


@pytest.mark.parametrize("settings", MODES.values(), ids=MODES)
def test_partitions_and_orders(sales, settings):
    sales.colonnade.set(**settings)
    for keys in [*(f"PARTITION BY {key}" for key in PARTITIONS), ""]:
        check(sales, over(POSITIONS, f"{keys} ORDER BY weight DESC, id"), "Window")
        check(sales, over(f"{RANKINGS}, sum(price), max(url)", f"{keys} ORDER BY price NULLS FIRST, kind"), "Window")
        check(sales, over(f"{RANKINGS}, {AGGREGATES}", keys), "Window")


def frames(unit, near, far):
    starts = ["UNBOUNDED PRECEDING", f"{far} PRECEDING", f"{near} PRECEDING", "CURRENT ROW", f"{near} FOLLOWING"]
    ends = [f"{near} PRECEDING", "CURRENT ROW", f"{near} FOLLOWING", f"{far} FOLLOWING", "UNBOUNDED FOLLOWING"]
    for (first, start), (last, end) in itertools.product(enumerate(starts), enumerate(ends)):
        if first - 2 <= last:
            yield f"{unit} BETWEEN {start} AND {end}"


@pytest.mark.parametrize(
    ("unit", "order", "near", "far"),
    [
        ("ROWS", "big", 2, 40),
        ("GROUPS", "kind, paid", 1, 3),
        ("RANGE", "change", 0, 30),
        ("RANGE", "price DESC", 1.5, 20),
        ("RANGE", "weight NULLS FIRST", 10, 90),
        ("RANGE", "day DESC NULLS LAST", "'40 days'", "'6 months'"),
        ("RANGE", "moment", "'500 hours'", "'99 days'"),
    ],
)
def test_frames(sales, unit, order, near, far):
    rng = random.Random(order)
    calls = "count(*), sum(price), sum(rate), min(url), sum(ratio::float8)"
    if unit == "ROWS":
        calls += ", first_value(id), last_value(id), nth_value(id, 2)"
    for frame in frames(unit, near, far):
        exclusion = rng.choice(["NO OTHERS", "NO OTHERS", "CURRENT ROW", "GROUP", "TIES"])
        sales.colonnade.set(**rng.choice(list(MODES.values())))
        check(sales, over(calls, f"PARTITION BY shop ORDER BY {order} {frame} EXCLUDE {exclusion}"), "Window")


@pytest.mark.parametrize("settings", [SERIAL, SERIAL | CRAMPED])
def test_frames_across_many_blocks(sales, settings):
    sales.colonnade.set(**settings)
    check(sales, over(AGGREGATES, "ORDER BY id"), "Window")
    check(sales, over("sum(price), count(shop), sum(span)", "ORDER BY id ROWS 5000 PRECEDING"), "Window")
    # Heap would start again for each row, so a few of them are worked out by subqueries.
    for frame, rows in (
        ("2500 PRECEDING AND 3100 FOLLOWING", "BETWEEN a.id - 2500 AND a.id + 3100"),
        ("1 FOLLOWING AND UNBOUNDED FOLLOWING", "> a.id"),
    ):
        window = (
            f"SELECT id, max(url) OVER w, min(price) OVER w FROM sale WINDOW w AS (ORDER BY id RANGE BETWEEN {frame})"
        )
        some = f"SELECT * FROM ({window}) a WHERE id % 401 = 0 ORDER BY 1"
        assert "ColonnadeWindow" in sales.plan(some)
        plain = f"""SELECT id, b.* FROM sale a, LATERAL (SELECT max(url), min(price) FROM sale WHERE id {rows}) b
                    WHERE id % 401 = 0 ORDER BY 1"""
        assert sales.colonnade.execute(some).fetchall() == sales.heap.execute(plain).fetchall()


def test_long_values_make_small_blocks(sales):
    sales.execute("UPDATE sale SET url = repeat(url, 30000) WHERE id % 9000 = 1")
    for settings in (SERIAL, SERIAL | CRAMPED):
        sales.colonnade.set(**settings)
        window = over("lag(url), max(kind), sum(id)", "ORDER BY id ROWS 70 PRECEDING")
        check(sales, f"SELECT id, length(lag), max, sum FROM ({window}) s", "Window")


def test_short_and_running_sums_of_floats_round_as_on_heap(sales):
    for frame in (
        "ROWS 9 PRECEDING",
        "ROWS UNBOUNDED PRECEDING",
        "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING",
    ):
        query = over("sum(sqrt(id)), avg(sqrt(id)), sum(sqrt(id)::real)", f"PARTITION BY paid ORDER BY id {frame}")
        assert "ColonnadeWindow" in sales.plan(query)
        sales.execute(query)


def test_windows_share_a_sort_where_they_can(sales):
    query = """SELECT id, row_number() OVER (PARTITION BY shop ORDER BY price, id), sum(id) OVER (PARTITION BY shop),
        avg(price) OVER (PARTITION BY shop ORDER BY price), lag(id) OVER (ORDER BY id) FROM sale"""
    assert len(check(sales, query, "Window").all("ColonnadeWindow")) == 2
    assert any("lag(" in line for line in sales.colonnade.column(f"EXPLAIN VERBOSE {query}"))
    check(
        sales,
        "SELECT shop, kind, sum(sum(price)) OVER (PARTITION BY shop) FROM sale GROUP BY ROLLUP (shop, kind)",
        "Window",
    )
    check(sales, "SELECT DISTINCT shop, max(id) OVER (PARTITION BY shop) FROM sale ORDER BY 2 LIMIT 9", "Window")


def test_processes_exchange_partitions(sales):
    sales.colonnade.set(**PARALLEL)
    query = f"SELECT sum(lag - id) FROM ({over('lag(id)', 'PARTITION BY shop ORDER BY id')}) s"
    check(sales, query, "Window")
    assert sales.plan(query, analyze=True)["ColonnadeWindow"]["Rows Exchanged"] > 19_000


def test_a_limit_on_ranks_keeps_only_the_first_rows(sales):
    window = "OVER (PARTITION BY shop, paid ORDER BY price, id)"
    for first, other, condition, is_pruned in (
        ("row_number()", "rank()", "n <= 3", True),
        ("rank()", "row_number()", "n = 1", True),
        ("row_number()", "dense_rank()", "n < 3 AND id > 9000", True),
        ("row_number()", "lead(id)", "n <= 3", False),
        ("dense_rank()", "rank()", "n <= 2", False),
        ("count(*)", "rank()", "n <= 2", False),
    ):
        query = f"SELECT * FROM (SELECT id, {first} {window} AS n, {other} {window} FROM sale) s WHERE {condition}"
        assert ("First Rows" in check(sales, query, "Window")["ColonnadeWindow"]) == is_pruned, query


def test_errors_are_heaps(sales):
    for call, frame, state in (
        ("ntile(0)", "", "22014"),
        ("nth_value(id, change)", "", "22016"),
        ("sum(id)", "ROWS (-1) PRECEDING", "22013"),
        ("sum(id)", "RANGE (-1) PRECEDING", "22013"),
        ("sum(id)", "GROUPS NULL PRECEDING", "22004"),
        ("sum(1 / (id - 77))", "", "22012"),
        ("lag(1 / (id - 20030))", "", None),
        ("lag(id, 1, 1 / (id - 2))", "", None),
        ("sum(id)", "ROWS BETWEEN 9223372036854775807 PRECEDING AND 9223372036854775807 FOLLOWING", None),
    ):
        query = over(call, f"ORDER BY id {frame}")
        assert "ColonnadeWindow" in sales.plan(query)
        assert sales.compare(query).sqlstate == state, query
    sales.execute(over("sum(1 / (id - 20030))", "ORDER BY id ROWS BETWEEN 3 PRECEDING AND 1 PRECEDING"))
    sales.execute(over("sum(1 / (id - 20030))", "ORDER BY id") + " ORDER BY id LIMIT 15000")


def test_rescans(sales):
    sums = "SELECT sum(id) OVER (PARTITION BY paid ORDER BY id ROWS n PRECEDING) AS total FROM sale"
    check(sales, f"SELECT (SELECT sum(total) FROM ({sums}) s) FROM unnest(ARRAY[1, 500, 0]) n", "Window")


def test_the_first_rows_of_an_index_are_numbered_without_the_rest(sales):
    sales.execute("CREATE INDEX ON sale (id)")
    query = "SELECT * FROM (SELECT id, url, row_number() OVER (ORDER BY id) AS n FROM sale) s WHERE n BETWEEN 21 AND 40"
    check(sales, query)
    assert max(node["Actual Rows"] for node in sales.plan(query, analyze=True).nodes) < 50


def test_a_ranking_ignores_its_frame(sales):
    for frame in ("RANGE interval '7 days' PRECEDING", "ROWS -1 PRECEDING", "ROWS NULL PRECEDING"):
        check(sales, f"SELECT id, rank() OVER (ORDER BY day {frame}) FROM sale", "Window")


def test_values_that_share_no_frame_do_not_overflow(sales):
    span = "CASE id WHEN 299 THEN 'infinity' WHEN 300 THEN '-infinity' ELSE span END"
    number = "CASE WHEN id IN (299, 300) THEN 1.7e308 ELSE id END::float8"
    for call in (f"sum({span})", f"avg({span})", f"sum({number})", "stddev((id / 300 % 2) * 1e160::float8)"):
        window = "PARTITION BY id / 300 ORDER BY id ROWS 100 PRECEDING"
        check(sales, f"SELECT count(v) FROM (SELECT {call} OVER ({window}) AS v FROM sale) s", "Window")
    assert sales.compare(f"SELECT sum({span}) OVER (ORDER BY id ROWS 100 PRECEDING) FROM sale").sqlstate == "22008"


def test_long_arguments_keep_to_work_mem(sales):
    sales.colonnade.set(work_mem="4MB")
    for call in ("max(repeat(url, 2000))", "lag(url || repeat('x', 40000))"):
        query = (
            f"SELECT count(v) FROM (SELECT {call} OVER (ORDER BY id ROWS 2 PRECEDING) v FROM sale WHERE id < 2000) s"
        )
        check(sales, query, "Window")
        assert sales.plan(query, analyze=True)["ColonnadeWindow"]["Peak Memory"] < 64_000


def test_a_window_over_an_expression_that_a_grouping_set_nulls(sales):
    query = "SELECT id % 5000, lag(id % 5000) OVER (ORDER BY id % 5000) FROM sale GROUP BY ROLLUP (id % 5000)"
    check(sales, query, "Aggregate")


def test_a_partition_with_a_text_key_stays_whole_in_a_spill(twin):
    twin.execute("""CREATE TABLE t AS
                    SELECT n, CASE WHEN n % 3 > 0 THEN 'm' ELSE chr(97 + n % 26) || n * 7 % 2000 END AS key
                    FROM generate_series(1, 40000) n; ANALYZE t""")
    twin.colonnade.set(**MODES["cramped"])
    check(
        twin,
        "SELECT n, row_number() OVER w, count(*) OVER w FROM t WINDOW w AS (PARTITION BY key ORDER BY n)",
        "Window",
    )
