"""Past work_mem every operator spills, and still gives heap's rows."""

import pytest

from support.process_memory import measures_process_memory
from support.vectors import CRAMPED, PARALLEL, SERIAL, check

# A node's first blocks, and a few batches, whatever its limit.
SLACK_KB = 2500
BATCH_KB = 4096  # Of long values.


@pytest.fixture
def skewed(twin):
    """Nearly all of `hot` has one key or none, which the statistics don't know."""
    twin.execute("""
        CREATE TABLE hot AS SELECT n AS id, n AS key, 'x' AS note FROM generate_series(1, 2000) n;
        CREATE TABLE wide AS SELECT n AS id, n % 30000 AS key FROM generate_series(1, 60000) n;
        ANALYZE;
        INSERT INTO hot SELECT n, nullif(n % 5 / 4, 1) + 7, repeat(md5(n::text), 8)
        FROM generate_series(2001, 40000) n""")
    twin.set(**SERIAL | CRAMPED, enable_mergejoin="off", enable_nestloop="off")
    return twin


def node_of(twin, query, name):
    check(twin, query, name)
    return twin.plan(query, analyze=True)[f"Colonnade{name}"]


@pytest.mark.parametrize(
    "source",
    [
        "wide w JOIN hot h ON w.key = h.key AND w.id + h.id > 9",
        "wide w LEFT JOIN hot h ON w.key = h.key AND h.id = w.id + 9000",
        "wide w RIGHT JOIN hot h ON w.key = h.key AND h.id % 3 = 0",
        "wide w FULL JOIN hot h ON w.key = h.key AND h.id % 3 = w.id % 2",
    ],
)
def test_a_join_on_one_hot_key(skewed, source):
    join = node_of(skewed, f"SELECT count(*), count(w.id), sum(w.id), sum(h.id), max(note) FROM {source}", "HashJoin")
    assert join["Disk Usage"] > 0
    assert join["Peak Memory"] < 2 * SLACK_KB


@pytest.mark.parametrize("test", ["EXISTS", "NOT EXISTS"])
def test_a_semi_join_on_one_hot_key(skewed, test):
    match = f"{test} (SELECT FROM hot h WHERE h.key = w.key AND h.note > 'f' AND h.id = w.id + 9000 - length(h.note))"
    assert node_of(skewed, f"SELECT count(*), sum(id) FROM wide w WHERE {match}", "HashJoin")["Disk Usage"] > 0


def test_a_hash_table_stays_within_its_limit_while_it_grows(twin):
    twin.execute("CREATE TABLE t AS SELECT n, n / 7 AS a, n % 7 AS b, -n AS c FROM generate_series(1, 300000) n")
    twin.execute("ANALYZE t")
    twin.set(**SERIAL | {"work_mem": "4MB", "hash_mem_multiplier": 2}, enable_mergejoin="off", enable_sort="off")
    join = "SELECT sum(x.c - y.c) FROM t x JOIN t y ON (y.a, y.b, y.c) = (x.a + 1, x.b, x.c - 7)"
    grouping = "SELECT min(c) FROM t GROUP BY n * 3571 % 1000003 HAVING min(c) % 1000 = 0"
    for query, name in (join, "HashJoin"), (grouping, "Aggregate"):
        node = node_of(twin, query, name)
        assert node["Disk Usage"] > 0
        assert node["Peak Memory"] < 8192, name


@pytest.mark.parametrize("value", ["n::bigint * {i}", "lpad(n::text, 24, '{i}')"])
def test_many_columns_do_not_each_take_room_to_spare(twin, value):
    columns = [f"c{i}" for i in range(12)]
    values = ", ".join(f"{value.format(i=i)} AS c{i}" for i in range(12))
    twin.execute(f"CREATE TABLE t AS SELECT n * 3571 % 1000003 AS k, {values} FROM generate_series(1, 140000) n")
    twin.execute("ANALYZE t")
    twin.set(**SERIAL | {"work_mem": "16MB", "hash_mem_multiplier": 1}, enable_mergejoin="off")
    maxima = ", ".join(f"max(greatest(a.{column}, b.{column}))" for column in columns)
    join = f"SELECT {maxima} FROM t a JOIN t b ON a.k = b.k + 1"
    for query, name in (join, "HashJoin"), ("SELECT * FROM t ORDER BY k OFFSET 139990", "Sort"):
        assert node_of(twin, query, name)["Peak Memory"] < 1.35 * 16384, name


