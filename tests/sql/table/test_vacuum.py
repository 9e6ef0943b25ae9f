"""Plain VACUUM and autovacuum are all the care that a table needs."""

from support import Pending, raises, wait_until
from support.faults import Paused
from support.scans import compare_every_way
from support.shapes import create_items, every_shape, insert_singly, items, noise, pages, summary

COLONNADE = "USING colonnade"


def test_the_shapes_are_what_they_claim(db):
    for shape, unsealed in (("loaded", 64), ("single", 1500), ("sealed", 0)):
        create_items(db, shape, options=COLONNADE)
        assert summary(db, "rows", "unsealed_rows") == (1500, unsealed)
        db.execute("DROP TABLE t")


def test_small_writes_end_as_small_as_a_load(db):
    create_items(db, "single", rows=10000, options=COLONNADE)
    db.execute("CREATE TABLE loaded USING colonnade AS TABLE t")
    assert pages(db) > 5 * pages(db, "loaded")
    db.execute("VACUUM t")
    assert summary(db, "rows", "unsealed_rows", "row_groups") == (10000, 0, 1)
    assert pages(db) <= 2 * pages(db, "loaded")


def test_small_groups_are_merged_up_to_the_row_limit(twin):
    create_items(twin, rows=0)
    twin.colonnade.execute("ALTER TABLE t SET (stripe_row_limit = 4096)")
    for start in range(0, 8000, 400):
        twin.execute(f"INSERT INTO t {items(start, start + 399)}")
    assert summary(twin.colonnade, "row_groups") == (20,)
    twin.execute("VACUUM t")
    groups = twin.colonnade.column("SELECT rows FROM colonnade.row_groups")
    assert (len(groups), max(groups)) == (2, 4096)
    compare_every_way(twin)


def test_space_comes_back_once_no_one_needs_it(db, connect):
    hashes = "SELECT i, md5(i::text) FROM generate_series(1, 20000) i"
    db.execute(f"CREATE TABLE t (id, body) USING colonnade WITH (stripe_row_limit = 2048) AS {hashes}")
    full = pages(db)
    reader = connect()
    reader.execute("BEGIN; DECLARE c CURSOR FOR TABLE t; MOVE 10 c")
    db.execute("DELETE FROM t WHERE id % 10 > 0")
    db.execute("VACUUM t")
    assert summary(db, "rows", "dead_rows") == (2000, 18000)
    assert reader.rows("FETCH ALL c") == db.rows(f"{hashes} OFFSET 10")
    reader.execute("COMMIT")
    db.execute("VACUUM (TRUNCATE off) t")
    assert pages(db) >= full
    db.execute("VACUUM t")
    assert summary(db, "rows", "dead_rows") == (2000, 0)
    assert pages(db) < full / 4
    db.execute(f"BEGIN; INSERT INTO t {hashes}; ROLLBACK; DELETE FROM t")
    db.execute("VACUUM t")
    assert pages(db) <= 4


def test_a_reader_keeps_the_groups_that_vacuum_replaces(db, connect):
    create_items(db, rows=0, options="USING colonnade WITH (stripe_row_limit = 8192)")
    for start in range(0, 8000, 2000):
        db.execute(f"INSERT INTO t SELECT i, 0, md5(i::text) FROM generate_series({start}, {start + 1999}) i")
    expected = db.rows("TABLE t")
    reader = connect()
    reader.execute("BEGIN; DECLARE c CURSOR FOR TABLE t")
    rows = reader.rows("FETCH 100 c")
    db.execute("VACUUM t")
    assert summary(db, "row_groups") == (1,)
    insert_singly(db, "t", items(10000, 13000))
    assert rows + reader.rows("FETCH ALL c") == expected


def test_steady_updates_reuse_space(db):
    create_items(db, rows=3000, options=COLONNADE)
    sizes = []
    for _ in range(8):
        db.execute("UPDATE t SET v = v + 1")
        db.execute("VACUUM (TRUNCATE off) t")
        sizes.append(pages(db))
    assert sizes[-1] <= 1.25 * sizes[2]

    db.execute("DO $$ BEGIN FOR n IN 1..3000 LOOP UPDATE t SET v = n WHERE id = n % 5; COMMIT; END LOOP; END $$")
    assert pages(db) == sizes[-1]


