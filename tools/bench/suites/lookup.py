"""Lookups by index."""

from functools import partial

from bench import Bench, datasets
from bench.pgbench import METHODS, median_rates, transactions_per_second
from harness import Cluster, Session
from harness.timing import best_seconds

GROUP_SIZES = (1024, 150_000, 1_000_000)
TABLES = ["readings", *(f"readings_{size}" for size in GROUP_SIZES)]


def one_host(db: Session, width: int) -> list[object]:
    """All of a host's rows, which lie far apart."""
    aggregates = ", ".join(f"max({gauge})" for gauge in datasets.GAUGES[:width])
    queries = {table: f"SELECT count(*), {aggregates} FROM {table} WHERE host = 'host-7'" for table in TABLES}
    for query in queries.values():
        assert db.rows(query) == db.rows(queries["readings"])
        assert "Index" in " ".join(db.plan(query).names), "the query must use the index"
    heap, *others = best_seconds({table: partial(db.rows, query) for table, query in queries.items()}, 100).values()
    return [width, heap * 1000, *(time / heap for time in others)]


def one_row(bench: Bench, cluster: Cluster, columns: str, rows: int) -> dict[str, float]:
    """Microseconds for each query."""
    script = f"\\set id random(0, {rows - 1})\nSELECT {columns} FROM {{}} WHERE id = :id;"
    rate = partial(transactions_per_second, cluster, "--transactions", bench.scaled(20_000))
    tables = zip(METHODS, ("readings", "readings_150000"), strict=True)
    rates = median_rates({method: partial(rate, script=script.format(table)) for method, table in tables})
    return {method: 1e6 / rate for method, rate in rates.items()}


def run(bench: Bench) -> None:
    rows = bench.scaled(600 * datasets.HOSTS)
    with bench.cluster(fsync="off", enable_seqscan="off") as cluster, cluster.connect() as db:
        datasets.readings(db, rows)
        for size in GROUP_SIZES:
            db.execute(
                f"CREATE TABLE readings_{size} USING colonnade WITH (stripe_row_limit = {size}) AS TABLE readings"
            )
        for table in TABLES:
            db.execute(f"ALTER TABLE {table} ADD PRIMARY KEY (id); CREATE INDEX ON {table} (host, at)")
        db.execute("VACUUM ANALYZE")

        bench.table(
            f"{rows // datasets.HOSTS} scattered rows of {rows:,}: colonnade's time / heap's, by `stripe_row_limit`.",
            ["columns read", "heap, ms", *(f"{size:,}" for size in GROUP_SIZES)],
            (one_host(db, width) for width in (1, 4, 12)),
        )
        times = {columns: one_row(bench, cluster, columns, rows) for columns in ("gauge_0", "*")}
    bench.table(
        "One random row by primary key, from a client with a prepared statement.",
        ["query", "heap, µs", "colonnade / heap"],
        ([f"`SELECT {columns}`", time["heap"], time["colonnade"] / time["heap"]] for columns, time in times.items()),
    )
