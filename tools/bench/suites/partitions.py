"""A short query on many partitions."""

from functools import partial

from bench import Bench
from bench.pgbench import median_rates, transactions_per_second
from bench.usage import private_megabytes
from harness import Cluster

NO_ROWS = "SELECT count(*) FROM pgbench_accounts WHERE bid = 0"
LIMITS = ("0", "4MB", "16MB", "64MB")


def load(cluster: Cluster, method: str) -> None:
    with cluster.connect() as db:
        db.execute(f"CREATE DATABASE {method}")
        db.execute(f"ALTER DATABASE {method} SET default_table_access_method = {method}")
    cluster.client("pgbench", "--initialize", "--init-steps=dtG", "--partitions=100", method)
    with cluster.connect(method) as db:
        db.execute("CREATE INDEX ON pgbench_accounts (bid)")
        db.execute("VACUUM ANALYZE")


def with_limit(limit: str) -> str:
    return f"-ccolonnade.malloc_keep={limit}"


def rate(bench: Bench, cluster: Cluster, method: str, limit: str) -> float:
    database = f"dbname={method} options={with_limit(limit)}"
    return transactions_per_second(cluster, "--transactions", bench.scaled(500), database, script=NO_ROWS)


def idle_megabytes(cluster: Cluster, limit: str, query: str) -> float:
    """A backend's private memory after the query."""
    with cluster.connect("colonnade", options=with_limit(limit)) as db:
        for _ in range(3):
            db.execute(query)
        db.execute("SELECT")
        return private_megabytes(db)


def run(bench: Bench) -> None:
    with bench.cluster(fsync="off") as cluster:
        for method in ("heap", "colonnade"):
            load(cluster, method)
        cases = [(method, limit) for limit in LIMITS for method in ("heap", "colonnade")]
        rates = median_rates({" ".join(case): partial(rate, bench, cluster, *case) for case in cases}, 5)
        bench.table(
            f"`{NO_ROWS}` on 100 partitions, prepared, from one client, and the backend's private memory when idle.",
            ["`malloc_keep`", "heap, tps", "colonnade, tps", "MB after `SELECT 1`", "MB after the query"],
            (
                [limit, rates[f"heap {limit}"], rates[f"colonnade {limit}"]]
                + [idle_megabytes(cluster, limit, query) for query in ("SELECT 1", NO_ROWS)]
                for limit in LIMITS
            ),
        )
