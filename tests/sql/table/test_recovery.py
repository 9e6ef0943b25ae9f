"""Crashes, standbys, backups and point-in-time recovery. A heap table with the same history is the oracle."""

import shutil

import psycopg
import pytest

from harness import Cluster
from support import ON_17, Pending, raises, wait_until
from support.faults import inject
from support.scans import only_scan
from support.shapes import insert_singly, items, pages


def create_tables(db, kind=""):
    for table, method in (("t", "colonnade WITH (stripe_row_limit = 1024)"), ("oracle", "heap")):
        db.execute(f"CREATE {kind} TABLE {table} (id int PRIMARY KEY, v int, note text) USING {method}")


def change_both(db, *statements):
    """`{t}` stands for the table."""
    for statement in statements:
        for table in ("t", "oracle"):
            db.execute(statement.replace("{t}", table))


def write_in_every_way(db, start):
    """Makes each kind of page change. Uses the keys from `start` to `start + 9999`."""
    for table in ("t", "oracle"):
        insert_singly(db, table, items(start, start + 499))
    change_both(
        db,
        f"INSERT INTO {{t}} {items(start + 500, start + 3999)}",
        f"BEGIN; INSERT INTO {{t}} {items(start + 4000, start + 4999)}; ROLLBACK",
        f"INSERT INTO {{t}} {items(start + 3900, start + 4099)} ON CONFLICT (id) DO UPDATE SET v = 0",
        "BEGIN; SELECT FROM {t} WHERE id % 5 = 0 FOR SHARE; SAVEPOINT a; UPDATE {t} SET v = 1 WHERE id % 3 = 0; END",
        f"DELETE FROM {{t}} WHERE id BETWEEN {start + 1000} AND {start + 3000}",
        "VACUUM {t}",
        f"UPDATE {{t}} SET id = id + 5000, note = repeat(note, 300) WHERE id >= {start} AND id % 500 = 1",
        f"INSERT INTO {{t}} {items(start + 4100, start + 4199)}",
    )


def check(db):
    __tracebackhide__ = True
    expected = db.rows("SELECT * FROM oracle ORDER BY id")
    assert sorted(db.rows("TABLE t")) == expected
    with only_scan(db, "Index Scan"):
        assert db.rows("SELECT * FROM t ORDER BY id") == expected
    with only_scan(db, "Index Only Scan"):
        assert db.column("SELECT id FROM t ORDER BY id") == [row[0] for row in expected]
    assert db.rows("SELECT * FROM colonnade.verify('t')") == []


def test_crash_recovery(new_cluster):
    cluster = new_cluster()
    db = cluster.connect()
    create_tables(db)
    db.execute(f"CREATE UNLOGGED TABLE unlogged USING colonnade AS {items(1, 1000)}")
    for start in (0, 10000):
        write_in_every_way(db, start)
        db.execute(f"BEGIN; INSERT INTO t {items(-500 - start, -1 - start)}")
        db.execute(f"INSERT INTO oracle {items(-500 - start, -1 - start)}; PREPARE TRANSACTION 'p'")
        db.execute("SELECT pg_advisory_lock(1)")
        pause = "WHERE i <> 92500 OR pg_advisory_lock(1) IS NULL"
        assert Pending(
            cluster.connect(), f"DELETE FROM t WHERE v = 2 AND id > 0; INSERT INTO t {items(90000, 93000)} {pause}"
        ).waits()
        db.execute("SELECT pg_logical_emit_message(true, 'flush the log', '')")
        cluster.kill()
        cluster.start()
        db = cluster.connect()
        check(db)
        db.execute("COMMIT PREPARED 'p'")
        check(db)
        assert db.rows("TABLE unlogged") == []
        db.execute(f"INSERT INTO unlogged {items(1, 1000)}")
        db.execute("VACUUM t")
        db.execute("CHECKPOINT")
    change_both(db, f"INSERT INTO {{t}} {items(90000, 93000)}")
    check(db)


def test_minimal_wal_level(new_cluster):
    # Files below the threshold are logged at commit, and the others are synced.
    cluster = new_cluster(wal_level="minimal", max_wal_senders=0)
    for threshold in ("0", "1GB"):
        db = cluster.connect()
        db.set(wal_skip_threshold=threshold)
        db.execute("BEGIN; DROP TABLE IF EXISTS t, oracle")
        create_tables(db)
        change_both(db, f"INSERT INTO {{t}} {items(1, 900)}; TRUNCATE {{t}}; INSERT INTO {{t}} {items(1, 3000)}")
        change_both(db, "UPDATE {t} SET v = 0 WHERE id % 2 = 0")
        db.execute("COMMIT")
        change_both(db, "DELETE FROM {t} WHERE id % 3 = 0", "VACUUM FULL {t}" if threshold == "0" else "VACUUM {t}")
        change_both(db, "INSERT INTO {t} VALUES (0)")
        cluster.restart("immediate")
        check(cluster.connect())


