"""Loose index scans for DISTINCT, against the same queries on heap."""

import random

import pytest

from support import needs_18

SKIP = "Colonnade Skip Scan"
LAST_READINGS = "SELECT DISTINCT ON (host) host, at, value FROM t ORDER BY host, at DESC"

# A host's rows fill several leaves, and (host, kind)'s often share one. `at` is unique, so every answer is determined.
ROWS = """
    SELECT nullif(i % 13, 4) AS host, nullif(i % 7, 2) AS kind, 'zone ' || nullif(i % 5, 0) AS zone,
           i AS at, nullif(i * 7919 % 1000, 3) AS value
    FROM generate_series({}, {}) i"""


def fill(twin, *indexes):
    """Some rows are sealed, some deleted, some updated and some new."""
    twin.execute(f"INSERT INTO t {ROWS.format(1, 20_000)}")
    for columns in indexes:
        twin.execute(f"CREATE INDEX ON t {columns}")
    twin.execute("VACUUM ANALYZE t")
    twin.execute(f"INSERT INTO t {ROWS.format(20_001, 20_040)}")
    twin.execute("DELETE FROM t WHERE host = 6 OR (host = 8 AND at > 9000) OR at % 11 = 0")
    twin.execute("UPDATE t SET value = -value WHERE at % 97 = 0")


def load(twin, *indexes):
    twin.execute("CREATE TABLE t (host int, kind int, zone text, at int, value int)")
    fill(twin, *indexes)


def check(twin, sql, params=None):
    twin.compare(sql, params, ordered="ORDER BY" in sql.rpartition(")")[2])
    assert SKIP in twin.plan(sql, params), sql


def searches_for(db, sql):
    """How often the query searches t's indexes."""
    count = "SELECT sum(pg_stat_get_xact_numscans(indexrelid)) FROM pg_index WHERE indrelid = 't'::regclass"
    with db.transaction():
        before = db.value(count)
        db.execute(sql)
        return db.value(count) - before


@pytest.fixture
def twin(twin):
    """The small tables here would otherwise be scanned whole."""
    twin.colonnade.set(enable_seqscan="off", enable_bitmapscan="off", enable_hashagg="off", random_page_cost=1)
    return twin


def test_takes_one_search_for_each_host(twin):
    load(twin, "(host, at DESC)")
    twin.colonnade.execute("RESET ALL")
    check(twin, LAST_READINGS)
    plan = twin.plan(LAST_READINGS, analyze=True)
    assert plan[SKIP]["Distinct Key"] == ["host"]
    assert plan["Index Scan"]["Actual Rows"] == 12
    assert 0 < searches_for(twin.colonnade, LAST_READINGS) <= 14


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT DISTINCT ON (host) name, at, value FROM t JOIN hosts USING (host) ORDER BY host, at DESC, name",
        "SELECT DISTINCT ON (name) name, value FROM t JOIN hosts USING (host) ORDER BY name, at DESC",
        "SELECT DISTINCT ON (h.host) h.host, at FROM hosts h, t WHERE t.host = h.host AND value > 9 ORDER BY 1, 2 DESC",
    ],
)
def test_below_a_join(twin, sql):
    load(twin, "(host, at DESC)")
    twin.execute("""CREATE TABLE hosts AS SELECT n % 11 AS host, 'name ' || n % 9 AS name FROM generate_series(1, 15) n;
                    ANALYZE hosts""")
    twin.colonnade.execute("RESET ALL")
    check(twin, sql)
    assert searches_for(twin.colonnade, sql) <= 14
    for other in (sql.replace("at DESC", "at * length(name) DESC"), sql.replace(" JOIN", " RIGHT JOIN")):
        twin.execute(other)


@pytest.mark.parametrize("order", ["ASC", "DESC", "ASC NULLS FIRST", "DESC NULLS LAST"])
def test_directions_and_nulls(twin, order):
    load(twin, f"(host {order}, at)")
    for wanted in ("", "DESC", "NULLS FIRST", "DESC NULLS LAST"):
        check(twin, f"SELECT DISTINCT host FROM t ORDER BY host {wanted}")
        for within in ("ASC", "DESC"):
            check(twin, f"SELECT DISTINCT ON (host) * FROM t ORDER BY host {wanted}, at {within}")


@pytest.mark.parametrize("index", ["(host, kind, zone, at)", "(host DESC, kind NULLS FIRST, zone DESC NULLS LAST, at)"])
def test_random_conditions_on_several_columns(twin, index):
    load(twin, index)
    conditions = [
        *("host > 3", "host <= 9", "host IN (1, 6, 8, 12)", "host IS NULL", "host IS NOT NULL", "host < 7::bigint"),
        *("kind >= 3", "kind IN (0, 5)", "kind IS NULL", "zone < 'zone 3'", "zone IS NOT NULL", "at > 19000"),
        *("(host, kind) > (5, 3)", "(host, kind) <= (9, 1)", "(kind, zone) < (4, 'zone 2')", "host > (SELECT 2)"),
        *("value % 50 = 0", "value < 0", "value IS NULL", "(host = 1 OR kind = 1)", "now() > '2000-01-01'"),
    ]
    chance = random.Random(1)
    skipped = 0
    for _ in range(80):
        where = " AND ".join(chance.sample(conditions, chance.randint(1, 3)))
        direction = chance.choice(["ASC", "DESC"])
        for sql in (
            f"SELECT DISTINCT kind, host FROM t WHERE {where}",
            f"SELECT DISTINCT ON (host, kind, zone) * FROM t WHERE {where} ORDER BY host, kind, zone, at {direction}",
        ):
            twin.execute(sql)
            skipped += SKIP in twin.plan(sql)
    assert skipped > 80


