"""Races between sessions, made certain by holding one of them at a point."""

import pytest

from support import raises, wait_until
from support.faults import Paused, inject
from support.shapes import noise, pages
from support.worn_table import check_table, create_worn_table

PLAIN_NOTES = "CREATE TABLE t (id int PRIMARY KEY, v int, note text STORAGE PLAIN) USING colonnade"
MOST_OF_A_LEAF = "repeat('x', 8060)"


def test_the_last_leaf_splits_after_a_load_gave_numbers_back(db, connect):
    db.execute(f"{PLAIN_NOTES}; INSERT INTO t VALUES (0, 0, {MOST_OF_A_LEAF})")
    load = Paused(connect, "flush written", "COPY t (id, v) FROM PROGRAM 'seq -f %g,0 300' (FORMAT csv)")
    # The insert picks its place to cut while the load still holds 1,024 numbers, and cuts once it holds 300.
    with load, Paused(connect, "split wanted", "INSERT INTO t VALUES (301, 0, 'after')"):
        load.finish()
    check_table(db, [(0, 0, "x" * 8060), *((i, 0, None) for i in range(1, 301)), (301, 0, "after")])


def test_a_writer_that_made_room_copies_no_header_from_before_a_freeze(db, connect):
    db.execute(PLAIN_NOTES)
    db.execute("COPY t (id, v) FROM PROGRAM 'seq -f %g,0 300' (FORMAT csv)")
    # This row fills the leaf and can't be sealed, which would make the writer look at the directory again anyway.
    connect().execute(f"BEGIN; INSERT INTO t VALUES (0, 0, {MOST_OF_A_LEAF})")
    with Paused(connect, "split wanted", "SELECT FROM t WHERE id = 5 FOR UPDATE"):
        db.execute("VACUUM t")
    # An xmin that is older than the table's relfrozenxid would be an error here.
    db.execute("VACUUM t")
    assert db.value("SELECT count(*) FROM t") == 300


def test_writers_go_on_between_the_steps_of_sealing_and_moving(db, connect):
    for point in ("indexes cleaned", "seal written", "seal published", "move written"):
        create_worn_table(db)
        with Paused(connect, point, "VACUUM t"):
            db.execute(f"""
                UPDATE t SET note = 'changed' WHERE id % 7 = 0; DELETE FROM t WHERE id % 11 = 0;
                SELECT FROM t WHERE id % 13 = 0 FOR SHARE; INSERT INTO t {noise(20001, 21500)}""")
            rows = sorted(db.rows("TABLE t"))
        check_table(db, rows)
        db.execute("VACUUM t")
        check_table(db, rows)


def test_vacuum_leaves_a_load_its_pages(db, connect):
    rows = create_worn_table(db)
    with Paused(connect, "data page written", f"INSERT INTO t {noise(20001, 21500)}", skip=1):
        db.execute("VACUUM t")
        db.execute("SELECT pg_current_xact_id()")
        db.execute("VACUUM t")
    check_table(db, rows + db.rows(noise(20001, 21500)))


def test_vacuum_that_stops_between_index_passes_leaves_no_row_without_values(db):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, v int) USING colonnade")
    db.execute("""
        BEGIN; INSERT INTO t SELECT i, 0 FROM generate_series(1, 330000) i;
        DELETE FROM t WHERE id % 70 = 0; ROLLBACK""")
    db.set(maintenance_work_mem="64kB")
    inject(db, "indexes cleaned", "error", skip=1)
    with raises("internal_error", "injected"):
        db.execute("VACUUM t")
    assert db.rows("SELECT * FROM colonnade.verify('t')") == []
    db.execute("VACUUM FULL t")


@pytest.mark.parametrize("statement", ["VACUUM t", "SELECT colonnade.compact('t')"])
def test_a_standby_is_not_locked_out_while_vacuum_moves_pages(new_cluster, statement):
    primary = new_cluster()
    db = primary.connect()
    rows = create_worn_table(db)
    standby = new_cluster(standby_of=primary, lock_timeout="5s")
    with Paused(primary.connect, "pages released", statement):
        db.execute("CHECKPOINT")  # Logs the exclusive locks, each for the rest of its transaction.
        standby.catch_up()
        check_table(standby.connect(), rows)


def test_compact_locks_a_standby_out_only_as_it_commits(new_cluster):
    primary = new_cluster()
    db = primary.connect()
    rows = create_worn_table(db)
    standby = new_cluster(standby_of=primary, lock_timeout="5s")
    before = pages(db)
    with db.transaction():
        db.execute("SELECT colonnade.compact('t')")
        assert pages(db) >= before
        standby.catch_up()
        check_table(standby.connect(), rows)
    assert pages(db) < before


def test_a_standbys_reader_keeps_pages_from_being_reused(new_cluster):
    primary = new_cluster()
    db = primary.connect()
    rows = create_worn_table(db)
    standby = new_cluster(standby_of=primary, hot_standby_feedback="on", max_standby_streaming_delay=-1)
    wait_until(lambda: db.rows("SELECT FROM pg_stat_replication WHERE backend_xmin IS NOT NULL"), "feedback")
    with standby.connect() as reader:
        reader.execute("BEGIN; DECLARE c CURSOR FOR TABLE t")
        first = reader.rows("FETCH 100 c")
        db.execute("VACUUM t")
        wait_until(lambda: reader.rows("SELECT FROM pg_locks WHERE NOT granted"), "replay to wait for the reader")
        assert sorted(first + reader.rows("FETCH ALL c")) == rows
