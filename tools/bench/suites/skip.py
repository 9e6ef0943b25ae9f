"""Skip scans."""

from functools import partial

from bench import Bench, datasets
from harness.timing import best_seconds

QUERIES = {
    "last reading of each host": "SELECT DISTINCT ON (host) host, at, gauge_0 FROM {} ORDER BY host, at DESC",
    "distinct hosts": "SELECT DISTINCT host FROM {} ORDER BY host",
    "one minute of all hosts": "SELECT host, gauge_0 FROM {} WHERE at = '2025-01-01 00:01' ORDER BY host",
}


def run(bench: Bench) -> None:
    rows = bench.scaled(2500 * datasets.HOSTS)
    with bench.cluster(fsync="off") as cluster, cluster.connect() as db:
        datasets.readings(db, rows)
        db.execute("CREATE TABLE columns USING colonnade AS TABLE readings")
        for table in ("readings", "columns"):
            db.execute(f"CREATE INDEX ON {table} (host, at DESC)")
        db.execute("VACUUM ANALYZE")

        def figures(name: str, query: str) -> list[object]:
            works = {table: partial(db.rows, query.format(table)) for table in ("readings", "columns")}
            assert works["columns"]() == works["readings"]()
            heap, colonnade = best_seconds(works, 7).values()
            return [name, heap * 1000, colonnade * 1000, colonnade / heap]

        bench.table(
            f"{rows:,} readings of {datasets.HOSTS} hosts, with an index on `(host, at DESC)`.",
            ["query", "heap, ms", "colonnade, ms", "colonnade / heap"],
            (figures(name, query) for name, query in QUERIES.items()),
        )