def test_constant_columns_before_and_between(twin):
    load(twin, "(zone, host, kind, at)")
    check(twin, "SELECT DISTINCT host FROM t WHERE zone = 'zone 1'")
    check(twin, "SELECT DISTINCT zone, kind FROM t WHERE host = 3")
    check(twin, "SELECT DISTINCT ON (host) * FROM t WHERE zone = 'zone 2' AND kind = 1 ORDER BY host, at DESC")


def test_expression_and_partial_indexes(twin):
    load(twin, "(upper(zone), at)", "(kind) WHERE value > 500")
    check(twin, "SELECT DISTINCT upper(zone) FROM t")
    check(twin, "SELECT DISTINCT ON (upper(zone)) value + 1, t::text FROM t ORDER BY upper(zone), at")
    check(twin, "SELECT DISTINCT kind FROM t WHERE value > 500")
    assert SKIP not in twin.plan("SELECT DISTINCT kind FROM t")


@pytest.mark.parametrize(
    "key",
    [
        "('n' || i % 9)::name",
        "('v' || i % 9)::varchar(5)",
        "repeat(md5((i % 9)::text), 30)",
        "(i % 9)::numeric(6, 2)",
        "(ARRAY['NaN', 'Infinity', 1.5])[i % 4]::float8",
        "ARRAY[i % 3, nullif(i % 2, 0)]",
        "i % 2 = 0",
        "md5((i % 9)::text)::uuid",
    ],
)
def test_key_types(twin, key):
    twin.execute(f"CREATE TABLE t AS SELECT {key} AS key, i FROM generate_series(1, 5000) i")
    twin.execute("CREATE INDEX ON t (key, i); ANALYZE t")
    check(twin, "SELECT DISTINCT ON (key) key, i FROM t ORDER BY key, i")


def test_small_groups_with_keys_of_many_lengths(twin):
    """One search then serves for many groups, and for several leaves."""
    twin.execute("""
        CREATE TABLE t AS
        SELECT left(md5((i % 3)::text), 1 + i % 3 * 9) AS a, left(md5((i % 900)::text), 2 + i % 30) AS b, i
        FROM generate_series(1, 20000) i;
        CREATE INDEX ON t (a, b, i); ANALYZE t""")
    sql = "SELECT DISTINCT ON (a, b) * FROM t WHERE i % 7 = 0 OR b < '4' ORDER BY a, b, i"
    check(twin, sql)
    plan = twin.plan(sql, analyze=True)
    assert 0 < searches_for(twin.colonnade, sql) < plan[SKIP]["Actual Rows"] / 4


def test_groups_are_those_of_the_querys_collation(twin):
    if not twin.heap.value("SELECT count(*) FROM pg_collation WHERE collname = 'und-x-icu'"):
        pytest.skip("the server has no ICU")
    twin.execute("""
        CREATE COLLATION no_case (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
        CREATE TABLE t AS SELECT (ARRAY['a', 'A', 'b', 'B'])[1 + i % 4] AS key, i FROM generate_series(1, 5000) i;
        CREATE INDEX ON t (key COLLATE no_case, i);
        ANALYZE t""")
    check(twin, "SELECT DISTINCT ON (key COLLATE no_case) i FROM t ORDER BY key COLLATE no_case, i")
    assert SKIP not in twin.plan("SELECT DISTINCT key FROM t")


def test_rescans_and_cursors(twin):
    load(twin, "(host, at)")
    check(
        twin,
        """SELECT * FROM generate_series(0, 21000, 3000) AS until, LATERAL (
               SELECT DISTINCT ON (host) host, at FROM t WHERE at < until AND value < until / 30
               ORDER BY host DESC, at DESC LIMIT 5) AS latest""",
    )
    twin.execute(f"BEGIN; DECLARE c SCROLL CURSOR FOR {LAST_READINGS}")
    for fetch in ("5", "BACKWARD 3", "ALL", "FIRST"):
        twin.execute(f"FETCH {fetch} FROM c", ordered=True)


