"""Large joins and groupings whose rows come in the order of a key work on one range of that key at a time."""

import pytest

from support.faults import count_hits
from support.vectors import CRAMPED, PARALLEL, SERIAL, TIGHT, check

JOINS = ["JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN"]
MODES = {
    "serial": SERIAL | TIGHT,
    "parallel": PARALLEL | TIGHT,
    "workers alone": PARALLEL | TIGHT | {"parallel_leader_participation": "off"},
    "no workers": PARALLEL | TIGHT | {"max_parallel_workers": 0},
}


@pytest.fixture
def orders(twin):
    """`late` is `n`, but for a few rows that lie far away."""
    twin.execute("""
        CREATE TABLE line AS
        SELECT n, nullif(n / 3, 77) AS id, n * 7919 % 500 AS near, date '2020-01-01' + n / 200 AS day, n % 9 AS kind,
               md5(n::text) AS label,
               CASE WHEN n % 700 = 0 THEN n * 7919 % 90000 ELSE n END / 3 AS late
        FROM generate_series(1, 90000) n;
        CREATE TABLE bill AS
        SELECT CASE WHEN n % 999 > 0 THEN n::bigint - n % 7 / 6 + 2000 END AS id, md5(n::text) AS note,
               round(n / 8.0, n % 3) AS total, date '2020-01-01' + n / 70 AS day, n % 70 AS kind
        FROM generate_series(1, 30000) n;
        ANALYZE""")
    twin.colonnade.set(enable_mergejoin="off", enable_nestloop="off")
    return twin


def pairs(source):
    return f"SELECT count(*), count(n), count(note), sum(hashtext(concat(n, label, note, total))) FROM {source}"


def joined(twin, query):
    check(twin, query, "HashJoin")
    return twin.plan(query, analyze=True)["ColonnadeHashJoin"]


@pytest.mark.parametrize("settings", MODES.values(), ids=MODES)
def test_every_type_of_join(orders, settings):
    orders.colonnade.set(**settings)
    for condition in (
        "l.id = b.id AND total > l.kind",
        "l.id + near = b.id",
        "l.kind = b.kind AND l.day = b.day",
    ):
        for join in JOINS:
            node = joined(orders, pairs(f"line l {join} bill b ON {condition}"))
            assert node["Key Bands"] > 5, (join, condition)
            assert node.get("Rows Exchanged", 0) < 40_000, "the probe rows stay where they are"
        for test in ("EXISTS", "NOT EXISTS"):
            for outer, inner in (("bill b", "line l"), ("line l", "bill b")):
                matches = f"SELECT FROM {inner} WHERE {condition} AND note > label"
                query = f"SELECT count(*), sum(id) FROM {outer} WHERE {test} ({matches})"
                assert joined(orders, query).get("Key Bands"), query


@pytest.mark.parametrize("settings", MODES.values(), ids=MODES)
def test_rows_far_from_the_others_are_joined_last(orders, settings):
    orders.colonnade.set(**settings)
    for join in JOINS:
        node = joined(orders, pairs(f"line {join} bill ON late = bill.id"))
        assert 80 < node["Rows Outside Bands"] < 1000
    # Only the first rows keep the order that the statistics promise, so that the others outgrow the memory.
    for join in JOINS:
        key = "CASE WHEN n < 80000 THEN n / 3 ELSE n * 7919 % 30000 END"
        node = joined(orders, pairs(f"line {join} bill ON {key} = bill.id"))
        assert node.get("Rows Outside Bands", 0) > 7000 or node["Rows Exchanged"] > 90_000


@pytest.mark.parametrize("settings", MODES.values(), ids=MODES)
def test_a_key_that_does_not_keep_the_order_goes_to_partitions(orders, settings):
    orders.colonnade.set(**settings)
    for join in JOINS:
        assert "Key Bands" not in joined(orders, pairs(f"line {join} bill ON n * 7919 % 30000 = bill.id"))


def test_a_key_that_starts_again_and_again_gives_up(orders):
    orders.colonnade.set(**SERIAL | TIGHT)
    node = joined(orders, pairs("line FULL JOIN bill ON n % 9216 * 3 = bill.id"))
    assert node["Key Bands"] > 0
    assert node["Rows Outside Bands"] > 5000


def test_the_least_and_the_greatest_keys(orders):
    orders.execute("""
        ALTER TABLE line ALTER id TYPE bigint;
        INSERT INTO line (n, id) VALUES (0, 9223372036854775807), (-1, -9223372036854775808);
        INSERT INTO bill (id, note) VALUES (9223372036854775807, 'last'), (-9223372036854775808, 'first');
        ANALYZE""")
    for settings in (SERIAL, PARALLEL):
        orders.colonnade.set(**settings | TIGHT)
        assert joined(orders, pairs("line FULL JOIN bill USING (id)"))["Key Bands"]


def test_a_rescan_starts_over(orders):
    orders.colonnade.set(enable_material="off")
    for settings in (SERIAL, PARALLEL):
        orders.colonnade.set(**settings | TIGHT)
        rows = "line FULL JOIN bill ON late = bill.id"
        for query in (
            f"SELECT i, (SELECT count(*) FROM {rows} AND near > i) FROM generate_series(100, 300, 100) i",
            f"SELECT i, (SELECT count(*) FROM (SELECT FROM {rows} LIMIT i * 40000) r) FROM generate_series(0, 3) i",
        ):
            assert joined(orders, query)["Key Bands"]


