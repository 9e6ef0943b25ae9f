"""A crash at any point loses nothing and leaves no waste, on the primary or on its standby."""

import os
import random

import psycopg
import pytest

from harness import Cluster
from support.faults import count_hits, inject
from support.servers import TEST_SETTINGS, check_log
from support.shapes import noise
from support.worn_table import (
    LARGE_WRITES,
    check_table,
    check_vacuum_takes_back_the_space,
    create_source,
    create_worn_table,
)

ROUNDS = int(os.environ.get("CRASH_ROUNDS", "1"))

# None of them changes the table's contents unless it commits.
STATEMENTS = {
    "load": f"INSERT INTO t {noise(20001, 23200)}",
    "update": "UPDATE t SET v = v + id % 2 WHERE id % 5 = 0",
    "vacuum": "VACUUM t",
    "compact": "SELECT colonnade.compact('t')",
    "recluster": "SELECT colonnade.recluster('t')",
    **LARGE_WRITES,
}


@pytest.fixture(scope="module")
def servers():
    settings = TEST_SETTINGS | {"shared_buffers": "16MB", "wal_retrieve_retry_interval": "10ms"}
    with (
        Cluster(
            **settings, restart_after_crash="off", wal_consistency_checking="colonnade", wal_keep_size="1GB"
        ) as one,
        Cluster(standby_of=one, **settings) as other,
    ):
        with one.connect() as db:
            create_source(db)
        yield one, other
        check_log(one)
        check_log(other)


def crash(primary, statement, point, skip):
    db = primary.connect()
    inject(db, point, "crash", skip)
    with pytest.raises(psycopg.OperationalError, match="closed the connection"):
        db.execute(statement)
    primary.restart("immediate")


def crash_and_check(servers, statement, point, skip):
    primary, standby = servers
    with primary.connect() as db:
        rows = create_worn_table(db)
    crash(primary, statement, point, skip)
    with primary.connect() as db, standby.connect() as copy:
        standby.catch_up()
        check_table(db, rows)
        check_table(copy, rows)
        rows += sorted(db.rows(f"INSERT INTO t {noise(20001, 20400)} RETURNING *"))
        check_vacuum_takes_back_the_space(db, rows)
        standby.catch_up()
        check_table(copy, rows)


@pytest.mark.parametrize(
    ("work", "point", "skip"),
    [
        ("load", "extend", 2),
        ("load", "flush allocated", 1),
        ("load", "data page written", 7),
        ("load", "flush written", 1),
        ("update", "split allocated", 3),
        ("vacuum", "indexes cleaned", 0),
        ("vacuum", "seal written", 1),
        ("vacuum", "seal published", 0),
        ("vacuum", "move written", 1),
        ("vacuum", "pages released", 1),
        ("vacuum", "truncation planned", 0),
        ("vacuum", "truncated", 0),
        ("compact", "seal published", 3),
        ("compact", "move written", 0),
        ("recluster", "flush written", 2),
        ("vector insert", "rows entered", 3),
        ("upsert", "row tentative", 5000),
        ("text copy", "flush written", 4),
        ("dense update", "versions linked", 5),
    ],
)
def test_crash_at_a_chosen_point(servers, work, point, skip):
    crash_and_check(servers, STATEMENTS[work], point, skip)


@pytest.mark.parametrize("work", ["update", "vacuum", "compact", "recluster", "dense update", "vector delete"])
def test_crash_after_any_change_of_pages(servers, work):
    with servers[0].connect() as db:
        create_worn_table(db)
        changes = count_hits(db, "page changed", STATEMENTS[work])
    for skip in random.Random(work).sample(range(changes), min(ROUNDS, changes)):
        crash_and_check(servers, STATEMENTS[work], "page changed", skip)


def test_patches_and_rows_that_were_copied_together_are_replayed(servers):
    primary, standby = servers
    columns = ", ".join(f"hashint4(i + {number}) AS c{number}" for number in range(20))
    digest = "SELECT count(*), sum(hashtext(wide::text)) FROM wide"
    with primary.connect() as db:
        db.execute(f"CREATE TABLE wide USING colonnade AS SELECT {columns} FROM generate_series(1, 9000) i")
        db.execute("VACUUM wide")
        db.execute("UPDATE wide SET c0 = 0 WHERE c1 % 50 = 0")
        db.execute("VACUUM wide")
        db.execute("COPY wide (c0) FROM PROGRAM 'seq 200'; UPDATE wide SET c2 = 0 WHERE c1 % 50 = 0")
        expected = db.rows(digest)
    crash(primary, "VACUUM wide", "seal published", 0)
    with primary.connect() as db, standby.connect() as copy:
        db.execute("VACUUM wide")
        standby.catch_up()
        for session in (db, copy):
            assert session.rows(digest) == expected
            assert session.rows("SELECT * FROM colonnade.verify('wide')") == []


def test_crash_around_the_first_page_and_the_last(servers):
    primary, standby = servers
    with primary.connect() as db:
        db.execute("DROP TABLE IF EXISTS t; CREATE TABLE t (id int PRIMARY KEY, v int) USING colonnade")
    crash(primary, "INSERT INTO t VALUES (1, 1)", "page changed", 0)
    with primary.connect() as db:
        db.execute("INSERT INTO t VALUES (2, 2), (3, 3); DELETE FROM t")
    crash(primary, "VACUUM t", "truncated", 0)
    with primary.connect() as db, standby.connect() as copy:
        assert db.value("SELECT pg_relation_size('t')") == 0
        db.execute("INSERT INTO t VALUES (3, 4)")
        standby.catch_up()
        check_table(db, [(3, 4)])
        check_table(copy, [(3, 4)])