def test_a_delta_tree_of_three_levels_grows_and_shrinks(twin):
    """An inner node has about 400 children, and each of these rows takes most of a leaf."""
    twin.execute("CREATE TABLE t (id int PRIMARY KEY, v int, note text STORAGE PLAIN)")
    insert_singly(twin, "t", "SELECT i, 0, repeat('x', 4200) FROM generate_series(1, 900) i")
    check = "SELECT id, v, length(note) FROM t"
    for change in [
        "UPDATE t SET v = 1, note = 'short' WHERE id % 2 = 0",
        "UPDATE t SET v = 2 WHERE id % 3 = 0",
        "DELETE FROM t WHERE id BETWEEN 200 AND 700",
        "VACUUM t",
    ]:
        twin.execute(change)
        twin.execute(check)
        summary(twin.colonnade, "rows")
    assert pages(twin.colonnade) < 20
    compare_every_way(twin)


def test_a_directory_of_many_leaves_grows_and_shrinks(twin):
    """A leaf has about 100 entries."""
    create_items(twin, rows=0)
    twin.colonnade.execute("ALTER TABLE t SET (stripe_row_limit = 1024)")
    twin.execute(f"""
        DO $$ BEGIN FOR n IN 0..249 LOOP
            INSERT INTO t {items("n * 330", "n * 330 + 329")};
            IF n % 10 = 3 THEN ROLLBACK; ELSE COMMIT; END IF;
        END LOOP; END $$""")
    assert summary(twin.colonnade, "row_groups")[0] > 220
    for change in [
        "UPDATE t SET v = 0 WHERE id % 997 = 0",
        "VACUUM t",
        "DELETE FROM t WHERE id % 20000 > 99",
        "VACUUM t",
    ]:
        twin.execute(change)
        twin.execute("SELECT count(*), sum(id), sum(v), max(note) FROM t")
        twin.execute("SELECT * FROM t WHERE id IN (SELECT i * 997 FROM generate_series(0, 90) i)")
    assert summary(twin.colonnade, "row_groups")[0] <= 3
    twin.execute(f"INSERT INTO t {items(100000, 103000)}")
    compare_every_way(twin)


@every_shape
def test_statistics_move_as_heaps_do(twin, shape):
    create_items(twin, shape)
    twin.execute("VACUUM t")
    counters = """
        SELECT n_tup_ins, n_tup_upd, n_tup_del, n_live_tup, n_mod_since_analyze, n_ins_since_vacuum,
               vacuum_count, analyze_count, n_dead_tup, seq_scan, seq_tup_read, idx_scan, idx_tup_fetch
        FROM pg_stat_user_tables"""
    twin.execute("SELECT pg_stat_force_next_flush()")
    twin.execute("SELECT pg_stat_reset_single_table_counters(oid) FROM pg_class WHERE relname IN ('t', 't_pkey')")
    twin.set(enable_bitmapscan=False, enable_indexonlyscan=False)
    for statement in [
        "ANALYZE t",
        "SELECT note FROM t",
        "SELECT note FROM t WHERE id = 700",
        f"BEGIN; INSERT INTO t {items(2001, 2500)}; ROLLBACK",
        f"INSERT INTO t {items(2001, 2500)}",
        "DELETE FROM t WHERE v = 1",
        "UPDATE t SET id = -id WHERE id = 2",
        "VACUUM ANALYZE t",
    ]:
        twin.execute(statement)
        twin.execute("SELECT pg_stat_force_next_flush()")
        twin.execute(counters)
    twin.execute("SELECT reltuples FROM pg_class WHERE relname IN ('t', 't_pkey')")
    twin.execute("SELECT attname, null_frac, n_distinct, histogram_bounds::text FROM pg_stats WHERE tablename = 't'")


def test_analyze_samples_a_large_table_evenly(db):
    db.execute("CREATE TABLE t USING colonnade AS SELECT i AS id FROM generate_series(1, 200000) i")
    db.execute("DELETE FROM t WHERE id <= 50000; SET default_statistics_target = 2; ANALYZE t")
    assert db.value("SELECT reltuples FROM pg_class WHERE relname = 't'") == 150000
    bounds, correlation = db.rows(
        "SELECT histogram_bounds::text::int[], correlation FROM pg_stats WHERE tablename = 't'"
    )[0]
    assert all(abs(bound - ideal) < 20000 for bound, ideal in zip(bounds, (50000, 125000, 200000), strict=True))
    assert correlation == 1


def test_vacuum_shows_its_progress(db, connect):
    create_items(db, "single", rows=3000, options=COLONNADE)
    db.execute("DELETE FROM t WHERE id <= 1000")
    vacuum = connect()
    vacuum.set(vacuum_cost_delay=100, vacuum_cost_limit=1)
    pending = Pending(vacuum, "VACUUM t")
    progress = (
        "SELECT heap_blks_total FROM pg_stat_progress_vacuum WHERE relid = 't'::regclass AND heap_blks_scanned > 0"
    )
    wait_until(lambda: db.column(progress) == [12], "VACUUM to report progress")
    vacuum.cancel()
    with raises("query_canceled"):
        pending.result()
    db.execute("VACUUM t")
    assert summary(db, "rows", "unsealed_rows") == (2000, 0)