def test_a_standby_has_the_same_pages_and_can_take_over(new_cluster):
    primary = new_cluster(wal_consistency_checking="colonnade", wal_compression="lz4")
    db = primary.connect()
    create_tables(db)
    change_both(db, f"INSERT INTO {{t}} {items(-2000, -1)}")
    standby = new_cluster(standby_of=primary)
    write_in_every_way(db, 0)
    standby.catch_up()
    check(standby.connect())

    # VACUUM unlinks leaves that it can't prune, and whose hint bits only the primary has.
    with primary.connect() as reader:
        change_both(db, "UPDATE {t} SET v = 5 WHERE id < 0", "VACUUM (TRUNCATE off) {t}")
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        change_both(db, "UPDATE {t} SET v = 6 WHERE id < 0", "VACUUM {t}")
    standby.catch_up()
    standby.promote()
    db = standby.connect()
    change_both(db, "DELETE FROM {t} WHERE v = 1", "VACUUM {t}", f"INSERT INTO {{t}} {items(20000, 21000)}")
    check(db)


def test_a_standbys_snapshots_are_cancelled_or_kept_but_never_wrong(new_cluster):
    primary = new_cluster()
    db = primary.connect()
    create_tables(db)
    change_both(db, f"INSERT INTO {{t}} {items(1, 3000)}", "VACUUM {t}")
    standby = new_cluster(standby_of=primary, max_standby_streaming_delay=0)

    def begin_reading():
        standby.catch_up()
        reader = standby.connect()
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        return reader

    for change in ("DELETE FROM {t} WHERE id <= 10", f"INSERT INTO {{t}} {items(4001, 5000)}"):
        reader = begin_reading()
        change_both(db, change)
        db.execute("VACUUM (TRUNCATE off) t")
        standby.catch_up()
        with pytest.raises(psycopg.OperationalError):
            reader.execute("TABLE t")

    standby.restart(hot_standby_feedback="on")
    reader = begin_reading()
    wait_until(lambda: db.rows("SELECT FROM pg_stat_replication WHERE backend_xmin IS NOT NULL"), "feedback")
    reader.execute("DECLARE c CURSOR FOR TABLE t")
    rows = reader.rows("FETCH 100 c")
    for _ in range(2):
        change_both(db, "UPDATE {t} SET v = v + 1 WHERE id % 2 = 0", "VACUUM (TRUNCATE off) {t}")
    standby.catch_up()
    assert sorted(rows + reader.rows("FETCH ALL c")) == reader.rows("SELECT * FROM oracle ORDER BY id")
    check(reader)


def test_point_in_time_recovery_from_a_base_backup(new_cluster):
    primary = new_cluster(wal_keep_size="1GB")
    db = primary.connect()
    create_tables(db)
    write_in_every_way(db, 0)
    restored = Cluster(standby_of=primary, max_prepared_transactions=10, fsync="off")
    try:
        restored.create()
        write_in_every_way(db, 10000)
        expected = db.rows("SELECT * FROM t ORDER BY id")
        db.execute("SELECT pg_create_restore_point('before the mistake')")
        db.execute("DELETE FROM t")
        db.execute("VACUUM t")
        db.execute("SELECT pg_switch_wal()")

        (restored.data / "standby.signal").rename(restored.data / "recovery.signal")
        restored.configure(
            restore_command=f"{shutil.which('cp')} {primary.data}/pg_wal/%f %p",
            recovery_target_name="before the mistake",
            recovery_target_action="promote",
        )
        restored.start()
        db = restored.connect()
        wait_until(lambda: not db.value("SELECT pg_is_in_recovery()"), "recovery to end")
        assert db.rows("SELECT * FROM t ORDER BY id") == expected
        check(db)
    finally:
        restored.destroy()


def test_an_incremental_backup_after_a_truncation(new_cluster):
    cluster = new_cluster(summarize_wal="on")
    run = cluster.installation.run
    if not ON_17:  # With checksums, the server logs more pages than it must.
        cluster.stop()
        run("pg_checksums", "--disable", "--no-sync", "-D", cluster.data)
        cluster.start()
    backup = ("pg_basebackup", "-h", cluster.folder, "-U", "postgres", "-c", "fast", "-N", "-D")
    db = cluster.connect()
    create_tables(db)
    change_both(db, f"INSERT INTO {{t}} {items(1, 20480)}", "DELETE FROM {t} WHERE id > 15360")
    db.execute("VACUUM (TRUNCATE off) t")
    run(*backup, cluster.folder / "full")
    before = pages(db)
    with cluster.connect() as vacuum, raises("internal_error", "injected"):
        inject(vacuum, "truncated", "error")
        vacuum.execute("VACUUM t")
    assert pages(db) < before
    change_both(db, "DELETE FROM {t} WHERE id BETWEEN 15000 AND 15100")
    run(*backup, cluster.folder / "more", "--incremental", cluster.folder / "full/backup_manifest")
    cluster.stop()
    shutil.rmtree(cluster.data)
    run("pg_combinebackup", "-N", cluster.folder / "full", cluster.folder / "more", "-o", cluster.data)
    cluster.start()
    db = cluster.connect()
    with only_scan(db, "Index Only Scan"):  # First, since other index scans would mark the entries dead.
        assert db.rows("SELECT id FROM t WHERE id BETWEEN 15000 AND 15100") == []
    check(db)


def test_a_copied_database_has_the_same_visibility_map_on_a_standby(new_cluster):
    primary = new_cluster()
    with primary.connect("template1") as db:
        db.execute(f"CREATE EXTENSION pg_visibility; CREATE TABLE t (id, v, note) USING colonnade AS {items(1, 1000)}")
        db.execute("VACUUM t")
    standby = new_cluster(standby_of=primary)
    primary.connect().execute("CREATE DATABASE copied")
    standby.catch_up()
    for server in (primary, standby):
        assert server.connect("copied").value("SELECT all_visible FROM pg_visibility_map_summary('t')") == 4
