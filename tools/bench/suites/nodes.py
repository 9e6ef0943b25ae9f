"""Nodes."""

from contextlib import ExitStack
from pathlib import Path

from bench import Bench
from bench.datasets import noise
from bench.rivals import agree
from harness import Cluster, Session

NODE_COUNTS = (2, 4, 8)
PARTITIONS = 8
RUNS = 20
QUERIES = {
    "no groups": "SELECT count(*), avg(price), stddev(price) FROM {}",
    "100 groups": "SELECT shop, sum(price) FROM {} GROUP BY 1",
    "10,000 groups": "SELECT count(*), max(s) FROM (SELECT sum(price) AS s FROM {} GROUP BY item) g",
    "the top 10 rows": "SELECT id, price FROM {} ORDER BY price DESC, id LIMIT 10",
}


def create(db: Session, table: str, rows: int) -> None:
    db.execute(f"CREATE TABLE {table} (id int, shop int, item int, price numeric(8, 2)) PARTITION BY HASH (id)")
    for n in range(PARTITIONS):
        db.execute(f"""CREATE TABLE {table}_{n} PARTITION OF {table}
                       FOR VALUES WITH (MODULUS {PARTITIONS}, REMAINDER {n}) USING colonnade""")
    db.execute(f"""INSERT INTO {table} SELECT i, {noise("i", 1, 100)}, {noise("i", 2, 10_000)},
                   {noise("i", 3, 99_999)} / 100.0
                   FROM generate_series(1, {rows}) i""")


def cpu_milliseconds(db: Session) -> float:
    return int(Path(f"/proc/{db.info.backend_pid}/schedstat").read_text().split()[0]) / 1e6


def kilobytes_received(db: Session, nodes: dict[str, Session], query: str) -> float:
    """The size of the rows in the protocol, which has 7 bytes for a row and 4 for a value."""
    total = 0
    (plan,) = db.value(f"EXPLAIN (VERBOSE, FORMAT json) {query}")
    pending = [plan["Plan"]]
    while pending:
        step = pending.pop()
        pending += step.get("Plans", [])
        if statement := step.get("Remote SQL"):
            node = next(node for partition, node in nodes.items() if partition in statement)
            result = node.execute(statement).pgresult
            assert result is not None
            cells = [result.get_value(r, c) or b"" for r in range(result.ntuples) for c in range(result.nfields)]
            total += 7 * result.ntuples + sum(4 + len(cell) for cell in cells)
    return total / 1000


def spread(db: Session, table: str, sessions: list[Session]) -> dict[str, Session]:
    """Returns the node of each partition."""
    for n in range(PARTITIONS):
        db.execute(f"SELECT colonnade.move_partition('{table}_{n}', 'node{n % len(sessions)}')")
    db.execute(f"ANALYZE {table}")
    return {f"{table}_{n}": sessions[n % len(sessions)] for n in range(PARTITIONS)}


def run(bench: Bench) -> None:
    rows = bench.scaled(2_000_000)
    with ExitStack() as stack:
        db = stack.enter_context(stack.enter_context(bench.cluster(fsync="off")).connect())
        sessions = []
        for n in range(max(NODE_COUNTS)):
            node = stack.enter_context(Cluster(fsync="off"))
            sessions.append(stack.enter_context(node.connect()))
            sessions[-1].execute("CREATE EXTENSION IF NOT EXISTS colonnade")
            db.execute("SELECT colonnade.add_node(%s, %s)", [f"node{n}", str(node.folder)])
            db.execute(f"CREATE USER MAPPING FOR PUBLIC SERVER node{n} OPTIONS (user 'postgres')")
        create(db, "alone", rows)
        cpu: dict[str, list[float]] = {name: [] for name in QUERIES}
        received: dict[str, list[float]] = {name: [] for name in QUERIES}
        for count in NODE_COUNTS:
            table = f"on_{count}"
            create(db, table, rows)
            nodes = spread(db, table, sessions[:count])
            for name, query in QUERIES.items():
                assert agree(sorted(db.rows(query.format(table))), sorted(db.rows(query.format("alone")))), query
                start = cpu_milliseconds(db)
                for _ in range(RUNS):
                    db.execute(query.format(table))
                cpu[name].append((cpu_milliseconds(db) - start) / RUNS)
                received[name].append(kilobytes_received(db, nodes, query.format(table)))
        bench.table(
            f"What a query on {rows:,} rows in {PARTITIONS} partitions costs the coordinator.",
            ["query", *(f"CPU ms, {n} nodes" for n in NODE_COUNTS), *(f"kB, {n} nodes" for n in NODE_COUNTS)],
            ([name, *cpu[name], *received[name]] for name in QUERIES),
        )
