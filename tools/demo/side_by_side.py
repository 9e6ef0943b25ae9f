"""Loads a Parquet file into a heap table and a colonnade table, and asks both the same questions."""

import argparse
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import psycopg

from demo import FLIGHTS
from demo.answers import check_agreement
from demo.loading import column_definitions, hand_to_server, load
from demo.questions import choose_questions
from harness import Cluster, Session
from harness.report import markdown_table
from harness.timing import best_seconds, seconds

TABLES = {"heap": "on_heap", "colonnade": "on_colonnade"}
Line = tuple[str, list[float]]  # A label, and the figures for heap and for colonnade.


def ask(db: Session, name: str, query: str) -> Line:
    on_heap, on_colonnade = (query.replace("$table", table) for table in TABLES.values())
    check_agreement(db, on_heap, on_colonnade)
    print(f"{name}: {query.replace('$table', 't')}\n  plan: {' <- '.join(db.plan(on_colonnade).names)}")
    times = best_seconds({sql: partial(db.execute, sql) for sql in (on_heap, on_colonnade)}, rounds=7)
    return f"{name}, ms", [time * 1000 for time in times.values()]


def compare(db: Session, path: str) -> Iterator[Line]:
    for method, table in TABLES.items():
        db.execute(f"CREATE TABLE {table} ({column_definitions(db, path)}) USING {method}")
    yield "load, ms", [1000 * seconds(partial(load, db, table, path)) for table in TABLES.values()]
    db.execute(f"VACUUM ANALYZE {', '.join(TABLES.values())}")
    print(f"Loaded {db.value('SELECT count(*) FROM on_heap'):,} rows into each table.\n")
    yield "size, MB", [db.value("SELECT pg_table_size(%s)", [table]) / 1e6 for table in TABLES.values()]

    digest = "SELECT count(*), sum(hashtextextended((t.*)::text, 0)) FROM {} t"
    check_agreement(db, digest.format("on_heap"), digest.format("on_colonnade"))
    questions = choose_questions(db, "on_heap")
    for name, query in questions.scans.items():
        yield ask(db, name, query)
    if questions.lookup:
        for table in TABLES.values():
            db.execute(f"CREATE INDEX ON {table} ({questions.key})")
        yield ask(db, "index lookup", questions.lookup)


def main() -> None:
    parser = argparse.ArgumentParser(prog="make demo", description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=FLIGHTS)
    file = parser.parse_args().file
    try:
        with Cluster(shared_buffers="512MB", max_wal_size="4GB") as cluster, cluster.connect() as db:
            print(f"\nLoading {file.name} ...")
            lines = list(compare(db, hand_to_server(cluster, file)))
    except (OSError, psycopg.Error) as error:
        raise SystemExit(f"{file}: {error}") from None
    rows = ([label, heap, ours, f"{heap / ours:.1f}x" if ours else ""] for label, (heap, ours) in lines)
    print(f"\nBoth tables gave the same answers.\n\n{markdown_table(['', *TABLES, 'heap / colonnade'], rows)}")


if __name__ == "__main__":
    main()
