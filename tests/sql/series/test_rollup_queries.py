"""A query that a rollup serves gives what heap gives."""

import random

import pytest

from support import raises
from support.rollups import COLUMNS, QUERIES, ROLLUP, SCAN, coverage, create_readings, readings
from support.vectors import MODES, SERIAL

ROWS = 36_000


@pytest.fixture
def twin(twin):
    twin.heap.execute(f"CREATE TABLE readings ({COLUMNS})")
    create_readings(twin.colonnade)
    twin.execute(f"""INSERT INTO readings {readings(1, ROWS)};
                     CREATE TABLE devices AS SELECT n % 4 AS device, 'owner ' || n AS owner
                       FROM generate_series(1, 6) n;
                     ANALYZE""")
    twin.colonnade.execute("VACUUM FULL readings")  # A load leaves its first few rows unsealed.
    twin.set(**SERIAL)
    return twin


def check(twin, *queries):
    __tracebackhide__ = True
    for sql in queries:
        twin.execute(sql, tolerance=1e-9)
        assert coverage(twin.colonnade, sql)[0] > 0, sql


@pytest.mark.parametrize("mode", MODES)
def test_aggregates_keys_and_joins(twin, mode):
    twin.colonnade.set(**MODES[mode])
    check(
        twin,
        *QUERIES,
        "SELECT extract(dow FROM ts), stddev(load), sum(load), count(DISTINCT device) FROM readings GROUP BY 1",
        "SELECT owner, ts::date, avg(bytes), count(*) FROM readings JOIN devices USING (device) GROUP BY 1, 2",
        "SELECT count(*) FROM (SELECT device FROM devices OFFSET 0) d JOIN readings USING (device) GROUP BY ts::date",
        "SELECT owner, count(*), count(owner) FROM readings LEFT JOIN devices USING (device) GROUP BY 1",
        """SELECT site, device, sum(cpu) FILTER (WHERE device > 1) FROM readings GROUP BY CUBE (1, 2)
           HAVING count(*) > 9""",
        "SELECT device, rank() OVER (ORDER BY sum(bytes)) FROM readings GROUP BY 1",
        "SELECT count(*), max(cpu) FROM readings WHERE device IN (SELECT device FROM devices)",
        "SELECT DISTINCT upper(site), date_bin('6 hours', ts, '2026-01-01 00:20+00') FROM readings",
    )


def test_explain_counts_the_rows_of_both_kinds(twin):
    assert coverage(twin.colonnade) == (ROWS, 0)
    twin.execute(f"INSERT INTO readings {readings(1, 10)}")
    assert coverage(twin.colonnade) == (ROWS, 10)
    from_rollup, scanned = coverage(twin.colonnade, "SELECT sum(cpu) FROM readings WHERE ts > '2026-03-28 00:30+00'")
    assert (from_rollup, scanned) == (ROWS - 719, 719 + 10)


@pytest.mark.parametrize("zone", ["Europe/Lisbon", "Asia/Kathmandu", "America/St_Johns", "Australia/Lord_Howe"])
def test_buckets_in_any_zone(twin, zone):
    twin.set(timezone=zone)
    for bucket in (
        "date_trunc('day', ts)",
        "ts::date",
        "extract(doy FROM ts)",
        "date_trunc('day', ts AT TIME ZONE 'Europe/Berlin')",
        "ts::timestamp < '2026-03-29 01:30'",
    ):
        check(twin, f"SELECT {bucket}, count(*), sum(bytes) FROM readings GROUP BY 1")
    twin.execute("SELECT date_trunc('hour', ts), count(*), sum(bytes) FROM readings GROUP BY 1")


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT note, count(*) FROM readings GROUP BY 1",
        "SELECT date_trunc('minute', ts), count(*) FROM readings GROUP BY 1",
        "SELECT sum(bytes) FROM readings WHERE cpu > 50",
        "SELECT sum(bytes * 2), sum(device) FROM readings",
        "SELECT count(DISTINCT bytes) FROM readings",
        "SELECT count(*) FROM readings WHERE random() >= 0",
        "SELECT count(*) FROM readings WHERE ts > ALL (SELECT timestamptz '2026-03-29' FROM devices)",
        """SELECT (SELECT count(*) FROM readings WHERE CASE WHEN owner ~ '^2' THEN ts > owner::timestamptz ELSE true
           END)
           FROM devices""",
        "SELECT owner, count(*) FROM devices LEFT JOIN readings USING (device) GROUP BY 1",
    ],
)
def test_steps_aside_for_what_its_cells_do_not_know(twin, sql):
    assert SCAN not in twin.plan(sql)
    twin.execute(sql)


