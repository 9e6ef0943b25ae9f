"""Time series."""

from functools import partial

from bench import Bench
from harness import Session
from harness.timing import best_seconds, seconds

READINGS = """SELECT i % 250 AS device, timestamp '2026-01-01' + i / 250 * interval '6 s' AS ts,
                     abs(hashint4(i)) % 50000 AS bytes, (abs(hashint4(-i)) % 1000 / 10.0)::numeric(4, 1) AS cpu
              FROM generate_series(1, {}) i"""
QUERIES = {
    "by day": "SELECT ts::date, avg(cpu), max(bytes) FROM {} GROUP BY 1",
    "by device, from an odd time": "SELECT device, stddev(bytes) FROM {} WHERE ts > '2026-01-01 02:17' GROUP BY 1",
    "by rack and hour": """SELECT rack, date_trunc('hour', ts), sum(bytes) FROM {} JOIN devices USING (device)
                           GROUP BY 1, 2""",
}
AGGREGATES = [
    "max(bytes)",
    "colonnade.last(bytes, ts)",
    "colonnade.approx_count_distinct(bytes)",
    "count(DISTINCT bytes)",
    "colonnade.approx_percentile(bytes, 0.99)",
    "percentile_disc(0.99) WITHIN GROUP (ORDER BY bytes)",
]
TABLES = ("plain", "rolled")


def ratio(db: Session, sql: str) -> float:
    times = best_seconds({table: partial(db.execute, sql.format(table)) for table in TABLES}, 5)
    return times["rolled"] / times["plain"]


def run(bench: Bench) -> None:
    rows = bench.scaled(10_000_000)
    with bench.cluster(fsync="off") as cluster, cluster.connect() as db:
        db.execute(f"""
            CREATE TABLE source USING colonnade AS {READINGS.format(rows)};
            CREATE TABLE plain (LIKE source) USING colonnade; CREATE TABLE rolled (LIKE source) USING colonnade;
            CREATE INDEX hourly ON rolled USING colonnade_rollup (device, date_trunc('hour', ts)) INCLUDE (bytes, cpu);
            CREATE TABLE devices AS SELECT i AS device, 'rack ' || i % 9 AS rack FROM generate_series(0, 249) i""")
        load = ratio(db, "TRUNCATE {0}; INSERT INTO {0} TABLE source")
        vacuum = seconds(partial(db.execute, "VACUUM rolled"))
        db.execute("ANALYZE")
        size = db.value("SELECT pg_relation_size('hourly')::float8 / pg_relation_size('rolled')")
        fresh = [ratio(db, sql) for sql in QUERIES.values()]
        for table in TABLES:
            db.execute(f"DELETE FROM {table} WHERE bytes % 5000 = 0")
        bench.table(
            f"{rows:,} readings of 250 devices: the time with a rollup by device and hour, over that without.",
            ["query", "as loaded", "with 1 row in 5,000 deleted"],
            [[name, first, ratio(db, sql)] for (name, sql), first in zip(QUERIES.items(), fresh, strict=True)],
        )
        bench.say(
            f"The rollup takes {size:.2f} of the table's space. With it the load takes {load:.1f} times as long, and "
            f"the first VACUUM, which completes it, takes {vacuum:.1f} s."
        )
        times = best_seconds(
            {call: partial(db.execute, f"SELECT {call} FROM source GROUP BY device") for call in AGGREGATES}, 3
        )
        bench.table(
            "Aggregates by device, with no rollup.",
            ["aggregate", "time / max's"],
            [[f"`{call}`", times[call] / times[AGGREGATES[0]]] for call in AGGREGATES],
        )
