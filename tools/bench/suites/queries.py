"""Analytic queries."""

from collections.abc import Callable
from functools import partial
from statistics import geometric_mean

import duckdb

from bench import Bench, datasets
from bench.context import SETTINGS
from bench.rivals import DEFAULT_SETTINGS, ON_COLONNADE, agree, copy_tables
from harness import Cluster
from harness.session import Row
from harness.timing import best_seconds, seconds

TABLES = {"flights": "delay", "readings": "gauge_0", "orders": "amount", "shops": "town"}  # With a column to update.
Times = dict[str, float]  # Milliseconds for each query.
Answers = dict[str, list[Row]]

# Each runs unchanged on PostgreSQL and DuckDB, and has one right order of rows.
QUERIES = {
    "filter and count": "SELECT count(*), max(gauge_1) FROM readings WHERE gauge_0 > 75 AND zone <> 'zone-2'",
    "few groups": "SELECT status, sum(amount * (1 - rebate)), count(*) FROM orders GROUP BY 1 ORDER BY 1",
    "flights by route": """SELECT origin, destination, sum(delay) FROM flights GROUP BY 1, 2
                           ORDER BY 3 DESC, 1, 2 LIMIT 10""",
    "time buckets": """SELECT date_trunc('hour', "at"), zone, max(gauge_2) FROM readings GROUP BY 1, 2
                       ORDER BY 1, 2 LIMIT 50""",
    "many groups": "SELECT buyer, sum(amount) FROM orders GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10",
    "distinct count": "SELECT status, count(DISTINCT buyer) FROM orders GROUP BY 1 ORDER BY 1",
    "text groups": "SELECT note, count(*) FROM orders GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10",
    "text search": "SELECT count(*) FROM orders WHERE note LIKE '%/ab%'",
    "top rows": "SELECT id, host, gauge_3 FROM readings ORDER BY gauge_3 DESC, id LIMIT 20",
    "join": """SELECT town, sum(amount) FROM orders JOIN shops USING (shop) WHERE floor_area > 500
               GROUP BY 1 ORDER BY 1""",
    "semi join": """SELECT count(*) FROM orders
                    WHERE buyer IN (SELECT buyer FROM orders WHERE amount > 499 AND status = 'lost')""",
    "not in": "SELECT count(*) FROM orders WHERE shop NOT IN (SELECT shop FROM shops WHERE floor_area > 500)",
    "correlated subquery": """SELECT count(*) FROM shops s WHERE shop < 20
                              AND floor_area < (SELECT count(*) * 10 FROM orders WHERE shop = s.shop)""",
    "rollup": """SELECT town, status, sum(amount) FROM orders JOIN shops USING (shop) GROUP BY ROLLUP (1, 2)
                 ORDER BY 1, 2""",
    "percentiles": """SELECT zone, percentile_disc(0.95) WITHIN GROUP (ORDER BY gauge_4) FROM readings
                      GROUP BY 1 ORDER BY 1""",
    "last of each": """SELECT DISTINCT ON (host) host, "at", gauge_5 FROM readings ORDER BY host, "at" DESC""",
    "window": """SELECT sum(delay) FROM (SELECT delay, row_number() OVER (PARTITION BY origin ORDER BY delay DESC) AS n
                 FROM flights) ranked WHERE n <= 3""",
}


def load(cluster: Cluster, duck: duckdb.DuckDBPyConnection, bench: Bench) -> str:
    """Returns the tables' sizes in words."""
    with cluster.connect() as db:
        datasets.flights(db, bench.scaled(1_000_000))
        datasets.readings(db, bench.scaled(1_500_000))
        datasets.orders(db, bench.scaled(3_000_000))
        return copy_tables(cluster, db, duck, TABLES)


def time_heap(cluster: Cluster) -> tuple[Times, Answers]:
    answers: Answers = {}
    with cluster.connect() as db:

        def answer(name: str) -> None:
            answers[name] = db.rows(QUERIES[name])

        return {name: seconds(partial(answer, name)) * 1000 for name in QUERIES}, answers


def race(cluster: Cluster, duck: duckdb.DuckDBPyConnection, answers: Answers) -> tuple[Times, Times]:
    """Colonnade's times, and DuckDB's."""
    ours, theirs = {}, {}
    with cluster.connect(options=ON_COLONNADE) as db:
        for name, query in QUERIES.items():
            assert db.rows(query) == answers[name], query
            assert agree(answers[name], duck.execute(query).fetchall()), query
            works: dict[str, Callable[[], object]] = {
                "colonnade": partial(db.rows, query),
                "DuckDB": partial(lambda sql: duck.execute(sql).fetchall(), query),
            }
            ours[name], theirs[name] = (time * 1000 for time in best_seconds(works, 7).values())
    return ours, theirs


def update_one_percent(cluster: Cluster) -> None:
    """The values stay the same, and so do the answers."""
    with cluster.connect(options=ON_COLONNADE) as db:
        db.execute("SELECT setseed(0)")
        for table, column in TABLES.items():
            db.execute(f"UPDATE {table} SET {column} = {column} WHERE random() < 0.01")


def run(bench: Bench) -> None:
    with (
        bench.cluster(fsync="off") as cluster,
        duckdb.connect(cluster.folder / "duck.db", config={"threads": 2}) as duck,
    ):
        sizes = load(cluster, duck, bench)
        heap, answers = time_heap(cluster)
        tuned = race(cluster, duck, answers)
        cluster.restart("fast", **DEFAULT_SETTINGS)
        untuned = race(cluster, duck, answers)
        cluster.restart("fast", **SETTINGS)
        update_one_percent(cluster)
        updated = race(cluster, duck, answers)

    ratios = ({name: ours[name] / theirs[name] for name in QUERIES} for ours, theirs in (tuned, untuned, updated))
    columns = [heap, *tuned, *ratios]
    means = [geometric_mean(column.values()) for column in columns]
    bench.table(
        f"On {sizes}, with no indexes and two cores each. DuckDB is version {duckdb.__version__}. The last three "
        "columns are colonnade's time / DuckDB's: as above, with PostgreSQL's default memory and workers, and after "
        "1% of the rows were updated at random and not vacuumed.",
        ["query", "heap, ms", "colonnade, ms", "DuckDB, ms", "ratio", "defaults", "1% updated"],
        [*([name, *(column[name] for column in columns)] for name in QUERIES), ["geometric mean", *means]],
    )