def test_empty_ranges_and_odd_values(twin):
    twin.execute("""INSERT INTO readings
                    SELECT 9, (ARRAY[NULL, 'infinity', '-infinity'])[1 + n % 3]::timestamptz, NULL, 9223372036854775807,
                           CASE WHEN n % 3 = 0 THEN 'NaN'::numeric
                             END, (ARRAY['-0', 'Infinity', 'NaN'])[1 + n % 3]::float8
                    FROM generate_series(1, 3000) n""")
    assert coverage(twin.colonnade)[0] > ROWS + 2900
    check(twin, *QUERIES, "SELECT ts::date, sum(load), avg(load), stddev(load), avg(cpu) FROM readings GROUP BY 1")
    twin.execute("SELECT count(*), sum(bytes), avg(cpu), variance(cpu) FROM readings WHERE device = 77")


def test_floats_at_their_limits(twin):
    twin.execute(f"""CREATE TABLE tiny AS SELECT n % 2 AS k, CASE n WHEN 9 THEN 5e-324 ELSE 0 END::float8 AS wide,
                       CASE WHEN n < 3 THEN 1e8 ELSE 1 END::real AS narrow FROM generate_series(1, {ROWS}) n""")
    twin.colonnade.execute("CREATE INDEX ON tiny USING colonnade_rollup (k) INCLUDE (wide, narrow); ANALYZE tiny")
    check(twin, "SELECT k, avg(wide), avg(narrow) FROM tiny GROUP BY 1")
    twin.execute("SELECT k, sum(narrow) FROM tiny GROUP BY 1")


def test_sketches_are_the_same_from_cells_as_from_rows(twin):
    twin.colonnade.execute("DROP INDEX hourly; CREATE INDEX ON readings USING colonnade_rollup (site) INCLUDE (device)")
    sql = """SELECT site, colonnade.approx_count_distinct(device), colonnade.approx_percentile(device, 0.7)
             FROM readings GROUP BY 1"""
    check(twin, sql)
    twin.execute("DELETE FROM readings WHERE device = 3 AND ts < '2026-03-28 04:00+00'")
    check(twin, sql)


def test_outer_values_in_a_filter_keep_it_from_workers(twin):
    twin.colonnade.set(**MODES["parallel"], parallel_leader_participation="off")
    check(
        twin,
        """SELECT (SELECT count(*) FILTER (WHERE ts > t) FROM readings)
                   FROM unnest('{2026-03-28 10:30+00, 2026-03-29 12:10+00}'::timestamptz[]) t""",
    )


def test_its_own_functions_may_be_forbidden(twin, new_role):
    twin.execute(f"""GRANT SELECT ON readings TO {(role := new_role())};
                     REVOKE EXECUTE ON ALL FUNCTIONS IN SCHEMA colonnade FROM PUBLIC; SET ROLE {role}""")
    twin.execute("SELECT variance(bytes), stddev(load) FROM readings", tolerance=1e-9)


def test_parameters_and_rescans(twin):
    twin.set(plan_cache_mode="force_generic_plan")
    twin.execute("PREPARE since (timestamptz) AS SELECT site, sum(bytes) FROM readings WHERE ts > $1 GROUP BY 1")
    check(twin, "EXECUTE since ('2026-03-28 10:10+00')", "EXECUTE since ('2026-03-29 11:11+00')")
    check(twin, "SELECT (SELECT max(cpu) + count(*) FROM readings r WHERE r.device = d.device) FROM devices d")


@pytest.mark.parametrize("seed", range(3))
def test_every_snapshot_through_random_changes(twin, seed):
    rng = random.Random(seed)
    old = twin.another()
    for _ in range(12):
        rows = rng.choice(
            [
                f"bytes % {rng.choice([3, 50, 999])} = 0",
                f"device = {rng.randrange(4)} AND (bytes > 99000 OR cpu < 1)",
                f"ts BETWEEN '2026-03-28 0{rng.randrange(9)}:00+00' AND '2026-03-28 09:30+00'",
            ]
        )
        start = rng.randrange(ROWS)
        change = rng.choice(
            [
                f"DELETE FROM readings WHERE {rows}",
                f"UPDATE readings SET bytes = bytes + 1, cpu = NULL WHERE {rows}",
                f"UPDATE readings SET ts = ts + '95 min', device = 1 WHERE {rows}",
                f"SELECT FROM readings WHERE {rows} FOR UPDATE",
                f"INSERT INTO readings {readings(start, start + rng.choice([5, 3000]))}",
            ]
        )
        if rng.random() < 0.3:
            old.execute("ROLLBACK; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT")
        twin.execute(f"BEGIN; {change}")
        for session, sql in zip((twin, old), rng.sample(QUERIES, 2), strict=True):
            session.execute(sql, tolerance=1e-9)
        twin.execute(rng.choice(["COMMIT", "COMMIT", "ROLLBACK"]))
        twin.colonnade.execute(rng.choice(["VACUUM readings", "SELECT colonnade.compact('readings')", "SELECT"]))
        for session in (twin, old):
            session.execute(rng.choice(QUERIES), tolerance=1e-9)
    old.execute("ROLLBACK")
    twin.execute("VACUUM ANALYZE readings")
    check(twin, *QUERIES)


