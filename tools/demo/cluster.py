"""Spreads the flights over two nodes, and checks the coordinator's answers against one server's."""

from functools import partial

from demo import FLIGHTS
from demo.answers import check_agreement
from demo.loading import column_definitions, hand_to_server, load
from harness import Cluster, Session
from harness.report import markdown_table
from harness.timing import best_seconds, seconds

# Each partition holds the flights from a range of airports.
PARTITIONS = {"flights_a_to_k": "FROM (MINVALUE) TO ('L')", "flights_l_to_z": "FROM ('L') TO (MAXVALUE)"}
QUERIES = {
    "delay by airport": "SELECT origin, count(*), avg(delay) FROM {} GROUP BY origin",
    "routes, long flights": "SELECT origin, destination, max(delay) FROM {} WHERE distance > 2000 GROUP BY 1, 2",
    "one airport": "SELECT origin, count(*), sum(distance) FROM {} WHERE origin = 'SEA' GROUP BY origin",
    "worst delays": "SELECT * FROM {} WHERE delay > 600",
    "without the key": "SELECT count(*), avg(delay) FROM {}",
}


def load_flights(coordinator: Cluster, db: Session) -> None:
    path = hand_to_server(coordinator, FLIGHTS)
    db.execute(f"CREATE TABLE on_one_server ({column_definitions(db, path)}) USING colonnade")
    db.execute("CREATE TABLE flights (LIKE on_one_server) PARTITION BY RANGE (origin) USING colonnade")
    for partition, bounds in PARTITIONS.items():
        db.execute(f"CREATE TABLE {partition} PARTITION OF flights FOR VALUES {bounds}")
    load(db, "on_one_server", path)
    print(f"\nLoaded {load(db, 'flights', path):,} flights on the coordinator.")


def move(db: Session, partition: str, name: str, node: Cluster) -> None:
    db.execute("SELECT colonnade.add_node(%s, host => %s)", [name, str(node.folder)])
    db.execute(f"CREATE USER MAPPING FOR CURRENT_USER SERVER {name} OPTIONS (user 'postgres')")
    time = seconds(lambda: db.execute("SELECT colonnade.move_partition(%s, %s)", [partition, name]))
    with node.connect() as there:
        rows, size = there.rows(f"SELECT count(*), pg_table_size('{partition}') FROM {partition}")[0]
    print(f"Moved {partition} to {name} in {time:.1f} s: {rows:,} rows, {size / 1e6:.1f} MB.")


def ask(db: Session, name: str, query: str) -> list[object]:
    alone, spread = query.format("on_one_server"), query.format("flights")
    check_agreement(db, alone, spread)
    scans = db.plan(spread, analyze=True).all("Foreign Scan")
    times = best_seconds({sql: partial(db.execute, sql) for sql in (alone, spread)}, rounds=3)
    return [name, len(scans), round(sum(scan["Actual Rows"] for scan in scans)), *(t * 1000 for t in times.values())]


def main() -> None:
    with Cluster() as coordinator, Cluster() as first, Cluster() as second, coordinator.connect() as db:
        load_flights(coordinator, db)
        for partition, (name, node) in zip(PARTITIONS, {"node1": first, "node2": second}.items(), strict=True):
            move(db, partition, name, node)
        db.execute("ANALYZE flights, on_one_server; SET enable_partitionwise_aggregate = on")
        rows = [ask(db, name, query) for name, query in QUERIES.items()]
    print("\nThe nodes together gave the same answers as one server.\n")
    print(markdown_table(["query", "nodes asked", "rows sent", "one server, ms", "spread, ms"], rows))


if __name__ == "__main__":
    main()
