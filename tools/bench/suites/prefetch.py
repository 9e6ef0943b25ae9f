"""Cold index scans."""

import threading
from collections.abc import Callable
from functools import partial
from statistics import mean, median

from bench import Bench
from bench.pgbench import METHODS
from harness import Cluster, Session
from harness.timing import best_seconds, in_turns, seconds

SETTINGS = {
    "debug_io_direct": "data",
    "io_method": "worker",
    "io_workers": 16,
    "effective_io_concurrency": 32,
    "shared_buffers": "1GB",
    "max_parallel_workers_per_gather": 0,
    "enable_seqscan": "off",
    "enable_bitmapscan": "off",
    "enable_sort": "off",
}
ACCOUNTS_IN_A_BRANCH = 100_000
MAXIMUM = "max(abalance)"
NUMERIC_AGGREGATES = "sum(abalance::numeric), avg(abalance::numeric), stddev(abalance::numeric), sum(bid::numeric)"


def load(cluster: Cluster, method: str, branches: int) -> None:
    """pgbench's accounts, with balances that differ, and an index whose order is not the table's."""
    with cluster.connect() as db:
        db.execute(f"CREATE DATABASE {method}")
    with cluster.connect(method) as db:
        db.execute(f"""
            CREATE TABLE pgbench_accounts USING {method} AS
            SELECT aid, aid / {ACCOUNTS_IN_A_BRANCH} AS bid, hashint4(-aid) AS abalance, ''::char(84) AS filler
            FROM generate_series(1, {branches * ACCOUNTS_IN_A_BRANCH}) aid;
            ALTER TABLE pgbench_accounts ADD PRIMARY KEY (aid);
            CREATE INDEX ON pgbench_accounts (hashint4(aid))""")
        db.execute("VACUUM (FREEZE, ANALYZE)")


def connect(cluster: Cluster, method: str, prefetch: str) -> Session:
    return cluster.connect(method, options=f"-c colonnade.index_prefetch={prefetch}")


def cold_seconds(cluster: Cluster, method: str, prefetch: str, query: str) -> float:
    cluster.restart()
    with connect(cluster, method, prefetch) as db:
        return seconds(partial(db.rows, query))


def io_depth(cluster: Cluster, method: str, query: str) -> float:
    """The mean number of reads under way, when there are any. Watching slows the scan, so it gets a run of its own."""
    cluster.restart()
    with connect(cluster, method, "all") as db, cluster.connect() as watcher:
        count = f"SELECT count(*) FROM pg_aios WHERE pid = {db.info.backend_pid} AND state = 'SUBMITTED'"
        watcher.execute(count)
        scan = threading.Thread(target=db.rows, args=[query])
        scan.start()
        samples = []
        while scan.is_alive():
            samples.append(watcher.value(count))
    return float(mean([sample for sample in samples if sample] or [0]))


def cold_row(cluster: Cluster, name: str, method: str, query: str) -> list[object]:
    measures = {prefetch: partial(cold_seconds, cluster, method, prefetch, query) for prefetch in ("off", "all")}
    off, on = (median(times) * 1000 for times in in_turns(measures, 3).values())
    return [f"{name}, {method}", off, on, off / on, io_depth(cluster, method, query)]


def cached_ratio(cluster: Cluster, method: str, query: str) -> float:
    with connect(cluster, method, "off") as db:

        def run(prefetch: str) -> None:
            db.execute(f"SET colonnade.index_prefetch = '{prefetch}'; {query}")

        works: dict[str, Callable[[], object]] = {prefetch: partial(run, prefetch) for prefetch in ("off", "all")}
        off, on = best_seconds(works, 60).values()
    return on / off


def scan(aggregates: str, order: str, rows: int) -> str:
    return f"SELECT {aggregates} FROM (SELECT * FROM pgbench_accounts ORDER BY {order} LIMIT {rows}) s"


def run(bench: Bench) -> None:
    branches = bench.scaled(20)
    rows = branches * ACCOUNTS_IN_A_BRANCH
    cold = {
        "table order, `max`": scan(MAXIMUM, "aid", rows),
        "table order, four numeric aggregates": scan(NUMERIC_AGGREGATES, "aid", rows),
        "random order, `max`": scan(MAXIMUM, "hashint4(aid)", rows // 200),
    }
    cached = {
        "table order": scan(MAXIMUM, "aid", rows // 40),
        "random order": scan(MAXIMUM, "hashint4(aid)", rows // 200),
        "`LIMIT 1` in a nested loop": f"""
            SELECT max((SELECT abalance FROM pgbench_accounts WHERE aid = i * 97 LIMIT 1))
            FROM generate_series(1, {rows // 400}) i""",
    }
    with bench.cluster(**SETTINGS) as cluster:
        for method in METHODS:
            load(cluster, method, branches)
        bench.table(
            f"`SELECT max(abalance) FROM (SELECT * FROM pgbench_accounts ORDER BY aid LIMIT {rows}) s` and its kin, "
            f"after a restart, with direct I/O and 16 I/O workers. The random order reads {rows // 200:,} rows.",
            ["scan", "off, ms", "prefetching, ms", "speed-up", "I/O depth"],
            (cold_row(cluster, name, method, query) for name, query in cold.items() for method in METHODS),
        )
        bench.table(
            "With every page cached: time with prefetching / time without.",
            ["scan", *METHODS],
            ([name, *(cached_ratio(cluster, method, query) for method in METHODS)] for name, query in cached.items()),
        )