def test_memory_stays_within_its_setting(orders):
    orders.colonnade.set(**SERIAL | TIGHT)
    query = pairs("line FULL JOIN bill ON late = bill.id")
    banded = joined(orders, query)
    partitioned = joined(orders, query.replace("late", "n * 7919 % 30000"))
    assert banded["Peak Memory"] <= partitioned["Peak Memory"] * 1.1
    assert banded["Disk Usage"] < partitioned["Disk Usage"] * 0.8


def test_the_scan_gets_keys_whose_rows_have_no_room(orders):
    """The planner expects few rows of such a condition."""
    few = "(SELECT id * 2 AS id, repeat(note, 30) AS note, total FROM bill WHERE id / 4000 = 1 OFFSET 0) b"
    for settings in (SERIAL, PARALLEL):
        orders.colonnade.set(**settings | TIGHT)
        check(orders, query := pairs(f"line JOIN {few} USING (id)"), "HashJoin")
        plan = orders.plan(query, analyze=True)
        assert plan["ColonnadeHashJoin"]["Disk Usage"]
        assert plan["ColonnadeScan"]["Vectors Skipped"] > 50


@pytest.mark.parametrize("settings", [SERIAL | {"work_mem": "2MB"}, PARALLEL | {"work_mem": "2MB"}])
def test_build_rows_in_no_order_are_sorted(orders, settings):
    orders.colonnade.set(**settings)
    shuffled = (
        "SELECT id, kind, max(n)::text AS note, avg(n) AS total FROM line GROUP BY 2, 1 ORDER BY md5(max(n)::text)"
    )
    for join in JOINS:
        assert joined(orders, pairs(f"line {join} ({shuffled} LIMIT 40000) b USING (id, kind)"))["Key Bands"] > 3


@pytest.mark.parametrize("long_from", [0, 28000])
def test_keys_that_are_far_longer_than_what_is_stored(orders, long_from):
    orders.colonnade.set(**SERIAL | TIGHT)
    long_key = f"repeat(note, CASE WHEN bill.id > {long_from} THEN 200 ELSE 1 END)"
    node = joined(orders, pairs(f"line FULL JOIN bill ON line.id = bill.id AND label = {long_key} AND total > 0"))
    assert node["Peak Memory"] < 25_000


def test_a_band_that_turns_out_too_large_is_dropped(orders):
    orders.colonnade.set(**SERIAL | TIGHT)
    long_key = "repeat('x', CASE WHEN {}.id / 900 = 20 THEN 2500 ELSE 1 END)"
    for join in JOINS:
        query = pairs(
            f"line {join} bill ON line.id = bill.id AND {long_key.format('line')} = {long_key.format('bill')}"
        )
        assert joined(orders, query)["Rows Outside Bands"]
        assert count_hits(orders.colonnade, "dropped band", query) > 0


def test_many_strays_take_only_their_own_build_rows(orders):
    orders.colonnade.set(**PARALLEL | TIGHT)
    usual = joined(orders, pairs("line LEFT JOIN bill ON n / 3 = bill.id"))
    key = "CASE WHEN n % 9 = 0 THEN -n * 7919 ELSE n / 3 END"
    node = joined(orders, pairs(f"line LEFT JOIN bill ON {key} + n / 89999 * 50000 = bill.id"))
    assert node["Rows Outside Bands"] > 7000
    assert node["Disk Usage"] < 1.5 * usual["Disk Usage"]


def test_a_join_that_has_ended_keeps_no_file(orders):
    orders.colonnade.set(**SERIAL | TIGHT, temp_file_limit="9MB")
    queries = [pairs(f"line LEFT JOIN bill ON {key} = bill.id") for key in ("late", "n * 7919 % 30000")]
    check(orders, " UNION ALL ".join(queries * 7), "HashJoin")


@pytest.mark.parametrize("settings", [SERIAL | TIGHT, PARALLEL | CRAMPED])
def test_groups_are_split_by_a_key_that_rises(orders, settings):
    orders.execute("INSERT INTO line (n, id, day) VALUES (-7, -9, 'infinity'), (-7, NULL, NULL), (NULL, -9, NULL)")
    orders.colonnade.set(**settings, enable_sort="off")
    for keys, rising in (("n", "n"), ("near, day", "day"), ("left(label, 2), id", "id")):
        calls = "count(*), count(DISTINCT kind), string_agg(label, '' ORDER BY label), mode() WITHIN GROUP (ORDER BY n)"
        query = f"SELECT sum(hashtext(g::text)) FROM (SELECT {keys}, {calls} FROM line GROUP BY {keys}) g"
        plan = check(orders, query, "Aggregate")
        assert plan.all("ColonnadeAggregate")[-1]["Partitions by"].endswith(rising)


@pytest.mark.parametrize(
    "key", ["n + n / 100000 * 1000000000000", "CASE WHEN n < 9000 THEN n ELSE n::bigint << 22 END"]
)
def test_leaps_in_the_key_leave_the_partitions_even(twin, key):
    twin.execute(f"CREATE TABLE t AS SELECT {key} AS id FROM generate_series(1, 200000) n")
    twin.execute("ANALYZE t")
    twin.colonnade.set(**SERIAL | TIGHT, enable_sort="off")
    by_stretches, by_hashes = (
        twin.plan(f"SELECT count(*) FROM t GROUP BY {by}", analyze=True)["ColonnadeAggregate"] for by in ("id", "-id")
    )
    assert by_stretches["Partitions by"]
    assert by_stretches["Disk Usage"] <= by_hashes["Disk Usage"]
