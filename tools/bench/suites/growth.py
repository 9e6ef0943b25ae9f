"""Ten times the data."""

from bench import Bench, datasets
from bench.usage import Usage, usage_of
from harness import Cluster

TIMES = 10
LOOKUPS = 100_000
SMALL_POOL = "128MB"
SETTINGS = {"work_mem": "4MB", "maintenance_work_mem": "64MB", "max_parallel_workers_per_gather": 0}


def lookups(column: str, rows: int, copies: int) -> str:
    return f"""
        SELECT max((SELECT {column} FROM grown WHERE id = {datasets.noise("i", 0, rows * copies)}))
        FROM generate_series(1, {LOOKUPS * copies}) i"""


def steps(cluster: Cluster, rows: int, copies: int) -> dict[str, str]:
    """They run in this order."""
    return {
        "load": f"""
            CREATE TABLE grown USING colonnade AS
            SELECT copy * {rows} + id AS id, shop, buyer + copy AS buyer, status, amount, rebate, note
            FROM generate_series(0, {copies - 1}) copy, LATERAL (SELECT * FROM orders WHERE copy >= 0 OFFSET 0) o""",
        "primary key": "ALTER TABLE grown ADD PRIMARY KEY (id)",
        "first VACUUM": "VACUUM ANALYZE grown",
        "scan, few groups": "SELECT status, sum(amount * (1 - rebate)) FROM grown GROUP BY 1",
        "scan, text search": "SELECT count(*) FROM grown WHERE note LIKE '%/ab%'",
        "scan, many groups": "SELECT buyer, sum(amount) FROM grown GROUP BY 1 ORDER BY 2 DESC LIMIT 10",
        "window": """SELECT max(total) FROM (SELECT sum(amount) OVER (PARTITION BY buyer ORDER BY id) FROM grown)
                     w (total)""",
        "set operation": """SELECT count(*) FROM (SELECT buyer FROM grown WHERE status = 'paid'
                            EXCEPT SELECT buyer FROM grown WHERE status = 'lost')""",
        "self-join through a CTE": """WITH c AS MATERIALIZED (SELECT id, amount FROM grown)
                                      SELECT sum(a.amount - b.amount) FROM c a JOIN c b ON a.id = b.id + 1""",
        "join on a range": """SELECT low, count(*) FROM grown JOIN generate_series(0, 499) low
                              ON amount >= low AND amount < low + 1 GROUP BY 1""",
        "rollup": "CREATE INDEX ON grown USING colonnade_rollup (status, rebate) INCLUDE (amount)",
        "insert with a compact key": """CREATE TABLE keyed (id bigint PRIMARY KEY WITH (compact), amount numeric)
                                          USING colonnade;
                                        INSERT INTO keyed SELECT id, amount FROM grown""",
        "upsert 10%": """INSERT INTO keyed SELECT id, 0 FROM grown WHERE shop % 10 = 0
                         ON CONFLICT (id) DO UPDATE SET amount = excluded.amount""",
        "merge 10%": """MERGE INTO keyed k USING (SELECT id FROM grown WHERE shop % 10 = 1) g ON k.id = g.id
                        WHEN MATCHED THEN UPDATE SET amount = 0""",
        "load documents": """CREATE TABLE documents USING colonnade AS
                             SELECT jsonb_build_object('shop', shop, 'note', note) FROM grown WHERE id % 4 = 0""",
        "lookups in the index alone": lookups("id", rows, copies),
        "lookups of a value": lookups("amount", rows, copies),
        "export to Parquet": f"SELECT colonnade.export_parquet('grown', '{cluster.folder}/grown.parquet')",
        "update 2%": "UPDATE grown SET rebate = 0 WHERE shop % 50 = 0",
        "delete 2%": "DELETE FROM grown WHERE shop % 50 = 1",
        "VACUUM after both": "VACUUM grown",
    }


def measure(cluster: Cluster, rows: int, copies: int) -> tuple[dict[str, Usage], int]:
    """Also returns the megabytes of the table with its index."""
    usages = {}
    for name, statement in steps(cluster, rows, copies).items():
        with cluster.connect() as db:
            usages[name] = usage_of(db, statement)
    with cluster.connect() as db:
        megabytes = db.value("SELECT pg_total_relation_size('grown') >> 20")
        db.execute("DROP TABLE grown, keyed, documents; CHECKPOINT")
    return usages, megabytes


def run(bench: Bench) -> None:
    rows = bench.scaled(3_000_000)
    with bench.cluster(**SETTINGS, max_parallel_maintenance_workers=0, jit="off") as cluster:
        with cluster.connect() as db:
            datasets.orders(db, rows)
            db.execute("VACUUM ANALYZE")
        small, _ = measure(cluster, rows, 1)
        large, megabytes = measure(cluster, rows, TIMES)
        cluster.restart(shared_buffers=SMALL_POOL)
        squeezed, _ = measure(cluster, rows, TIMES)

    def row(name: str) -> list[object]:
        grown = (large[name], squeezed[name])
        time = small[name].seconds
        ratios = (usage.seconds / TIMES / time for usage in grown)
        return [name, time, *ratios, small[name].megabytes, max(usage.megabytes for usage in grown)]

    bench.table(
        f"{rows:,} orders and {LOOKUPS:,} random lookups, then ten times as many ({megabytes:,} MB with the index), "
        f"then the same with {SMALL_POOL} of shared buffers and the rest in the kernel's cache. Each step runs once, "
        "in one process, with 4MB of `work_mem` and 64MB of `maintenance_work_mem`. A ratio is time for each row, "
        "against the first run. Memory is the backend's own, at its peak. "
        "The upsert's grows as on heap, since PostgreSQL keeps a few bytes for each conflict.",
        ["step", "seconds", "tenfold, ratio", "small pool, ratio", "MB", "tenfold, MB"],
        map(row, small),
    )
