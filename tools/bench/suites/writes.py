"""Large writes."""

from dataclasses import dataclass

from bench import Bench, datasets
from bench.pgbench import METHODS
from bench.usage import usage_of
from harness import Session

FILLED = "CREATE TABLE t AS TABLE source"
EMPTY = "CREATE TABLE t (LIKE source)"
KEYED = f"{FILLED}; ALTER TABLE t ADD PRIMARY KEY (id)"
PARTS = 8
PARTITIONED = "CREATE TABLE t (LIKE source, CHECK (amount >= 0)) PARTITION BY HASH (shop);" + ";".join(
    f"CREATE TABLE t_{part} PARTITION OF t FOR VALUES WITH (MODULUS {PARTS}, REMAINDER {part})" for part in range(PARTS)
)
SIZE = "SELECT coalesce(sum(pg_table_size(relid)), pg_table_size('t'))::float8 FROM pg_partition_tree('t')"


@dataclass(frozen=True)
class Write:
    name: str
    setup: str
    statement: str


def writes(csv_file: str, rows: int) -> list[Write]:
    later = f"SELECT id + {rows // 2}, shop, buyer, status, amount, rebate, note FROM source WHERE id % 4 = 0"
    return [
        Write("insert from a query", EMPTY, "INSERT INTO t TABLE source"),
        Write(f"the same into {PARTS} hash partitions with a check", PARTITIONED, "INSERT INTO t TABLE source"),
        Write("CSV", EMPTY, f"COPY t FROM '{csv_file}' (FORMAT csv)"),
        Write("upsert, half of it new", KEYED, f"INSERT INTO t {later} ON CONFLICT (id) DO UPDATE SET rebate = 0"),
        Write("update every row", FILLED, "UPDATE t SET amount = amount + 1"),
        Write("the same with a primary key", KEYED, "UPDATE t SET amount = amount + 1"),
        Write("update 5%", FILLED, "UPDATE t SET amount = amount + 1 WHERE shop % 20 = 0"),
        Write("VACUUM after that", f"{FILLED}; UPDATE t SET amount = amount + 1 WHERE shop % 20 = 0", "VACUUM t"),
        Write(
            "merge every other row",
            FILLED,
            "MERGE INTO t USING source s ON t.id = 2 * s.id WHEN MATCHED THEN UPDATE SET amount = s.amount",
        ),
        Write("delete the older half", FILLED, f"DELETE FROM t WHERE id < {rows // 2}"),
    ]


def measure(db: Session, write: Write) -> tuple[float, float]:
    """Its seconds, and the table's bytes afterwards."""
    db.execute("DROP TABLE IF EXISTS t")
    for step in write.setup.split(";"):
        db.execute(step)
        if step == FILLED:
            db.execute("VACUUM ANALYZE t")
    return usage_of(db, write.statement).seconds, db.value(SIZE)


def run(bench: Bench) -> None:
    rows = bench.scaled(1_000_000)
    with bench.cluster(jit="off") as cluster:
        csv_file = f"{cluster.folder}/orders.csv"
        with cluster.connect() as db:
            datasets.orders(db, rows)
            db.execute(f"COPY orders TO '{csv_file}' (FORMAT csv)")
        results = {}
        for method in METHODS:
            with cluster.connect(options=f"-c default_table_access_method={method} -c search_path=on_{method}") as db:
                db.execute(f"CREATE SCHEMA on_{method}; CREATE TABLE source AS TABLE public.orders")
                db.execute("VACUUM ANALYZE source")
                results[method] = {write.name: measure(db, write) for write in writes(csv_file, rows)}

    def row(name: str) -> list[object]:
        (heap_seconds, heap_bytes), (seconds, size) = (results[method][name] for method in METHODS)
        return [name, heap_seconds, seconds / heap_seconds, size / heap_bytes]

    bench.table(
        f"{rows:,} orders. Each statement runs once, on a fresh table, and reads from a table of the same kind. "
        "The size is the table's without its indexes, straight afterwards.",
        ["statement", "heap, s", "time / heap", "size / heap"],
        map(row, results[METHODS[0]]),
    )
