"""A suite that the user supplies: a folder of schema, data and queries. docs/benchmarks.md has its layout."""

import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import SupportsFloat

import duckdb
from psycopg import sql

from bench import Bench
from bench.rivals import agree
from harness import Session
from harness.timing import best_seconds

FOR_DUCKDB = ".duckdb.sql"
OPTIONS = {".parquet": ("FORMAT parquet", ""), ".csv": ("FORMAT csv, HEADER", ", ALLOW_QUOTED_NULLS false")}


def read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig")


def read_for_duckdb(path: Path) -> str:
    own = path.with_suffix(FOR_DUCKDB)
    return read(own if own.exists() else path)


def load(folder: Path, db: Session, duck: duckdb.DuckDBPyConnection) -> None:
    db.set(default_table_access_method="colonnade")
    db.execute(read(folder / "schema.sql"))
    duck.execute(read_for_duckdb(folder / "schema.sql"))
    # In the order of their making, so that foreign keys find their rows.
    tables = db.column("SELECT relname FROM pg_class WHERE relkind IN ('r', 'p') ORDER BY oid")
    files = [path for path in (folder / "data").iterdir() if path.suffix in OPTIONS]
    for file in sorted(files, key=lambda file: tables.index(file.stem) if file.stem in tables else -1):
        table, (options, for_duckdb) = sql.Identifier(file.stem).as_string(), OPTIONS[file.suffix]
        with file.open("rb") as data, db.cursor().copy(f"COPY {table} FROM STDIN ({options})") as copy:
            shutil.copyfileobj(data, copy)
        duck.execute(f"COPY {table} FROM ? ({options}{for_duckdb})", [str(file)])
    if (folder / "indexes.sql").exists():
        db.execute(read(folder / "indexes.sql"))
    db.execute("VACUUM ANALYZE")
    duck.execute("CHECKPOINT")


def comparable(rows: Sequence[Sequence[object]]) -> list[list[object]]:
    """In one order, and without the padding of char(n), which DuckDB doesn't have."""
    plain = [[value.rstrip() if isinstance(value, str) else value for value in row] for row in rows]
    return sorted(plain, key=lambda row: [f"{float(v):.7g}" if isinstance(v, SupportsFloat) else str(v) for v in row])


def run(bench: Bench, folder: Path) -> None:
    queries = sorted(path for path in (folder / "queries").glob("*.sql") if not path.name.endswith(FOR_DUCKDB))
    if not queries or not (folder / "schema.sql").exists() or not (folder / "data").is_dir():
        raise SystemExit(f"{folder} needs schema.sql, data/ and queries/*.sql")
    times, answers = {}, {}
    with (
        bench.cluster(fsync="off") as cluster,
        cluster.connect() as db,
        duckdb.connect(cluster.folder / "duck.db", config={"threads": 2}) as duck,
    ):
        load(folder, db, duck)
        db.prepare_threshold = None  # DuckDB plans each time too.
        for query in queries:
            ours, theirs = read(query), read_for_duckdb(query)
            answers[query] = agree(comparable(db.rows(ours)), comparable(duck.execute(theirs).fetchall()))
            works: dict[str, Callable[[], object]] = {
                "colonnade": partial(db.execute, ours),
                "DuckDB": partial(lambda text: duck.execute(text).to_arrow_table(), theirs),
            }
            best = best_seconds(works, 5)
            times[query] = best["colonnade"] * 1000, best["DuckDB"] * 1000

    def line(name: str, ours: float, theirs: float, answer: str = "") -> list[object]:
        return [name, ours, theirs, ours / theirs, answer]

    all_ours, all_theirs = zip(*times.values(), strict=True)
    bench.table(
        f"The queries of `{folder.name}`, with two cores each.",
        ["query", "colonnade, ms", "DuckDB, ms", "ratio", "answers"],
        [
            *(line(query.stem, *times[query], "same" if answers[query] else "differ") for query in queries),
            line("geometric mean", geometric_mean(all_ours), geometric_mean(all_theirs)),
            line("total", sum(all_ours), sum(all_theirs)),
        ],
    )
