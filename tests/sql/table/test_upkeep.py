"""A table keeps itself in shape, at a cost in proportion to what has changed."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import blocked, wait_until
from support.shapes import pages
from support.writes import contents, is_sound

WIDE = ", ".join(f"hashint4(i + {number}) AS c{number}" for number in range(20))
LOAD = f"CREATE TABLE t AS SELECT i AS id, {WIDE} FROM generate_series(1, 40000) i"


def wal_of(db, statement):
    start = db.value("SELECT pg_current_wal_insert_lsn()")
    db.execute(statement)
    return db.value("SELECT pg_current_wal_insert_lsn() - %s", [start])


def fact(db, column):
    return db.value(f"SELECT {column} FROM colonnade.tables WHERE table_name = 't'::regclass")


def test_vacuum_writes_only_the_changed_columns_until_they_are_many(twin):
    twin.execute(LOAD)
    db = twin.colonnade
    db.execute("VACUUM t")
    size = 8192 * pages(db)
    shares = []
    for column in ("c1", "c1", "c2", "c3"):
        twin.execute(f"UPDATE t SET {column} = {column} / 2 WHERE id % 100 = 7")
        assert fact(db, "unsealed_bytes") > 40000
        shares.append(wal_of(db, "VACUUM (TRUNCATE false) t") / size)
        assert (fact(db, "unsealed_rows"), fact(db, "unsealed_bytes")) == (0, 0)
        assert db.value("SELECT sum(bytes) FROM colonnade.row_groups") > 0.9 * size
        twin.execute(contents())
        assert is_sound(db)
    assert max(shares[:3]) < 0.2 < 0.9 < shares[3]


def test_a_patch_and_its_base_move_when_the_file_shrinks(twin):
    twin.execute(f"{LOAD} LIMIT 0")
    twin.colonnade.execute("ALTER TABLE t SET (stripe_row_limit = 10240)")
    twin.execute(f"INSERT INTO t SELECT i, {WIDE} FROM generate_series(1, 61000) i")
    twin.execute("VACUUM t")
    twin.execute("UPDATE t SET c1 = 0 WHERE id % 100 = 7; ALTER TABLE t ADD later int DEFAULT 3")
    twin.execute("VACUUM t")
    before = pages(twin.colonnade)
    twin.execute("DELETE FROM t WHERE id <= 30784")
    twin.execute("VACUUM t")
    assert pages(twin.colonnade) < 0.65 * before
    twin.execute(contents())
    assert is_sound(twin.colonnade)


@pytest.mark.parametrize("is_held_back", [False, True])
def test_autovacuum_comes_for_a_few_percent_of_changed_rows(new_cluster, is_held_back):
    cluster = new_cluster(autovacuum="on", autovacuum_naptime=1)
    with cluster.connect() as db, cluster.connect() as report:
        db.execute("CREATE TABLE t USING colonnade AS SELECT i AS id, 0 AS v FROM generate_series(1, 200000) i")
        db.execute("SELECT pg_stat_force_next_flush()")
        db.execute("VACUUM ANALYZE t")
        if is_held_back:
            report.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        db.execute("UPDATE t SET v = 1 WHERE id % 25 = 0")
        wait_until(lambda: db.value("SELECT autovacuum_count FROM pg_stat_user_tables") > is_held_back)
        report.execute("ROLLBACK")
        wait_until(lambda: fact(db, "unsealed_rows") == 0)


def test_autovacuum_does_not_return_for_what_it_may_not_remove(db):
    db.execute(f"SET default_table_access_method = colonnade; {LOAD}; CREATE INDEX ON t (id)")
    db.execute("DELETE FROM t WHERE id % 10 = 0; SELECT pg_stat_force_next_flush()")
    db.execute("VACUUM (INDEX_CLEANUP off) t")
    assert db.rows("SELECT n_dead_tup, n_ins_since_vacuum FROM pg_stat_user_tables") == [(0, 0)]


def test_a_table_that_is_always_being_read_shrinks(db, connect):
    db.execute(f"SET default_table_access_method = colonnade; {LOAD}; INSERT INTO t TABLE t")
    before = pages(db)
    db.execute("DELETE FROM t WHERE ctid < '(156, 65)'")
    done = threading.Event()

    def read(session):
        while not done.is_set():
            with session.transaction():
                session.execute("SELECT pg_sleep(0.03) FROM t LIMIT 1")
                # A user who asks for more while VACUUM is in the queue must meet no deadlock.
                if session.value("SELECT count(*) FROM pg_locks WHERE mode = 'AccessExclusiveLock' AND NOT granted"):
                    session.execute("LOCK t IN SHARE MODE")

    with ThreadPoolExecutor() as pool:
        readers = [pool.submit(read, connect()) for _ in range(3)]
        try:
            wait_until(lambda: db.execute("VACUUM t") and pages(db) < 0.7 * before)
        finally:
            done.set()
        for reader in readers:
            reader.result()


SHUFFLED = "SELECT hashint4(i) AS k, md5(i::text) AS note FROM generate_series(1, 5000) i"
ORDERED = "USING colonnade WITH (order_by = 'k DESC')"


@pytest.mark.parametrize(
    "script",
    [
        f"CREATE TABLE t {ORDERED} AS {SHUFFLED}",
        f"EXPLAIN ANALYZE CREATE TABLE t {ORDERED} AS {SHUFFLED}",
        f"CREATE MATERIALIZED VIEW t {ORDERED} AS {SHUFFLED}",
        f"CREATE MATERIALIZED VIEW t {ORDERED} AS {SHUFFLED} WITH NO DATA; REFRESH MATERIALIZED VIEW t",
        f"CREATE TABLE t AS {SHUFFLED}; ALTER TABLE t SET ACCESS METHOD colonnade, SET (order_by = 'k DESC')",
        f"CREATE TABLE t (k int, note text) {ORDERED}; INSERT INTO t {SHUFFLED}; ALTER TABLE t ALTER k TYPE bigint",
    ],
)
def test_every_rewrite_honours_the_order(db, script):
    db.set(maintenance_work_mem="64kB")
    db.execute(script)
    assert db.rows("SELECT * FROM t ORDER BY ctid") == db.rows(f"{SHUFFLED} ORDER BY 1 DESC")


def test_a_sorted_load_keeps_a_toasted_value_whose_table_is_emptied(db):
    db.execute("""
        CREATE TABLE scratch (note text STORAGE EXTERNAL) USING heap;
        CREATE FUNCTION made(n int) RETURNS text LANGUAGE plpgsql AS $$
        BEGIN TRUNCATE scratch; INSERT INTO scratch VALUES (repeat(n::text, 5000)); RETURN (TABLE scratch); END $$""")
    db.execute(f"CREATE TABLE t {ORDERED} AS SELECT k, made(k) AS note FROM generate_series(1, 3) k")
    assert db.column("SELECT note FROM t ORDER BY ctid") == [digit * 5000 for digit in "321"]


def test_recluster_moves_only_late_rows_until_they_are_many(db):
    db.execute("CREATE TABLE t (k int) USING colonnade WITH (order_by = 'k', stripe_row_limit = 10240)")
    db.execute("COPY t FROM PROGRAM 'seq 0 2 102399'")
    for late, least, most in (
        ("VALUES (70001), (11), (40001)", 3, 3),
        ("SELECT generate_series(20001, 1, -20)", 11241, 11244),
    ):
        db.execute(f"INSERT INTO t {late}")
        sortedness = fact(db, "sortedness")
        moved = db.value("SELECT colonnade.recluster('t')")
        assert least <= moved <= most
        assert sortedness == pytest.approx(1 - moved / fact(db, "rows"), abs=0.03)
        assert db.value("SELECT colonnade.recluster('t')") == 0
        db.execute("VACUUM t")
        assert db.value("SELECT colonnade.recluster('t')") == 0


def test_recluster_takes_little_room_and_each_row_can_be_followed(db, connect):
    db.execute("CREATE TABLE t (id int, k int) USING colonnade WITH (order_by = 'k')")
    db.execute("INSERT INTO t SELECT i, hashint4(i) FROM generate_series(1, 50000) i")
    db.execute("BEGIN; SELECT colonnade.recluster('t')")
    assert fact(db, "unsealed_bytes") < 5 * 50000
    connect().execute("SELECT FROM t WHERE id % 31 = 0 FOR KEY SHARE")  # This cuts the sets.
    update = blocked(connect(), "UPDATE t SET k = id WHERE id % 3 = 0")
    db.execute("COMMIT")
    assert update.result().rowcount == 16666
    assert db.value("SELECT count(*) FROM t WHERE k = id") == 16666
    assert is_sound(db)
