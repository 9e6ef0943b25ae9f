"""Loading and size."""

from dataclasses import dataclass
from functools import partial

from bench import Bench, datasets
from harness import Session
from harness.timing import in_turns, seconds

TARGETS = {"heap": "USING heap", "colonnade": "USING colonnade", "fast": "USING colonnade WITH (encode_effort = fast)"}
GENERATED = {
    "five mixed columns": """i::bigint AS id, i % 1000 AS kind, i / 4::float8 AS amount, 'product ' || i % 5000 AS name,
                             timestamp '2025-01-01' + i * interval '1 s' AS at""",
    "short unique text": "'user' || i AS name",
    "high-entropy text": "encode(sha256(int4send(i)), 'hex') AS digest",
}


@dataclass(frozen=True)
class Result:
    rows: int
    seconds: list[float]  # For each target.
    row_bytes: list[float]
    estimate_error: float  # In percent, for the column where it is greatest.


def load(db: Session, source: str, target: str, statement: str) -> tuple[float, int]:
    db.execute(f"DROP TABLE IF EXISTS target; CREATE TABLE target (LIKE {source}) {target}")
    db.execute("CHECKPOINT")
    return seconds(lambda: db.execute(statement)), db.value("SELECT pg_table_size('target')")


def estimate_error(db: Session, source: str) -> float:
    """Against the table `target`."""
    return float(
        db.value(f"""
            SELECT max(abs(100.0 * e.bytes / c.bytes - 100))
            FROM colonnade.estimate('{source}') e JOIN colonnade.columns c USING (column_name)
            WHERE c.table_name = 'target'::regclass""")
    )


def measure(db: Session, source: str, statement: str | None = None) -> Result:
    """Load copies of `source`, check one, and drop the source."""
    db.execute(f"VACUUM {source}")
    statement = statement or f"INSERT INTO target TABLE {source}"
    loads = {name: partial(load, db, source, target, statement) for name, target in TARGETS.items()}
    best = [min(runs) for runs in in_turns(loads, rounds=5).values()]
    db.execute(f"DROP TABLE target; CREATE TABLE target USING colonnade AS TABLE {source}")
    error = estimate_error(db, source)
    loads["colonnade"]()
    digest = "SELECT count(*), sum(hashtextextended(t::text, 0)) FROM {} t"
    expected = db.rows(digest.format(source))
    assert db.rows(digest.format("target")) == expected, f"{source} did not read back unchanged"
    db.execute(f"DROP TABLE {source}")
    rows = expected[0][0]
    return Result(rows, [time for time, _ in best], [size / rows for _, size in best], error)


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

    bench.table(
        "Time to load, with WAL and a flush at commit. `fast` is `encode_effort = fast`.",
        ["data", "rows", "heap, s", "colonnade / heap", "fast / heap"],
        (
            [shape, result.rows, result.seconds[0], *(time / result.seconds[0] for time in result.seconds[1:])]
            for shape, result in results.items()
        ),
    )
    bench.table(
        "Bytes per row, and how far `colonnade.estimate()` is off for the column where it does worst.",
        ["data", *TARGETS, "estimate, % off"],
        ([shape, *result.row_bytes, result.estimate_error] for shape, result in results.items()),
    )
