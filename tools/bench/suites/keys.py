"""Compact keys."""

from functools import partial

from bench import Bench
from bench.pgbench import METHODS, median_rates, transactions_per_second
from harness import Cluster, Session
from harness.timing import best_seconds

# A tenth of the readings are missing, and the devices' clocks are off by up to two seconds.
READINGS = """
    i % 500 AS device,
    timestamp '2026-01-01' + i / 500 * interval '1 min' + abs(hashint4(i)) % 2000 * interval '1 ms' AS ts,
    abs(hashint4(-i)) % 1000 / 10::float8 AS value FROM generate_series(1, {}) i WHERE hashint8(7 * i) % 10 <> 0"""
SHAPES = {
    "serial": ("i::bigint AS id, i % 7 AS value FROM generate_series(1, {}) i", "id"),
    "lines": ("i / 5 AS id, i % 5 AS line FROM generate_series(1, {}) i", "id, line"),
    "readings": (READINGS, "device, ts"),
    "uuids": ("md5(i::text)::uuid AS id FROM generate_series(1, {} / 2) i", "id"),
    "names": ("'user-' || abs(hashint8extended(i, 1)) % 1e12 AS id FROM generate_series(1, {} / 2) i", "id"),
}
SCRIPTS = {
    "one row by serial number": "\\set id random(1, {rows})\nSELECT value FROM serial_{method} WHERE id = :id;",
    "an hour of one device": """\\set device random(0, 499)
        SELECT avg(value) FROM readings_{method} WHERE device = :device AND ts < '2026-01-01 01:00';""",
    "upsert of one reading": """\\set device random(0, 499)
        INSERT INTO readings_{method} VALUES (:device, now(), 1) ON CONFLICT (device, ts) DO UPDATE SET value = 2;""",
    "insert of one random UUID": "INSERT INTO uuids_{method} VALUES (gen_random_uuid());",
}


def load(db: Session, name: str, rows: int) -> list[object]:
    columns, key = SHAPES[name]
    count = db.execute(f"CREATE TABLE {name} AS SELECT {columns.format(rows)}").rowcount
    for method, option in zip(METHODS, ("", "WITH (compact)"), strict=True):
        db.execute(f"CREATE TABLE {name}_{method} (LIKE {name}, PRIMARY KEY ({key}) {option}) USING {method}")
    statement = "TRUNCATE {0}_{1}; INSERT INTO {0}_{1} TABLE {0}"
    times = best_seconds({method: partial(db.execute, statement.format(name, method)) for method in METHODS}, 2)
    sizes = [db.value("SELECT pg_indexes_size(%s)", [f"{name}_{method}"]) / count for method in METHODS]
    return [f"{name} (`{key}`)", count, *sizes, times["colonnade"] / times["heap"]]


def compare_rates(bench: Bench, cluster: Cluster, name: str, rows: int) -> list[object]:
    rate = partial(transactions_per_second, cluster, "--transactions", bench.scaled(10_000))
    rates = median_rates(
        {method: partial(rate, script=SCRIPTS[name].format(method=method, rows=rows)) for method in METHODS}
    )
    return [name, round(rates["heap"]), rates["colonnade"] / rates["heap"]]


def run(bench: Bench) -> None:
    rows = bench.scaled(2_000_000)
    with bench.cluster(fsync="off") as cluster, cluster.connect() as db:
        bench.table(
            "Bytes of the primary key for each row, and the time to load the table with its key.",
            ["data", "rows", "B-tree", "compact", "load / heap's"],
            [load(db, name, rows) for name in SHAPES],
        )
        db.execute("CREATE INDEX ON readings_heap (ts); CREATE INDEX ON readings_colonnade USING colonnade_index (ts)")
        db.execute("VACUUM ANALYZE")
        heap, ours = (db.value("SELECT pg_total_relation_size(%s)", [f"readings_{method}"]) for method in METHODS)
        bench.say(f"With their key and an index on time, the readings take {ours / heap:.2f} of heap's space.")
        bench.table(
            "Single statements from one client, against heap with B-trees.",
            ["statement", "heap, per second", "colonnade / heap"],
            [compare_rates(bench, cluster, name, rows) for name in SCRIPTS],
        )