def test_cells_that_lose_their_extremes_are_corrected(twin):
    twin.execute("BEGIN; DELETE FROM readings WHERE bytes > 99000 OR cpu < 0.5")
    check(twin, *QUERIES, "SELECT date_trunc('hour', ts), max(bytes), min(cpu) FROM readings GROUP BY 1")
    assert coverage(twin.colonnade)[1] == 0
    twin.execute("ROLLBACK")


@pytest.mark.parametrize("device", [0, 3])
def test_a_lost_extreme_stays_only_where_another_cell_has_a_better(twin, device):
    twin.execute(f"DELETE FROM readings WHERE device = {device} AND (bytes > 97000 OR cpu < 3 OR load = 0)")
    for key in (
        "1",
        "site",
        "device",
        "date_trunc('hour', ts, 'UTC')",
        "extract(hour FROM ts) < 7",
        "device, ts::date",
        "floor(extract(epoch FROM ts) / 86400)",
    ):
        check(twin, f"SELECT {key}, max(bytes), min(cpu), min(load), max(ts) FROM readings GROUP BY {key}")


def test_row_security(twin, new_role):
    twin.execute(f"""GRANT SELECT ON readings TO {(role := new_role())}; ALTER TABLE readings ENABLE ROW LEVEL SECURITY;
                     CREATE POLICY own ON readings USING (device <> 1 AND ts > '2026-03-28 05:05+00');
                       SET ROLE {role}""")
    check(twin, *QUERIES, "SELECT sum(bytes) FROM readings WHERE 1 / (device - 1) <> 7")
    twin.execute(f"RESET ROLE; ALTER POLICY own ON readings USING (cpu > 50); SET ROLE {role}")
    assert SCAN not in twin.plan(QUERIES[0])
    twin.execute(QUERIES[0])


def test_column_privileges(twin, new_role):
    twin.execute(f"GRANT SELECT (device, cpu) ON readings TO {(role := new_role())}; SET ROLE {role}")
    check(twin, "SELECT device, avg(cpu) FROM readings GROUP BY 1")
    with raises("insufficient_privilege"):
        twin.execute("SELECT sum(bytes) FROM readings")


def test_serializable_readers_conflict_with_writers(twin):
    one, other = twin.colonnade, twin.another().colonnade
    for db in (one, other):
        db.execute("BEGIN ISOLATION LEVEL SERIALIZABLE")
        assert coverage(db) == (ROWS, 0)
    one.execute("INSERT INTO readings (device) VALUES (1)")
    with raises("serialization_failure"):
        other.execute("INSERT INTO readings (device) VALUES (2)")
        one.execute("COMMIT")
        other.execute("COMMIT")


@pytest.mark.parametrize("by_partition", ["on", "off"])
def test_partitions_of_any_kind(twin, by_partition):
    twin.execute("""
        ALTER TABLE readings RENAME TO source; CREATE TABLE readings (LIKE source) PARTITION BY RANGE (ts);
        CREATE TABLE early (note text, gone int, load float8, cpu numeric(5, 2), bytes bigint, site text,
                            ts timestamptz, device int);
        ALTER TABLE early DROP gone;
        ALTER TABLE readings ATTACH PARTITION early FOR VALUES FROM (MINVALUE) TO ('2026-03-28 20:30+00');
        CREATE TABLE plain PARTITION OF readings FOR VALUES FROM ('2026-03-28 20:30+00') TO ('2026-03-29+00')
          USING heap;
        CREATE TABLE late PARTITION OF readings DEFAULT""")
    twin.colonnade.execute(f"CREATE INDEX ON readings {ROLLUP}")
    twin.execute("INSERT INTO readings TABLE source; ANALYZE readings")
    twin.set(enable_partitionwise_aggregate=by_partition)
    check(twin, *QUERIES)
    assert len(twin.plan(QUERIES[0]).all(SCAN)) == 2
