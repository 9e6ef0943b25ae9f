"""Compact keys under large, concurrent and interrupted writes."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress

import psycopg
import pytest

from support import BlockedTwin, Pending, blocked, raises, wait_until
from support.compact import choose_scan, define, long_key, needs_compact, pages
from support.faults import Paused, inject
from support.files import copy_in
from support.writes import contents, is_sound

pytestmark = needs_compact
TABLE = "CREATE TABLE t (id int PRIMARY KEY WITH (compact), n int)"
LONG_KEYS = "CREATE TABLE t (key text PRIMARY KEY WITH (compact), n int) USING colonnade"


def long_rows(first, last, step=1):
    return f"INSERT INTO t SELECT {long_key('i')}, i FROM generate_series({first}, {last}, {step}) i"


def count_by_index(session):
    choose_scan(session)
    return session.value("SELECT count(*) FROM t WHERE key > ''")


@pytest.mark.parametrize(
    "rows", ["VALUES (700, 0)", "SELECT i, 0 FROM generate_series(1, 30000) i"], ids=["one", "many"]
)
@pytest.mark.parametrize("action", ["", "ON CONFLICT DO NOTHING", "ON CONFLICT (id) DO UPDATE SET n = -1"])
@pytest.mark.parametrize("ending", ["COMMIT", "ROLLBACK"])
def test_only_the_same_key_waits(twin, rows, action, ending):
    define(twin, TABLE)
    first = twin.another()
    first.execute("BEGIN; INSERT INTO t VALUES (700, 1)")
    twin.execute("INSERT INTO t VALUES (699, 2), (701, 2); DELETE FROM t")
    waiting = BlockedTwin(twin, f"INSERT INTO t {rows} {action}")
    first.execute(ending)
    waiting.outcome()
    twin.execute(contents())


def test_the_first_duplicate_of_a_copy_is_named_with_its_line(db):
    db.execute(f"{TABLE} USING colonnade")
    ids = [*range(5000), 4000, 3, *range(6000, 9000)]
    with raises("unique_violation", r"\(id\)=\(4000\)(?s:.*)COPY t, line 5001"):
        copy_in(db, "COPY t (id) FROM STDIN", "".join(f"{id_}\n" for id_ in ids).encode())


def test_a_statement_finds_its_own_keys(twin):
    define(twin, TABLE)
    twin.execute("""CREATE FUNCTION before(i int) RETURNS int LANGUAGE plpgsql SET enable_seqscan = off
                    AS 'BEGIN RETURN (SELECT count(*) FROM t WHERE i % 500 = 0 AND id < i); END'""")
    twin.execute("INSERT INTO t SELECT i, before(i) FROM generate_series(1, 3000) i")
    twin.execute(contents())


@pytest.mark.parametrize(
    ("key", "rows", "most_bytes"),
    [
        ("md5(i::text)::uuid", 100000, 23),
        ("i % 20 * 10::bigint ^ 9 + i / 20 * 60 + hashint4(i) % 8", 400000, 2.5),
    ],
    ids=["random", "by device"],
)
def test_it_stays_small_over_many_loads(db, key, rows, most_bytes):
    kind = "uuid" if "uuid" in key else "bigint"
    db.execute(f"CREATE TABLE t (id {kind} PRIMARY KEY WITH (compact)) USING colonnade")
    for first in range(0, rows, 10000):
        db.execute(f"INSERT INTO t SELECT {key} FROM generate_series({first}, {first + 9999}) i")
    assert pages(db) * 8192 < rows * most_bytes
    assert is_sound(db)


def test_a_window_of_keys_reuses_its_pages(db):
    db.execute(f"{LONG_KEYS}; {long_rows(1, 2000)}")
    sizes = []
    for first in range(2001, 12000, 1000):
        db.execute(f"{long_rows(first, first + 999)}; DELETE FROM t WHERE n < {first - 1000}")
        db.execute("VACUUM t")
        sizes.append(pages(db))
    assert sizes[-1] < 1.05 * sizes[3]
    assert count_by_index(db) == 2000


def test_a_key_with_more_versions_than_a_leaf_holds(db, connect):
    db.execute(f"{LONG_KEYS}; CREATE INDEX ON t (n); INSERT INTO t VALUES ({long_key('1', 900)}, 0)")
    report = connect()
    report.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    for _ in range(40):
        db.execute("UPDATE t SET n = n + 1")
    db.execute("DELETE FROM t")
    insert = f"INSERT INTO t VALUES ({long_key('1', 900)}, 0)"
    with Paused(connect, "spanning key checked", insert):
        rival = blocked(db, insert)
    with raises("unique_violation"):
        rival.result()
    report.execute("COMMIT")
    db.execute("VACUUM t")
    assert count_by_index(db) == 1
    assert is_sound(db)


def test_an_index_only_scan_returns_no_row_that_vacuum_has_removed(db, connect):
    db.execute(f"{TABLE} USING colonnade; INSERT INTO t SELECT generate_series(1, 3000)")
    db.execute("DELETE FROM t WHERE id % 2 = 0")
    reader = connect()
    choose_scan(reader)
    reader.execute("BEGIN; DECLARE c CURSOR FOR SELECT id FROM t ORDER BY id; FETCH c")
    vacuum = Pending(db, "VACUUM t")
    observer = connect()
    wait_until(lambda: observer.value("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'BufferPin'"))
    assert reader.column("FETCH ALL c") == list(range(3, 3000, 2))
    reader.execute("COMMIT")
    vacuum.result()


@pytest.mark.parametrize(("other_id", "is_conflict"), [(5, True), (199995, False)])
def test_serializable_searches_lock_only_their_leaves(db, connect, other_id, is_conflict):
    db.execute(f"{TABLE} USING colonnade; INSERT INTO t SELECT generate_series(0, 200000, 2); ANALYZE t")
    other = connect()
    for session, wanted in ((db, 3), (other, other_id)):
        choose_scan(session, "Index Scan")
        session.execute(f"BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT FROM t WHERE id = {wanted}")
    db.execute("INSERT INTO t VALUES (5)")
    other.execute(f"INSERT INTO t VALUES ({other_id - 2})")
    db.execute("COMMIT")
    with raises("serialization_failure") if is_conflict else nullcontext():
        other.execute("COMMIT")


def test_a_concurrent_build_takes_the_rows_that_come_meanwhile(db, connect):
    db.execute("CREATE TABLE t USING colonnade AS SELECT generate_series(1, 20000) AS id, 0 AS n")
    writer = connect()
    writer.execute("BEGIN; UPDATE t SET id = -id WHERE id % 7 = 0")
    build = blocked(db, "CREATE UNIQUE INDEX CONCURRENTLY ON t USING colonnade_index (id)")
    writer.execute("INSERT INTO t SELECT generate_series(20001, 22000); COMMIT")
    writer.execute("UPDATE t SET id = id + 50000 WHERE id % 5 = 0 AND id > 0")
    build.result()
    assert is_sound(db)


def test_concurrent_upserts_with_kills(new_cluster):
    cluster = new_cluster(deadlock_timeout="20ms")
    with cluster.connect() as db:
        db.execute(f"{LONG_KEYS}; CREATE INDEX ON t USING colonnade_index (n); CREATE TABLE total (n int) USING heap")

    def work(seed):
        rng = random.Random(seed)
        with suppress(psycopg.OperationalError), cluster.connect() as session:
            for _ in range(40):
                first, count = rng.randrange(1500), rng.choice([1, 1, 20, 400])
                rows = f"SELECT {long_key('i')}, 1 FROM generate_series({first}, {first + count - 1}) i"
                change = rng.choice(
                    [
                        f"INSERT INTO t {rows} ON CONFLICT (key) DO UPDATE SET n = t.n + 1 RETURNING 1 AS n",
                        f"INSERT INTO t {rows} RETURNING n",
                        f"DELETE FROM t WHERE key IN (SELECT key FROM ({rows}) r (key)) RETURNING -n AS n",
                    ]
                )
                with suppress(psycopg.errors.UniqueViolation, psycopg.errors.DeadlockDetected):
                    session.execute(f"WITH changed AS ({change}) INSERT INTO total SELECT sum(n) FROM changed")
                if rng.random() < 0.1:
                    session.execute("VACUUM t")
            if seed % 4 == 0:
                cluster.kill()

    for round_ in range(3):
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, range(4 * round_, 4 * round_ + 4)))
        cluster.start()
        with cluster.connect() as db:
            assert db.value("SELECT sum(n) FROM t") == db.value("SELECT sum(n) FROM total")
            assert db.value("SELECT count(*) - count(DISTINCT key || '') FROM t") == 0
            assert is_sound(db)


@pytest.mark.parametrize("action", ["crash", "error"])
def test_a_fault_in_a_split_or_a_shift(new_cluster, action):
    primary = new_cluster(restart_after_crash="off", wal_consistency_checking="colonnade", wal_keep_size="1GB")
    standby = new_cluster(standby_of=primary, wal_retrieve_retry_interval="10ms")
    for point, skip in (("leaf allocated", 5), ("root raised", 0), ("inner node allocated", 1), ("leaf shifting", 3)):
        db = primary.connect()
        db.execute(f"DROP TABLE IF EXISTS t; {LONG_KEYS}; {long_rows(1, 1200, 4)}")
        inject(db, point, action, skip)
        with pytest.raises(psycopg.Error, match=r"closed the connection|injected error"):
            db.execute(long_rows(2, 6000, 2))
        if action == "crash":
            primary.restart("immediate")
        with primary.connect() as db, standby.connect() as copy:
            db.execute(long_rows(3, 4000, 4))
            db.execute("VACUUM t")
            standby.catch_up()
            for session in (db, copy):
                assert count_by_index(session) == 1300
                assert is_sound(session)


def test_a_subscriber_finds_its_rows_by_a_compact_key(new_cluster):
    origin, target = new_cluster(wal_level="logical"), new_cluster()
    with origin.connect() as db, target.connect() as copy:
        for session in (db, copy):
            session.execute(f"{TABLE} USING colonnade")
        db.execute("CREATE PUBLICATION changes FOR TABLE t; INSERT INTO t SELECT generate_series(1, 3000), 0")
        copy.execute(f"CREATE SUBSCRIPTION changes CONNECTION '{origin.conninfo()}' PUBLICATION changes")
        db.execute("INSERT INTO t SELECT generate_series(3001, 6000), 0; UPDATE t SET n = 1, id = -id WHERE id % 3 = 0")
        db.execute("DELETE FROM t WHERE id % 7 = 0")
        wait_until(lambda: copy.rows(contents()) == db.rows(contents()))
        assert is_sound(copy)


def test_a_standby_keeps_its_cursor_and_sees_no_removed_row(new_cluster):
    primary = new_cluster()
    standby = new_cluster(standby_of=primary, hot_standby_feedback="on", max_standby_streaming_delay=0)
    with primary.connect() as db, standby.connect() as copy:
        db.execute(
            f"{TABLE} USING colonnade WITH (vacuum_truncate = off); INSERT INTO t SELECT generate_series(1, 99, 2)"
        )
        db.execute("VACUUM t")
        db.execute("BEGIN; INSERT INTO t SELECT generate_series(2, 100, 2); ROLLBACK")
        db.execute("CHECKPOINT")
        standby.catch_up()
        choose_scan(copy)
        copy.execute("BEGIN; DECLARE c CURSOR FOR SELECT id FROM t ORDER BY id; FETCH c")
        choose_scan(db, "Index Scan")
        db.execute("SELECT * FROM t WHERE id > 0")
        db.execute("VACUUM t")
        standby.catch_up()
        assert copy.column("FETCH ALL c") == list(range(3, 100, 2))


def test_verify_finds_no_fault_in_entries_that_move_behind_it(new_cluster):
    primary = new_cluster(autovacuum="off")
    db = primary.connect()
    db.execute(f"""
        CREATE FUNCTION passes_gate(n int) RETURNS bool IMMUTABLE LANGUAGE plpgsql
        AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN true; END';
        CREATE TABLE t (key text, n int) USING colonnade WITH (vacuum_truncate = off);
        {long_rows(1, 300)};
        CREATE INDEX ON t USING colonnade_index (key) WHERE passes_gate(n)""")
    db.execute("VACUUM t")
    db.execute("DELETE FROM t WHERE n % 4 <> 0")
    standby = new_cluster(standby_of=primary)
    with standby.connect() as gate, standby.connect() as checker:
        gate.execute("SELECT pg_advisory_lock(1)")
        verifying = blocked(checker, "SELECT * FROM colonnade.verify('t')")
        db.execute("VACUUM t")
        standby.catch_up()
        gate.execute("SELECT pg_advisory_unlock(1)")
        assert verifying.result().fetchall() == []


def test_verify_finds_no_fault_in_keys_that_are_newer_than_its_transaction(new_cluster):
    primary = new_cluster(autovacuum="off")
    db, writer = primary.connect(), primary.connect()
    db.execute(f"{TABLE} USING colonnade; INSERT INTO t SELECT i, i % 999 FROM generate_series(1, 1000) i")
    standby = new_cluster(standby_of=primary, hot_standby_feedback="on")
    copy = standby.connect()
    copy.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    wait_until(lambda: db.rows("SELECT FROM pg_stat_replication WHERE backend_xmin IS NOT NULL"), "feedback")

    writer.execute("BEGIN; DELETE FROM t WHERE id = 1000; CREATE UNIQUE INDEX ON t USING colonnade_index (n)")
    verifying = blocked(db, "SELECT * FROM colonnade.verify('t')")
    writer.execute("COMMIT")
    assert verifying.result().fetchall() == []

    db.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    writer.execute("DELETE FROM t WHERE id = 5")
    db.execute("INSERT INTO t VALUES (5, 5)")
    assert is_sound(db)
    db.execute("ROLLBACK")

    writer.execute("CREATE INDEX CONCURRENTLY ON t USING colonnade_index (n, id)")
    standby.catch_up()
    assert is_sound(copy)


def test_a_row_that_loses_its_key_leaves_no_entry(db, connect):
    db.execute(
        "CREATE TABLE t (id int PRIMARY KEY, n int) USING colonnade; CREATE INDEX ON t USING colonnade_index (n)"
    )
    gate, writer = connect(), connect()
    gate.execute("SELECT pg_advisory_lock(1), pg_advisory_lock(%s)", [writer.info.backend_pid])
    inject(writer, "row tentative", "wait", 299)
    rows = "SELECT i, -i FROM generate_series(1, 310) i WHERE i < 305 OR pg_advisory_xact_lock_shared(1) IS NOT NULL"
    upsert = blocked(writer, f"INSERT INTO t {rows} ON CONFLICT DO NOTHING")
    db.execute("INSERT INTO t VALUES (300, 0)")
    gate.execute("SELECT pg_advisory_unlock(%s)", [writer.info.backend_pid])
    wait_until(lambda: db.value("SELECT count(*) FROM pg_locks WHERE objid = 1 AND NOT granted"))
    db.execute("VACUUM t")
    gate.close()
    assert upsert.result().rowcount == 309
    db.execute("VACUUM t")
    choose_scan(db)
    assert db.value("SELECT count(*) FROM t WHERE n < 0") == 309


def test_a_large_insert_waits_before_it_takes_later_keys(db, connect):
    db.execute(f"{TABLE} USING colonnade")
    first = connect()
    first.execute("BEGIN; INSERT INTO t VALUES (300)")
    load = blocked(db, "INSERT INTO t SELECT generate_series(1, 500)")
    first.execute("SET lock_timeout = '10s'; INSERT INTO t VALUES (450); ROLLBACK")
    assert load.result().rowcount == 500


@pytest.mark.parametrize("count", [60, 200])
def test_long_keys_between_packed_ones(db, count):
    rows = f"INSERT INTO t SELECT repeat('a', 460) || lpad(i::text, 4, '0') || {{}} FROM generate_series(1, {count}) i"
    db.execute(f"""{LONG_KEYS}; {rows.format("''")}; REINDEX TABLE t; {rows.format("repeat('b', 100)")}""")
    db.execute("DELETE FROM t WHERE key LIKE '%0001'")
    db.execute("VACUUM t")
    assert count_by_index(db) == 2 * count - 1
    assert is_sound(db)


def test_a_row_comparison_that_skips_a_column(twin):
    define(twin, "CREATE TABLE t (a int, b text, c int); CREATE INDEX ON t USING colonnade_index (a, b NULLS FIRST, c)")
    twin.execute("INSERT INTO t VALUES (1, 'x', 0), (2, 'x', 0), (2, NULL, 7), (2, NULL, 1)")
    choose_scan(twin.colonnade)
    for condition in ("b = 'x'", "b IS NULL"):
        twin.execute(f"SELECT * FROM t WHERE (a, c) < (2, 2) AND {condition}")
