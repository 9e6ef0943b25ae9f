"""Transactions."""

from functools import partial

from bench import Bench
from bench.pgbench import METHODS, median_rates, transactions_per_second

TRANSACTIONS_PER_CLIENT = {"select-only": 20_000, "tpcb-like": 2_500}
BOOKS_BALANCE = "SELECT (SELECT sum(abalance) FROM pgbench_accounts) = (SELECT sum(delta) FROM pgbench_history)"


def run(bench: Bench) -> None:
    scale = bench.scaled(10)
    rows = []
    # With no flush at commit, so that the disk doesn't hide the table's own cost.
    with bench.cluster(autovacuum="on", synchronous_commit="off") as cluster, cluster.connect() as db:
        for method in METHODS:
            db.execute(f"CREATE DATABASE {method}")
            db.execute(f"ALTER DATABASE {method} SET default_table_access_method = {method}")
            cluster.client("pgbench", "--initialize", "--init-steps=dtGvp", f"--scale={scale}", method)
        for workload, count in TRANSACTIONS_PER_CLIENT.items():
            arguments = [f"--builtin={workload}", "--client=4", "--jobs=2", f"--transactions={bench.scaled(count)}"]
            rates = median_rates(
                {name: partial(transactions_per_second, cluster, *arguments, name) for name in METHODS}
            )
            rows.append([workload, rates["heap"], rates["colonnade"] / rates["heap"]])
        with cluster.connect("colonnade") as bank:
            assert bank.value(BOOKS_BALANCE)
    bench.table(
        f"pgbench at scale {scale} with four clients, and every table on one access method.",
        ["workload", "heap, per second", "colonnade / heap"],
        rows,
    )