def test_partitions(twin):
    twin.execute("""
        CREATE TABLE t (host int, kind int, zone text, at int, value int) PARTITION BY RANGE (at);
        CREATE TABLE early (value int, at int, zone text, kind int, host int);
        ALTER TABLE t ATTACH PARTITION early FOR VALUES FROM (0) TO (500);
        CREATE TABLE on_heap PARTITION OF t FOR VALUES FROM (500) TO (600) USING heap;
        CREATE TABLE late PARTITION OF t FOR VALUES FROM (600) TO (30000) PARTITION BY HASH (kind);
        CREATE TABLE late_0 PARTITION OF late FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE late_1 PARTITION OF late FOR VALUES WITH (MODULUS 2, REMAINDER 1)""")
    fill(twin, "(host, at)")
    check(twin, LAST_READINGS)
    check(twin, "SELECT DISTINCT host FROM t WHERE at > 700 AND kind = 3")
    check(twin, "SELECT DISTINCT ON (host) value + 1, t::text FROM t WHERE now() > '2000-01-01' ORDER BY host, at")
    assert len(twin.plan(LAST_READINGS).all(SKIP)) == 3

    pruned_at_run_time = "SELECT DISTINCT host FROM t WHERE at > (SELECT 700)"
    check(twin, pruned_at_run_time)
    assert [node["Actual Loops"] for node in twin.plan(pruned_at_run_time, analyze=True).all(SKIP)] == [0, 1, 1]


def test_inheritance_with_an_unindexed_child(twin):
    load(twin, "(host, at)")
    twin.execute("CREATE TABLE child (more int) INHERITS (t); INSERT INTO child (host, at) VALUES (1, 99999), (77, 0)")
    check(twin, "SELECT DISTINCT ON (host) host, at + 1 FROM t ORDER BY host, at DESC")


def test_row_security_hides_rows(db, new_role, connect):
    role = new_role()
    db.execute(f"""
        CREATE TABLE t USING colonnade AS {ROWS.format(1, 20_000)};
        CREATE INDEX ON t (host, at DESC); ANALYZE t;
        ALTER TABLE t ENABLE ROW LEVEL SECURITY; GRANT SELECT ON t TO {role};
        CREATE POLICY even ON t USING (at % 2 <> 1 AND host <> 3)""")
    user = connect(user=role)
    assert SKIP in user.plan(LAST_READINGS)
    assert user.rows(LAST_READINGS) == db.rows(LAST_READINGS.replace("ORDER", "WHERE at % 2 <> 1 AND host <> 3 ORDER"))


def test_runs_in_a_parallel_worker(twin):
    load(twin, "(host, at DESC)")
    twin.colonnade.set(debug_parallel_query="on")
    check(twin, LAST_READINGS)


def test_steps_aside(twin):
    load(twin, "(host, at)")
    for sql in (
        "SELECT DISTINCT ON (host) host, random() FROM t",
        "SELECT DISTINCT host FROM t WHERE random() < 2",
        "SELECT DISTINCT ON (host) host, generate_series(1, kind) FROM t",
        "SELECT DISTINCT ON (host) * FROM t ORDER BY host, value",
        "SELECT DISTINCT ON (host) host, count(*) OVER (PARTITION BY host) FROM t",
        "SELECT DISTINCT host FROM t TABLESAMPLE BERNOULLI (50)",
        "SELECT DISTINCT at FROM t",
    ):
        assert SKIP not in twin.plan(sql), sql


@pytest.mark.parametrize(("setting", "methods"), [("off", []), ("on", ["colonnade"]), ("all", ["heap", "colonnade"])])
def test_setting_chooses_tables(twin, setting, methods):
    load(twin, "(host, at DESC)")
    expected = twin.heap.rows(LAST_READINGS)
    twin.set(**{"colonnade.skip_scan": setting})
    for method in ("heap", "colonnade"):
        session = getattr(twin, method)
        assert (SKIP in session.plan(LAST_READINGS)) == (method in methods)
        assert session.rows(LAST_READINGS) == expected


@needs_18("B-tree skip scan")
def test_btree_skips_a_leading_column_without_a_condition(twin):
    load(twin, "(host, at)")
    twin.colonnade.execute("RESET ALL")
    sql = "SELECT * FROM t WHERE at = 5001"
    twin.execute(sql)
    assert 1 < max(node.get("Index Searches", 0) for node in twin.plan(sql, analyze=True).nodes) < 30


def test_a_column_that_equals_an_earlier_one_orders_the_entries(twin):
    twin.execute("CREATE TABLE t AS SELECT i % 8 AS a, i / 8 % 8 AS b, i / 64 % 5 AS c FROM generate_series(0, 2999) i")
    twin.execute("CREATE INDEX ON t (a, b, c); ANALYZE t")
    check(twin, "SELECT DISTINCT a, c FROM t WHERE a = b")
    check(twin, "SELECT DISTINCT a, c FROM t WHERE b = 3")


def test_a_subquery_with_side_effects_sees_every_row(twin):
    load(twin, "(host)")
    twin.execute("CREATE SEQUENCE ticket")
    twin.execute("SELECT DISTINCT host FROM t WHERE (SELECT nextval('ticket') + at) > 0")
    twin.execute("SELECT last_value FROM ticket")
