"""Everyday SQL."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import duckdb
import psycopg

from bench import Bench, datasets
from bench.rivals import DEFAULT_SETTINGS, ON_COLONNADE, agree, copy_tables
from harness import Cluster
from harness.timing import best_seconds, seconds

QUERIES = dict(re.findall(r"^-- (\w+: .+)\n([^;]+);", Path(__file__).with_suffix(".sql").read_text(), re.MULTILINE))
HEAP_SECONDS = 5
Times = dict[str, float]  # Milliseconds for each query.


def time_heap(cluster: Cluster) -> Times:
    times = {}
    with cluster.connect() as db:
        db.set(statement_timeout=f"{HEAP_SECONDS}s")
        for name, query in QUERIES.items():
            try:
                times[name] = seconds(partial(db.rows, query)) * 1000
            except psycopg.errors.QueryCanceled:
                times[name] = HEAP_SECONDS * 1000
    return times


def race(cluster: Cluster, duck: duckdb.DuckDBPyConnection) -> tuple[Times, Times]:
    """Colonnade's times, and DuckDB's."""
    ours, theirs = {}, {}
    with cluster.connect(options=ON_COLONNADE) as db:
        for name, query in QUERIES.items():
            assert agree(db.rows(query), duck.execute(query).fetchall()), query
            works: dict[str, Callable[[], object]] = {
                "colonnade": partial(db.rows, query),
                "DuckDB": partial(lambda sql: duck.execute(sql).fetchall(), query),
            }
            ours[name], theirs[name] = (time * 1000 for time in best_seconds(works, 3).values())
    return ours, theirs


def run(bench: Bench) -> None:
    with (
        bench.cluster(fsync="off") as cluster,
        duckdb.connect(cluster.folder / "duck.db", config={"threads": 2}) as duck,
    ):
        with cluster.connect() as db:
            datasets.clicks(db, bench.scaled(2_000_000))
            sizes = copy_tables(cluster, db, duck, ["clicks", "people", "campaigns"])
        heap = time_heap(cluster)
        tuned = race(cluster, duck)
        cluster.restart("fast", **DEFAULT_SETTINGS)
        untuned = race(cluster, duck)

    ratios = ({name: ours[name] / theirs[name] for name in QUERIES} for ours, theirs in (tuned, untuned))
    columns = [heap, *tuned, *ratios]
    bench.table(
        f"The queries of `tools/bench/suites/everyday.sql` on {sizes}, with no indexes and two cores each. "
        f"Heap runs once, and is stopped after {HEAP_SECONDS} seconds. "
        "The last two columns are colonnade's time / DuckDB's: as above, and "
        "with PostgreSQL's default memory and workers.",
        ["query", "heap, ms", "colonnade, ms", "DuckDB, ms", "ratio", "defaults"],
        [
            *([name, *(column[name] for column in columns)] for name in QUERIES),
            ["geometric mean", *(geometric_mean(column.values()) for column in columns)],
        ],
    )
