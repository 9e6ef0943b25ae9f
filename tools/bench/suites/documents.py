"""Documents."""

from functools import partial

import duckdb

from bench import Bench
from bench.datasets import noise
from bench.rivals import ON_COLONNADE, agree, copy_tables
from harness.timing import best_seconds

EVENTS = f"""
    CREATE TABLE events AS
    SELECT i AS id, 'cache miss for /item/' || {noise("i", 1, 50000)} || ' after ' || {noise("i", 2, 2000)} || ' ms' AS
      line,
           jsonb_build_object(
               'type', (ARRAY['view', 'cart', 'order'])[1 + {noise("i", 3, 3)}], 'session', md5((i / 6)::text),
               'total', round({noise("i", 4, 90000)} / 100.0, 2), 'trial_' || {noise("i", 5, 2000)}, true,
               'client', jsonb_build_object('os', 'os ' || {noise("i / 6", 6, 9)}, 'build', {noise("i / 6", 7, 400)}))
                 AS doc
    FROM generate_series(1, {{}}) i"""
QUERIES = {
    "group by a key": "SELECT doc ->> 'type', sum((doc ->> 'total')::float8) FROM events GROUP BY 1",
    "a nested number": "SELECT count(*) FROM events WHERE (doc -> 'client' ->> 'build')::int < 10",
    "a rare key": "SELECT count(doc ->> 'trial_7') FROM events",
    "distinct values": "SELECT doc -> 'client' ->> 'os', count(DISTINCT doc ->> 'session') FROM events GROUP BY 1",
    "a regular expression": r"SELECT count(*) FROM events WHERE regexp_replace(line, '.*/(\d+) .*', '\1') = '77'",
}
WIDE = f"""
    CREATE TABLE wide AS
    SELECT i AS id, jsonb_object_agg('key_' || k, {noise("i * 100 + k", 1, 300)}) AS doc
    FROM generate_series(1, {{}} / 50) i, generate_series(1, 100) k GROUP BY i ORDER BY i;
    ALTER TABLE wide ADD PRIMARY KEY (id)"""
FETCHES = {
    "5,000 whole documents by index": """SELECT sum(length((SELECT doc::text FROM events
                                         WHERE id = abs(hashint4(n)) % {})))
                                         FROM generate_series(1, 5000) n""",
    "the same with 100 keys each": """SELECT sum(length((SELECT doc::text FROM wide
                                      WHERE id = abs(hashint4(n)) % ({} / 50))))
                                      FROM generate_series(1, 5000) n""",
    "all documents as text": "SELECT sum(length(doc::text)) FROM events WHERE id <= {}",
    "a copy into a temporary table": """CREATE TEMP TABLE copy AS SELECT * FROM public.events WHERE id <= {};
                                        DROP TABLE copy""",
}


def run(bench: Bench) -> None:
    rows = bench.scaled(1_000_000)
    with (
        bench.cluster(fsync="off") as cluster,
        duckdb.connect(cluster.folder / "duck.db", config={"threads": 2}) as duck,
        cluster.connect() as heap,
    ):
        heap.execute(EVENTS.format(rows))
        sizes = copy_tables(cluster, heap, duck, ["events"])
        with cluster.connect(options=ON_COLONNADE) as db:
            db.set(default_table_access_method="colonnade")
            lines = []
            for name, query in QUERIES.items():
                assert agree(sorted(db.rows(query)), sorted(duck.execute(query).fetchall())), query
                on_duck = partial(lambda sql: duck.execute(sql).fetchall(), query)
                times = best_seconds(
                    {"ours": partial(db.rows, query), "heap": partial(heap.rows, query), "duck": on_duck}, 3
                )
                lines.append([name, times["ours"] * 1000, times["ours"] / times["duck"], times["ours"] / times["heap"]])
            bench.table(f"Events with seven keys each, in {sizes}.", ["query", "ms", "/ DuckDB's", "/ heap's"], lines)
            for session in (db, heap):
                session.execute("ALTER TABLE events ADD PRIMARY KEY (id)")
                session.execute(WIDE.format(rows))
            lines = []
            for name, statement in FETCHES.items():
                sql = statement.format(rows)
                times = best_seconds({"ours": partial(db.execute, sql), "heap": partial(heap.execute, sql)}, 3)
                lines.append([name, times["ours"] / times["heap"]])
            bench.table("Whole documents.", ["work", "time / heap's"], lines)