def test_a_hash_table_far_from_its_limit_grows_as_if_it_had_none(twin):
    values = ", ".join(f"n::bigint * {i} AS c{i}" for i in range(12))
    twin.execute(f"CREATE TABLE t AS SELECT n * 3571 % 1000003 AS k, {values} FROM generate_series(1, 140000) n")
    twin.execute("ANALYZE t")
    twin.set(**SERIAL | {"work_mem": "16MB"}, enable_mergejoin="off", enable_sort="off")
    join = f"SELECT {', '.join(f'max(a.c{i} - b.c{i})' for i in range(12))} FROM t a JOIN t b ON a.k = b.k + 1"
    grouping = f"SELECT {', '.join(f'min(c{i})' for i in range(12))} FROM t GROUP BY k HAVING min(c1) % 1000 = 0"
    for query, name in (join, "HashJoin"), (grouping, "Aggregate"):
        twin.set(work_mem="16MB", hash_mem_multiplier=8)
        peak = node_of(twin, query, name)["Peak Memory"]
        twin.set(work_mem="1GB")
        assert node_of(twin, query, name)["Peak Memory"] == peak, name


def test_a_join_that_spills_returns_its_first_rows_early(skewed):
    plan = skewed.plan("SELECT * FROM wide a LEFT JOIN wide b USING (id) LIMIT 10", analyze=True)
    assert plan["ColonnadeHashJoin"]["Disk Usage"] > 0
    assert plan["ColonnadeScan"]["Actual Rows"] < 5000


def test_a_top_n_of_rows_that_are_wider_than_expected(skewed):
    skewed.set(work_mem="1MB")
    query = "SELECT id, repeat(note, 40) FROM hot ORDER BY id % 1000, id LIMIT 500"
    top = node_of(skewed, query, "TopN")
    assert top["Disk Usage"] > 0
    assert top["Peak Memory"] < 3 * BATCH_KB


@pytest.mark.parametrize("settings", [SERIAL, PARALLEL])
@pytest.mark.parametrize("grouping", ["", "GROUP BY key"])
def test_percentiles_of_a_group_that_is_larger_than_expected(skewed, settings, grouping):
    skewed.colonnade.set(**settings | CRAMPED)
    calls = [
        "percentile_cont(0.37) WITHIN GROUP (ORDER BY id)",
        "percentile_disc(0.9) WITHIN GROUP (ORDER BY note DESC)",
        "mode() WITHIN GROUP (ORDER BY left(note, 3))",
        "mode() WITHIN GROUP (ORDER BY id % 999)",
    ]
    query = f"SELECT {', '.join(calls)} FROM hot WHERE id + 0 = id {grouping}"
    assert node_of(skewed, query, "Aggregate")["Disk Usage"] > 0


def test_grouping_sets_with_distinct_take_turns(skewed):
    query = "SELECT count(DISTINCT id), count(DISTINCT key), sum(id) FROM wide GROUP BY CUBE (id % 2, id % 3, id % 5)"
    skewed.set(work_mem="512kB")
    skewed.colonnade.set(temp_file_limit="5MB", enable_sort="off")
    assert node_of(skewed, query, "Aggregate")["Disk Usage"] > 0
    check(skewed, f"SELECT (SELECT count(*) FROM ({query}) s WHERE sum > n) FROM generate_series(1, 2) n", "Aggregate")


