"""Loading and size."""

from functools import partial

from bench import Bench, datasets
from bench.pgbench import METHODS
from harness import Session
from harness.timing import in_turns, seconds

TARGETS = {"heap": "USING heap", "colonnade": "USING colonnade", "fast": "USING colonnade WITH (encode_effort = fast)"}
GENERATED = {
    "five mixed columns": """i::bigint AS id, i % 1000 AS kind, i / 4::float8 AS amount, 'product ' || i % 5000 AS name,
                             timestamp '2025-01-01' + i * interval '1 s' AS at""",
    "short unique text": "'user' || i AS name",
    "high-entropy text": "encode(sha256(int4send(i)), 'hex') AS digest",
}
Figures = dict[str, tuple[float, int]]  # Seconds and bytes for each target.


def load(db: Session, source: str, target: str, statement: str) -> tuple[float, int]:
    db.execute(f"DROP TABLE IF EXISTS target; CREATE TABLE target (LIKE {source}) {target}")
    db.execute("CHECKPOINT")
    return seconds(lambda: db.execute(statement)), db.value("SELECT pg_table_size('target')")


def measure(db: Session, source: str, statement: str | None = None) -> tuple[int, Figures]:
    """Load copies of `source`, check one, and drop the source. Returns its row count too."""
    db.execute(f"VACUUM {source}")
    statement = statement or f"INSERT INTO target TABLE {source}"
    loads = {name: partial(load, db, source, target, statement) for name, target in TARGETS.items()}
    figures = {name: min(runs) for name, runs in in_turns(loads, rounds=5).items()}
    digest = "SELECT count(*), sum(hashtextextended(t::text, 0)) FROM {} t"
    expected = db.rows(digest.format(source))
    assert db.rows(digest.format("target")) == expected, f"{source} did not read back unchanged"
    db.execute(f"DROP TABLE {source}")
    return expected[0][0], figures


def run(bench: Bench) -> None:
    rows = bench.scaled(1_000_000)
    results = {}
    with bench.cluster(max_parallel_workers_per_gather=0) as cluster, cluster.connect() as db:
        for shape, columns in GENERATED.items():
            db.execute(f"CREATE TABLE source AS SELECT {columns} FROM generate_series(1, {rows}) i")
            results[shape] = measure(db, "source")
        datasets.readings(db, rows // 2)
        results["readings, 20 columns"] = measure(db, "readings")
        datasets.flights(db, rows)
        db.execute(f"COPY flights TO '{cluster.folder}/flights.csv' (FORMAT csv)")
        results["flights by COPY"] = measure(db, "flights", f"COPY target FROM '{cluster.folder}/flights.csv' CSV")

    times = {shape: [figures[name][0] for name in TARGETS] for shape, (_, figures) in results.items()}
    sizes = {shape: [figures[name][1] / count for name in TARGETS] for shape, (count, figures) in results.items()}
    bench.table(
        "Time to load, with WAL and a flush at commit. `fast` is `encode_effort = fast`.",
        ["data", "rows", "heap, s", "colonnade / heap", "fast / heap"],
        ([shape, results[shape][0], heap, full / heap, fast / heap] for shape, (heap, full, fast) in times.items()),
    )
    bench.table("Bytes per row.", ["data", *TARGETS], ([shape, *size] for shape, size in sizes.items()))
    bench.headline("Size of the flights, bytes per row", dict(zip(METHODS, sizes["flights by COPY"], strict=False)))
    bench.headline("Loading them by COPY, s", dict(zip(METHODS, times["flights by COPY"], strict=False)))
