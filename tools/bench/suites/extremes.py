"""Extreme shapes."""

from collections.abc import Iterator
from dataclasses import dataclass

from bench import Bench, datasets
from bench.pgbench import METHODS
from bench.usage import usage_of

COLUMNS = 1600
PARTITIONS = 1000
VALUE_MEGABYTES = 100
SETTINGS = {
    "work_mem": "4MB",
    "maintenance_work_mem": "64MB",
    "max_parallel_workers_per_gather": 0,
    "max_locks_per_transaction": 256,
    "jit": "off",
}


@dataclass(frozen=True)
class Shape:
    name: str
    setup: str  # Makes the table `t`.
    steps: dict[str, str]


def many_columns(rows: int) -> Shape:
    names = [f"c{number}" for number in range(1, COLUMNS)]
    values = ", ".join(f"(id * {number} % 997)::int" for number in range(1, COLUMNS))
    return Shape(
        f"{COLUMNS:,} columns, {rows:,} rows",
        f"CREATE TABLE t (id int PRIMARY KEY, {', '.join(f'{name} int' for name in names)})",
        {
            "load": f"INSERT INTO t SELECT id, {values} FROM generate_series(1, {rows}) id",
            "sum of one": f"SELECT sum({names[-1]}) FROM t",
            "sum of each": f"SELECT {', '.join(f'sum({name})' for name in names)} FROM t",
            "1,000 whole rows by key": f"""
                SELECT max((SELECT hash_record(t) FROM t WHERE id = {datasets.noise("i", 0, rows)}))
                FROM generate_series(1, 1000) i""",
            "update 2%": "UPDATE t SET c1 = 0 WHERE id % 50 = 0",
            "VACUUM": "VACUUM t",
        },
    )


def many_partitions(rows: int) -> Shape:
    partitions = (f"CREATE TABLE t_{key} PARTITION OF t FOR VALUES IN ({key})" for key in range(PARTITIONS))
    return Shape(
        f"{PARTITIONS:,} partitions, {rows:,} rows",
        f"CREATE TABLE t (key int, id int, amount int, note text) PARTITION BY LIST (key); {';'.join(partitions)}",
        {
            "load, all in turn": f"""
                INSERT INTO t SELECT id % {PARTITIONS}, id, {datasets.noise("id", 0, 5000)}, 'note-' || id % 777
                FROM (SELECT generate_series(1, {rows}) AS id) ids""",
            "VACUUM": "VACUUM ANALYZE t",
            "group": "SELECT note, sum(amount) FROM t GROUP BY 1",
        },
    )


def large_values(rows: int) -> Shape:
    value = f"repeat(md5(id::text), {VALUE_MEGABYTES << 15})"
    return Shape(
        f"{rows} values of {VALUE_MEGABYTES} MB",
        "CREATE TABLE t (id int, body text STORAGE EXTERNAL)",
        {
            "load": f"INSERT INTO t SELECT id, {value} FROM generate_series(1, {rows}) id",
            "search": "SELECT count(*) FROM t WHERE body LIKE '%none%'",
            "VACUUM FULL": "VACUUM FULL t",
        },
    )


def many_groups(rows: int) -> Shape:
    return Shape(
        f"{rows:,} groups",
        f"CREATE TABLE t AS SELECT hashint8extended(id, 0) AS key, id % 10 AS amount "
        f"FROM (SELECT generate_series(1, {rows}) AS id) ids; ANALYZE t",
        {
            "`GROUP BY`": "SELECT key, sum(amount) FROM t GROUP BY 1 ORDER BY 2 DESC LIMIT 10",
            "`count(DISTINCT)`": "SELECT count(DISTINCT key) FROM t",
        },
    )


def compare(bench: Bench, shape: Shape) -> Iterator[list[object]]:
    with bench.cluster(**SETTINGS) as cluster:
        usages = {}
        for method in METHODS:
            options = f"-c default_table_access_method={method} -c search_path=on_{method}"
            with cluster.connect(options=options) as db:
                db.execute(f"CREATE SCHEMA on_{method}; {shape.setup}")
            for step, statement in shape.steps.items():
                with cluster.connect(options=options) as db:
                    usages[step, method] = usage_of(db, statement)
    for step in shape.steps:
        heap, colonnade = (usages[step, method] for method in METHODS)
        yield [step, heap.seconds, colonnade.seconds / heap.seconds, heap.megabytes, colonnade.megabytes]


def run(bench: Bench) -> None:
    bench.say(
        "Each statement runs once, in a new backend with no workers, 4MB of `work_mem` and 64MB of "
        "`maintenance_work_mem`. Memory is the backend's own, at its peak."
    )
    for shape in (
        many_columns(bench.scaled(100_000)),
        many_partitions(bench.scaled(10_000_000)),
        large_values(bench.scaled(5)),
        many_groups(bench.scaled(30_000_000)),
    ):
        header = ["step", "heap, s", "colonnade / heap", "heap, MB", "colonnade, MB"]
        bench.table(f"{shape.name}.", header, compare(bench, shape))
