"""Aggregates that take all rows of a group, or have no kernel, give heap's values in the vector node."""

import pytest

from support.vectors import MODES, SERIAL, check

CALLS = [
    "array_agg(url ORDER BY price DESC, id), array_agg(weight ORDER BY id) FILTER (WHERE id % 100 = 0)",
    "array_agg(DISTINCT shop), array_agg(rate ORDER BY id), array_agg(ARRAY[id, shop] ORDER BY id)",
    "string_agg(url, kind ORDER BY id), string_agg(DISTINCT kind, '+' ORDER BY kind DESC), sum(price)",
    "length(string_agg(url, ', ')), length(string_agg(kind, NULL)), length(string_agg(url::bytea, 'x'))",
    "percentile_cont(ARRAY[[0.9, NULL], [0, 0.333]]) WITHIN GROUP (ORDER BY price::float8 DESC)",
    "percentile_disc(ARRAY[1, 0.5, 0.5]) WITHIN GROUP (ORDER BY url), mode() WITHIN GROUP (ORDER BY shop)",
    "percentile_cont(0.4) WITHIN GROUP (ORDER BY at - '2021-01-01'), rank(5000, 'x') WITHIN GROUP (ORDER BY id, kind)",
    "jsonb_agg(sale.kind ORDER BY id), json_object_agg(id, price ORDER BY id), bit_xor(id), count(*)",
    "sum(DISTINCT ratio::float8), variance(rate), range_agg(int4range(id, id + 1)), min(id ORDER BY url)",
    "longest(url ORDER BY id), rows_seen(*) FILTER (WHERE paid), regr_count(id, price)",
]


@pytest.fixture
def sales(sales):
    sales.execute("""
        CREATE FUNCTION longer(a text, b text) RETURNS text STRICT PARALLEL SAFE LANGUAGE plpgsql
            AS 'BEGIN RETURN CASE WHEN length(b) > length(a) THEN b ELSE a END; END';
        CREATE AGGREGATE longest(text) (SFUNC = longer, STYPE = text, PARALLEL = SAFE);
        CREATE AGGREGATE rows_seen(*) (SFUNC = int8inc, STYPE = bigint, INITCOND = 7, PARALLEL = SAFE)""")
    return sales


@pytest.mark.parametrize("settings", MODES.values(), ids=MODES)
@pytest.mark.parametrize("keys", ["()", "paid", "shop, kind", "ROLLUP (grade::text, paid)"])
def test_calls(sales, settings, keys):
    sales.colonnade.set(**settings, enable_sort="off")
    for calls in CALLS:
        check(sales, f"SELECT {calls} FROM sale" + ("" if keys == "()" else f" GROUP BY {keys}"), "Aggregate")


def test_no_rows(sales):
    for calls in CALLS:
        check(sales, f"SELECT {calls} FROM sale WHERE id + 0 < 0 OR id % 2 = 3", "Scan")


@pytest.mark.parametrize("mode", ["serial", "cramped"])
def test_rows_keep_their_order(sales, mode):
    sales.colonnade.set(**MODES[mode], enable_sort="off")
    rows = "(SELECT * FROM sale ORDER BY url, id OFFSET 0) s"
    for keys in ("paid", "shop", "id < 0"):
        calls = "array_agg(id{0}), string_agg(kind, ','{0}), json_agg(id{0})::text"
        query = f"SELECT {keys}, {calls} FROM {rows} GROUP BY 1 ORDER BY 1"
        assert "ColonnadeAggregate" in sales.plan(query.format(""))
        expected = sales.heap.execute(query.format(" ORDER BY url, id")).fetchall()
        assert sales.colonnade.execute(query.format("")).fetchall() == expected


