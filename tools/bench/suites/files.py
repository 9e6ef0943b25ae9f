"""Parquet and Arrow."""

from functools import partial
from pathlib import Path

import duckdb
import pyarrow.parquet

from bench import Bench
from demo import FLIGHTS
from harness import Session
from harness.timing import best_seconds, in_turns, seconds

COLUMNS = "date timestamp, delay bigint, distance bigint, origin text, destination text"
TOTALS = "SELECT count(*), sum(delay), count(DISTINCT origin), max(date) FROM flights"


def load(db: Session, method: str, path: Path, file_format: str) -> float:
    db.execute(f"DROP TABLE IF EXISTS flights; CREATE TABLE flights ({COLUMNS}) USING {method}")
    db.execute("CHECKPOINT")
    return seconds(lambda: db.execute(f"COPY flights FROM '{path}' (FORMAT {file_format})"))


def run(bench: Bench) -> None:
    flights = pyarrow.parquet.read_table(FLIGHTS)
    flights = flights.slice(0, bench.scaled(flights.num_rows))
    with bench.cluster() as cluster, cluster.connect() as db:
        folder = cluster.make_folder("files")
        paths = {name: folder / f"flights.{name}" for name in ("parquet", "arrow", "binary")}
        source = folder / "source.parquet"
        pyarrow.parquet.write_table(flights, source, compression="zstd")
        source.chmod(0o644)
        duck = duckdb.connect(folder / "duck.db", config={"threads": 2})

        others = best_seconds(
            {
                "read": partial(pyarrow.parquet.read_table, source, use_threads=False),
                "import": partial(duck.execute, f"CREATE OR REPLACE TABLE flights AS FROM '{source}'; CHECKPOINT"),
                "export": partial(duck.execute, f"COPY flights TO '{folder}/duck.parquet'"),
            },
            rounds=3,
        )
        exports, imports = {}, {}
        for method in ("heap", "colonnade"):
            load(db, method, source, "parquet")
            statements = {name: f"COPY flights TO '{path}' (FORMAT {name})" for name, path in paths.items()}
            exports[method] = best_seconds({name: partial(db.execute, sql) for name, sql in statements.items()}, 3)
            loads = {name: partial(load, db, method, path, name) for name, path in paths.items()}
            imports[method] = {name: min(times) for name, times in in_turns(loads, rounds=3).items()}
            assert db.rows(TOTALS) == duck.execute(TOTALS).fetchall(), "the flights did not read back unchanged"

    bench.table(
        f"Seconds to COPY {flights.num_rows:,} flights. On one thread, pyarrow reads them in {others['read']:.2f} s.",
        ["format", "into colonnade", "into heap", "out of colonnade", "out of heap"],
        (
            [name, *(times[method][name] for times in (imports, exports) for method in ("colonnade", "heap"))]
            for name in paths
        ),
    )
    bench.table(
        "Parquet, against DuckDB on two threads.",
        ["direction", "DuckDB, s", "colonnade / DuckDB"],
        (
            [direction, others[direction], times["colonnade"]["parquet"] / others[direction]]
            for direction, times in (("import", imports), ("export", exports))
        ),
    )