def test_autovacuum_seals_and_analyzes(new_cluster):
    with new_cluster(autovacuum="on", autovacuum_naptime=1).connect() as db:
        create_items(db, "single", rows=3000, options=COLONNADE)
        db.execute("SELECT pg_stat_force_next_flush()")
        wait_until(lambda: db.value("SELECT autovacuum_count * autoanalyze_count FROM pg_stat_user_tables"))
        assert summary(db, "rows", "unsealed_rows") == (3000, 0)


def test_rewriting_every_group_needs_no_second_copy_of_the_table(db, connect):
    db.execute(f"""
        CREATE TABLE t (id int, v int, note text) USING colonnade WITH (stripe_row_limit = 2048, compression = none);
        INSERT INTO t {noise(1, 200000)}; DELETE FROM t WHERE id % 10 = 0""")
    before = pages(db)
    with Paused(connect, "seal published", "VACUUM t", skip=80):
        assert pages(db) < 1.5 * before
    assert summary(db, "rows") == (180000,)


def test_analyze_does_not_hide_updated_rows_from_autovacuum(db):
    """Pruning leaves no trace of an old version in the delta tree, but the row group still has it."""
    create_items(db, "sealed", rows=3000, options=COLONNADE)
    db.execute("DO $$ BEGIN FOR n IN 1..3000 LOOP UPDATE t SET v = 0 WHERE id = n; COMMIT; END LOOP; END $$")
    db.execute("SELECT pg_stat_force_next_flush()")
    dead = "SELECT n_dead_tup FROM pg_stat_user_tables"
    db.execute("ANALYZE t")
    assert db.value(dead) == 3000
    db.execute("VACUUM t")
    assert db.value(dead) == 0


def test_a_group_outlasts_the_deletion_of_a_short_run_of_rows(db):
    db.execute(f"CREATE TABLE t (id, v, note) USING colonnade AS {noise(1, 32000)}")
    for last, stored in ((1000, 32000), (5000, 27000)):
        db.execute(f"DELETE FROM t WHERE id <= {last}")
        db.execute("VACUUM t")
        assert db.column("SELECT rows FROM colonnade.row_groups") == [stored]


def test_rows_that_a_snapshot_holds_back_still_count_for_autovacuum(db, connect):
    report = connect()
    report.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    create_items(db, "single", options=COLONNADE)
    db.execute("SELECT pg_stat_force_next_flush()")
    waiting = "SELECT n_ins_since_vacuum FROM pg_stat_user_tables"
    db.execute("VACUUM t")
    assert db.value(waiting) == 1500
    report.execute("COMMIT")
    db.execute("VACUUM t")
    assert db.value(waiting) == 0


def test_locks_on_sealed_rows_count_for_autovacuum(db):
    create_items(db, "sealed", options=COLONNADE)
    db.execute("SELECT pg_stat_force_next_flush()")
    db.execute("VACUUM t")
    for _ in range(2):
        db.execute("SELECT FROM t WHERE id % 3 = 0 FOR KEY SHARE")
    db.execute("SELECT pg_stat_force_next_flush()")
    dead = "SELECT n_dead_tup FROM pg_stat_user_tables"
    assert db.value(dead) == 500
    db.execute("ANALYZE t")
    assert db.value(dead) == 500
    db.execute("UPDATE t SET v = 0 WHERE id = 3; SELECT pg_stat_force_next_flush()")
    assert db.value(dead) == 500
    db.execute("VACUUM t")
    assert db.value(dead) == 0


def test_the_report_has_heaps_words(db):
    create_items(db, "single", options=COLONNADE)
    db.execute("DELETE FROM t WHERE id <= 100")
    notices = []
    db.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    db.execute("VACUUM (VERBOSE, PROCESS_TOAST false) t")
    for words in ("index scans: 1", " 1400 remain, 0 are dead", "buffer usage: ", "WAL usage: ", "elapsed: "):
        assert words in notices[-1]


def test_a_monitor_sees_counts_and_no_values(db, new_role, connect):
    agent = new_role()
    create_items(db, "sealed", options=f"{COLONNADE} WITH (order_by = 'id')")
    db.execute(f"GRANT pg_monitor TO {agent}")
    monitor = connect(user=agent)
    assert monitor.rows("SELECT rows, sortedness FROM colonnade.tables") == [(1500, None)]
    assert monitor.rows("TABLE colonnade.row_groups") == monitor.rows("TABLE colonnade.columns") == []