def test_the_order_of_the_table_shows_in_lists_and_numbers(twin):
    twin.execute("CREATE TABLE t (n int); INSERT INTO t SELECT generate_series(1, 5000)")
    twin.set(**SERIAL)
    check(twin, "SELECT array_agg(n), string_agg(n::text, ','), json_agg(n)::text FROM t", "Aggregate")
    check(twin, "SELECT n % 2, array_agg(n) FROM t WHERE n % 3 > 0 GROUP BY 1", "Aggregate")
    check(twin, "SELECT n, row_number() OVER (), sum(n) OVER (ROWS 2 PRECEDING) FROM t", "Window")
    check(twin, "WITH c AS MATERIALIZED (SELECT n + 1 AS n FROM t) SELECT array_agg(n) FROM c", "CteScan")


def test_explain_names_the_calls_without_a_kernel(sales):
    plan = sales.plan("SELECT longest(url), array_agg(id), string_agg(url, ',') FROM sale")
    assert plan["ColonnadeAggregate"]["Without Kernel"] == ["longest(sale.url)"]


def test_permissions_and_errors(sales, new_role):
    assert sales.compare("SELECT percentile_cont(ARRAY[2.0]) WITHIN GROUP (ORDER BY id) FROM sale").sqlstate == "22003"
    assert sales.compare("SELECT json_object_agg(kind, id) FROM sale GROUP BY paid").sqlstate == "22004"
    owner = new_role()
    sales.execute(f"ALTER AGGREGATE longest(text) OWNER TO {owner}; REVOKE ALL ON FUNCTION longer FROM PUBLIC")
    assert sales.compare("SELECT longest(url) FROM sale").sqlstate == "42501"


@pytest.mark.parametrize("settings", MODES.values(), ids=MODES)
def test_coarser_sets_come_from_finer_ones(sales, settings):
    sales.colonnade.set(**settings)
    calls = "count(*), count(price), sum(price), avg(rate), min(url), max(weight), bool_or(paid), stddev(change)"
    for sets in ("ROLLUP (kind, shop, change)", "CUBE (kind, shop, paid)", "GROUPING SETS (kind, kind, shop, (), ())"):
        check(sales, f"SELECT kind, shop, {calls} FROM sale GROUP BY {sets}", "Aggregate")


def test_variances_of_many_small_groups_have_heaps_digits(sales):
    for value in ("change", "price", "big", "price * 0.001", "id / 100", "rate"):
        calls = ", ".join(f"{name}({value})::text" for name in ("var_pop", "var_samp", "stddev_pop", "stddev_samp"))
        check(sales, f"SELECT id / 3, {calls} FROM sale GROUP BY 1", "Aggregate")


@pytest.mark.parametrize("settings", MODES.values(), ids=MODES)
def test_variances_of_any_numerics(twin, settings):
    twin.execute("""
        CREATE TABLE t AS
        SELECT n, n % 13 AS kind,
               CASE WHEN n % 13 = 0 THEN CASE WHEN n < 40 THEN 9e131071 + n END
                    ELSE coalesce(('{NaN, -inf, 1e-16383, 1e300, -1e255, 1e-63, 1e-64, 1e20}'::numeric[])[n - 4992],
                                  n / 8.0) END AS amount
        FROM generate_series(1, 9000) n; ANALYZE t""")
    twin.colonnade.set(**settings)
    calls = [f"{name}(amount)" for name in ("var_pop", "var_samp", "stddev_pop", "stddev_samp")]
    listed = ", ".join(f"{call}::text" for call in calls)
    for key in ("kind", "kind, n / 2"):
        plan = check(twin, f"SELECT {key}, {listed} FROM t WHERE n BETWEEN 4900 AND 6000 GROUP BY {key}", "Aggregate")
        assert not plan["ColonnadeAggregate"].get("Without Kernel")
    check(twin, "SELECT variance(amount) FROM t WHERE kind = 0", "Aggregate")
    frame = "OVER (ORDER BY n ROWS 70 PRECEDING)"
    check(twin, f"SELECT n, (stddev(amount) {frame})::text FROM t WHERE n > 4000 AND n <> 4995", "Window")


