"""A table of readings with a rollup, and queries that it serves."""

SCAN = "ColonnadeRollupScan"
COLUMNS = "device int, ts timestamptz, site text, bytes bigint, cpu numeric(5, 2), load float8, note text"
ROLLUP = """USING colonnade_rollup (device, site, date_trunc('hour', ts, 'UTC')) INCLUDE (bytes, cpu, load)"""
QUERIES = [
    "SELECT count(*), count(bytes), sum(bytes), avg(cpu), min(load), max(ts) FROM readings",
    "SELECT device, variance(bytes), stddev_pop(cpu), avg(load), max(bytes), min(cpu) FROM readings GROUP BY 1",
    "SELECT date_trunc('day', ts), site, count(*), sum(cpu), max(bytes) FROM readings WHERE device <> 2 GROUP BY 1, 2",
    """SELECT device, sum(bytes), colonnade.first(cpu, ts), colonnade.last(bytes, ts) FROM readings
       WHERE ts >= '2026-03-28 00:07+00' AND ts < '2026-03-29 19:41+00' GROUP BY 1""",
]


def readings(first, last):
    """Each of five devices reports every 25 seconds, over the night in which Europe's clocks change."""
    return f"""
        SELECT nullif(n % 5, 4), timestamptz '2026-03-28 00:00+00' + n * interval '5 s', 'site ' || n % 5 % 2,
               nullif(n * 7919 % 100003, 7), CASE WHEN n % 13 > 0 THEN n * 31 % 9973 / 100.0 END, n % 1000 / 8.0,
               'note ' || n % 3
        FROM generate_series({first}, {last}) n"""


def create_readings(db):
    db.execute(f"""CREATE TABLE readings ({COLUMNS}) USING colonnade WITH (stripe_row_limit = 12000);
                   CREATE INDEX hourly ON readings {ROLLUP}""")


def coverage(db, sql=QUERIES[0]):
    """The rows that the rollup answered for, and those that were scanned."""
    __tracebackhide__ = True
    plan = db.plan(sql, analyze=True)
    assert SCAN in plan, f"{sql}\n{plan!r}"
    return tuple(sum(scan.get(name, 0) for scan in plan.all(SCAN)) for name in ("Rows from Rollup", "Rows Scanned"))


def check_against_own_rows(db):
    """For a server that has no heap twin."""
    for sql in QUERIES:
        with_rollup = db.rows(f"SELECT r::text FROM ({sql}) r ORDER BY 1")
        own_rows = sql.replace("FROM readings", "FROM (TABLE readings OFFSET 0) readings")
        assert SCAN not in db.plan(own_rows)
        assert with_rollup == db.rows(f"SELECT r::text FROM ({own_rows}) r ORDER BY 1"), sql
