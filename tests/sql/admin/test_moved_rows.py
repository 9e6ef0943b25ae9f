"""To foreign keys and to serializable transactions, a row that recluster() has moved is still the same row."""

import pytest

from support import blocked, raises

RECLUSTER = "SELECT colonnade.recluster('t')"


@pytest.fixture(autouse=True)
def tables(db):
    db.execute("""
        CREATE TABLE t (id int PRIMARY KEY, v int) USING colonnade WITH (order_by = 'id', stripe_row_limit = 1024);
        INSERT INTO t SELECT generate_series(3000, 1, -1), 0;
        CREATE TABLE child (id int REFERENCES t);
        CREATE TABLE log (id int)""")
    db.execute("VACUUM ANALYZE t")


@pytest.mark.parametrize("end", ["COMMIT", "ROLLBACK"])
def test_foreign_key_check_goes_on_and_its_lock_holds(db, connect, end):
    db.execute("BEGIN")
    assert db.value(RECLUSTER) == 3000
    with (checker := connect()).transaction():
        checker.execute("SET lock_timeout = '10s'; INSERT INTO child VALUES (7)")
        db.execute(end)
        delete = blocked(db, "DELETE FROM t WHERE id = 7")
    with raises("foreign_key_violation"):
        delete.result()
    assert db.rows("SELECT * FROM colonnade.verify('t')") == []


def test_row_that_a_check_holds_stays_where_it_is(db, connect):
    with (checker := connect()).transaction():
        checker.execute("INSERT INTO child VALUES (7)")
        assert db.value(RECLUSTER) == 2999
        delete = blocked(db, "DELETE FROM t WHERE id = 7")
    with raises("foreign_key_violation"):
        delete.result()
    for _ in range(2):
        assert db.rows("SELECT count(*), count(DISTINCT id) FROM t") == [(3000, 3000)]
        db.execute("VACUUM t")


def test_check_with_an_old_snapshot_finds_the_copy_after_a_rewrite(db, connect):
    with (checker := connect()).transaction():
        checker.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        db.execute(RECLUSTER)
        db.execute("VACUUM FULL t")
        checker.execute("INSERT INTO child VALUES (7)")
        delete = blocked(db, "DELETE FROM t WHERE id = 7")
    with raises("foreign_key_violation"):
        delete.result()


@pytest.mark.parametrize("parallel", [False, True])
@pytest.mark.parametrize(
    "steps",
    [
        "read move commit write",
        "move read commit write",
        "move commit read write",
        "move commit write read",
        "move check commit write read",
        "move commit rewrite write read",
    ],
)
def test_write_skew_fails_across_a_move(db, connect, steps, parallel):
    reader, writer = connect(), connect()
    reader.set(debug_parallel_query=parallel)
    writer.set(lock_timeout="10s")
    reader.execute("BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT 1")
    statements = {
        "read": (reader, "SELECT v FROM t WHERE id = 7 LIMIT 1"),
        "move": (db, f"BEGIN; {RECLUSTER}"),
        "check": (writer, "SELECT FROM t WHERE id = 7 FOR KEY SHARE"),
        "commit": (db, "COMMIT"),
        "rewrite": (db, "VACUUM FULL t"),
        "write": (writer, "BEGIN ISOLATION LEVEL SERIALIZABLE; TABLE log; DELETE FROM t WHERE id = 7; COMMIT"),
    }
    for session, statement in map(statements.get, steps.split()):
        session.execute(statement)
    with raises("serialization_failure"):
        reader.execute("INSERT INTO log VALUES (7); COMMIT")


def test_serializable_reader_outlives_a_move(db, connect):
    with (reader := connect()).transaction():
        reader.execute("SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; SELECT 1")
        db.execute(RECLUSTER)
        db.execute("BEGIN ISOLATION LEVEL SERIALIZABLE; DELETE FROM t WHERE id = 7; COMMIT")
        reader.execute("INSERT INTO log SELECT count(*) FROM t")
    assert db.value("TABLE log") == 3000


def test_serializable_reader_of_a_moved_row_passes_over_dead_versions(db, connect):
    """A server with assertions stops if it is told that a dead version is visible."""
    with (reader := connect()).transaction():
        reader.execute("SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; SELECT 1")
        db.execute(RECLUSTER)
        db.execute("BEGIN; INSERT INTO t VALUES (0, 0); ROLLBACK")
        reader.execute("INSERT INTO log SELECT v FROM t WHERE id = 7")
    assert db.value("TABLE log") == 0