@pytest.mark.parametrize("settings", MODES.values(), ids=MODES)
def test_calls_that_share_a_sort(sales, settings):
    sales.colonnade.set(**settings)
    quartiles = [f"percentile_disc({fraction})" for fraction in (0.25, 0.5, "'{0.5, 0, 0.75}'::float8[]")]
    quartiles.append("percentile_disc(ARRAY[NULL::float8])")
    for calls in (quartiles, [*quartiles, "mode()"]):
        listed = ", ".join(f"{call} WITHIN GROUP (ORDER BY price)" for call in calls)
        check(sales, f"SELECT shop, {listed} FROM sale GROUP BY 1", "Aggregate")
    lists = "array_agg(DISTINCT change), array_agg(change ORDER BY change)"
    check(sales, f"SELECT shop, {lists} FROM sale GROUP BY 1", "Aggregate")


def test_sums_of_a_column_and_a_constant(sales):
    calls = "sum(change + 7), sum(id - 9), sum(shop + 1), count(id + 2), max(id + 2), sum(DISTINCT change + 7)"
    for rest in ("", "WHERE id < 0", "GROUP BY shop"):
        check(sales, f"SELECT {calls}, sum(id + 1) FILTER (WHERE paid) FROM sale {rest}", "Aggregate")
    check(sales, "SELECT sum(shop + 3) OVER (ORDER BY id ROWS 2 PRECEDING) FROM sale", "Window")
    assert sales.compare("SELECT sum(id + 2147470000) FROM sale GROUP BY kind HAVING min(id) < 0").sqlstate == "22003"


def test_numerics_of_128_bits(sales):
    wide = "(price * big * 1.00000007 * 0.99999991)"
    for value in (
        wide,
        f"{wide} - rate / 7",
        f"{wide} / (id + 0.5)",
        f"id / ({wide} + 1)",
        f"round({wide} / 3e9, 2)",
        "(price / 7 * id)::numeric(20, 3)",
        f"nullif({wide}, 0)",
        f"{wide} * {wide}",
    ):
        check(sales, f"SELECT id, {value}, {value} > big FROM sale OFFSET 0", "Scan")
        check(sales, f"SELECT shop, sum({value}), avg({value}), max({value}) FROM sale GROUP BY 1", "Aggregate")
        check(sales, f"SELECT sum({value}) FROM sale WHERE {value} < id * big", "Aggregate")
    query = f"SELECT sum({wide} / (id + 0.5)) FROM sale"
    assert not any(node.get("Row by Row") for node in sales.plan(query, analyze=True).nodes)


def test_a_state_that_a_function_changes_in_place(sales):
    sales.execute("""
        CREATE FUNCTION tally(s int[], x int) RETURNS int[] LANGUAGE plpgsql IMMUTABLE
            AS 'BEGIN s[1] := s[1] + 1; s[2] := s[2] + x; RETURN s; END';
        CREATE AGGREGATE tallied(int) (SFUNC = tally, STYPE = int[], INITCOND = '{0,0}');
        CREATE AGGREGATE glued(text) (SFUNC = textcat, STYPE = text)""")
    check(sales, "SELECT tallied(id), count(*), sum(price) FROM sale", "Aggregate")
    peak = "SELECT substring(pg_read_file('/proc/self/status'), 'VmPeak:\\s*(\\d+)')::bigint / 1024"
    before = sales.colonnade.value(peak)
    check(sales, "SELECT length(glued(kind)), count(*), sum(price) FROM sale", "Aggregate")
    assert sales.colonnade.value(peak) - before < 400


def test_long_results_keep_to_work_mem(sales):
    sales.colonnade.set(work_mem="4MB", enable_sort="off")
    lists = "SELECT string_agg(url, repeat('x', 3000) ORDER BY id) AS x FROM sale GROUP BY id / 10"
    query = f"SELECT sum(length(x)) FROM ({lists}) s"
    check(sales, query, "Aggregate")
    assert max(node.get("Peak Memory", 0) for node in sales.plan(query, analyze=True).nodes) < 40_000