@pytest.mark.parametrize(
    "query",
    [
        "SELECT sum(length({long})) FROM wide WHERE id < 1500",
        "SELECT count(DISTINCT left({long}, 3)) FROM wide WHERE id < 1500",
        "SELECT count(*) FROM wide WHERE id < 1500 AND strpos({long}, '7y') > 0",
        "SELECT right({long}, 1), count(*) FROM wide WHERE id < 1500 GROUP BY 1",
        "SELECT count(*) FROM wide a JOIN wide b ON a.id = b.id + 1 AND length({long_of_a}) > b.id WHERE a.id < 1500",
    ],
)
def test_long_values_come_a_few_rows_at_a_time(skewed, query):
    long = "({0}id::text || (SELECT repeat('y', 100000)) || {0}key::text)"
    query = query.format(long=long.format(""), long_of_a=long.format("a."))
    check(skewed, query, "Scan")
    assert max(node.get("Peak Memory", 0) for node in skewed.plan(query, analyze=True).nodes) < 20_000


def test_a_set_of_toasted_values(skewed):
    skewed.execute(
        "CREATE TABLE page AS SELECT repeat(n::text, 9000) AS body FROM generate_series(1, 300) n; ANALYZE page"
    )
    query = "SELECT count(*) FROM wide WHERE id < 400 AND repeat(id::text, 9000) NOT IN (TABLE page)"
    check(skewed, query, "Scan")


@measures_process_memory
def test_the_scans_of_many_partitions_keep_little_between_them(db):
    db.execute("CREATE TABLE p (id int, key int, note text) PARTITION BY RANGE (id) USING colonnade")
    for part in range(40):
        db.execute(f"CREATE TABLE p{part} PARTITION OF p FOR VALUES FROM ({part}00000) TO ({part + 1}00000)")
        notes, rows = (30, 1000) if part < 20 else (0, 18_000)
        db.execute(f"""INSERT INTO p SELECT {part}00000 + n, n * 7919 % 2000000, repeat(md5(n::text), {notes})
                       FROM generate_series(1, {rows}) n""")
    db.execute("CREATE TABLE wanted USING colonnade AS SELECT n * 69000 AS key FROM generate_series(0, 28) n; ANALYZE")
    db.set(**SERIAL | {"work_mem": "1MB"})
    in_use = "SELECT substring(pg_read_file('/proc/self/status') FROM 'RssAnon:\\s*(\\d+)')::int"
    for query in (
        "SELECT max((SELECT count(*) FROM p WHERE note LIKE '%y' || n)) FROM generate_series(1, 3) n",
        "SELECT count(*) FROM p JOIN wanted USING (key)",
    ):
        before = db.value(in_use)
        assert db.value(f"SELECT ({in_use} + 0 * result) FROM ({query}) q (result)") - before < 9000


def test_the_finest_grouping_set_may_take_most_of_the_memory(twin):
    twin.execute("CREATE TABLE t AS SELECT n % 8000 AS a, 0 AS b, 0 AS c FROM generate_series(1, 200000) n; ANALYZE t")
    twin.colonnade.set(**SERIAL | {"work_mem": "1MB", "enable_sort": "off"})
    query = "SELECT count(*), sum(a) FROM t GROUP BY ROLLUP (b, c, a % 2, a % 4, a % 8, a)"
    check(twin, query, "Aggregate")
    assert not twin.plan(query, analyze=True)["ColonnadeAggregate"].get("Disk Usage")
    twin.colonnade.set(work_mem="2MB")
    query = "SELECT count(*), sum(a) FROM t GROUP BY ROLLUP (a, b, c)"
    assert not twin.plan(query, analyze=True)["ColonnadeAggregate"].get("Disk Usage"), "it gives back what it left"
    twin.colonnade.set(work_mem="256kB")
    plain, rolled_up = (
        twin.plan(f"SELECT count(*), sum(a) FROM t GROUP BY {keys}", analyze=True)["ColonnadeAggregate"]
        for keys in ("-a", "ROLLUP (-a)")
    )
    assert rolled_up["Disk Usage"] >= plain["Disk Usage"] > 0, "a set with no keys has nothing to give"
