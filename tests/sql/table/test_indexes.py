"""Every kind of index: built, kept up, read and cleaned."""

from support import ON_17, BlockedTwin, blocked, needs_18, raises
from support.faults import count_hits
from support.scans import allow_parallel_plans, compare_by, compare_every_way, only_scan
from support.shapes import create_items, every_shape, items

# An index, and a condition that it serves.
INDEXES = {
    "btree (v DESC, note) INCLUDE (id)": "v = 3",
    "btree (lower(note)) WHERE v > 4": "lower(note) < 'note 3' AND v > 4",
    "hash (note)": "note IN ('note 7', 'note 1400', 'note 2100', 'changed')",
    "gist (point(id, v))": "point(id, v) <@ box '(100,2),(2200,6)'",
    "spgist (note)": "note ^@ 'note 1'",
    "gin ((ARRAY[v, id % 7]))": "ARRAY[v, id % 7] @> '{3}'",
    "brin (id) WITH (pages_per_range = 1)": "id BETWEEN 700 AND 2100",
}


def check_structure(db):
    db.execute("CREATE EXTENSION IF NOT EXISTS amcheck")
    assert db.rows("""
        SELECT bt_index_parent_check(c.oid, heapallindexed => true, rootdescend => false, checkunique => true)
        FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_am a ON a.oid = relam
        WHERE indrelid = 't'::regclass AND amname = 'btree'""")


@every_shape
def test_every_index_type(twin, shape):
    def check():
        for condition in INDEXES.values():
            compare_by(twin, "Bitmap Heap Scan", f"SELECT * FROM t WHERE {condition}")
            with only_scan(twin, "Index Scan"):
                twin.execute(f"SELECT * FROM t WHERE {condition}")
        check_structure(twin.colonnade)

    create_items(twin, shape)
    twin.execute("ALTER TABLE t DROP CONSTRAINT t_pkey, ADD spare int; UPDATE t SET v = v + 1 WHERE id % 4 = 0")
    twin.execute(";".join(f"CREATE INDEX ON t USING {index}" for index in INDEXES))
    check()
    twin.execute(f"BEGIN; INSERT INTO t {items(2001, 2400)}; ROLLBACK")
    twin.execute(f"""
        INSERT INTO t {items(2001, 2400)}; UPDATE t SET spare = 1 WHERE id % 2 = 0;
        UPDATE t SET v = 3, note = 'changed' WHERE id % 9 = 0; DELETE FROM t WHERE id % 5 = 0""")
    check()
    twin.execute("VACUUM t")
    check()
    allow_parallel_plans(twin.colonnade)
    twin.colonnade.set(maintenance_work_mem="256MB")
    twin.execute("REINDEX TABLE t")
    twin.colonnade.execute("RESET parallel_setup_cost")
    check()


def test_parallel_builds_share_out_a_large_table(twin):
    create_items(twin, rows=30000)
    twin.execute(
        "UPDATE t SET v = 3 WHERE id % 50 = 0; ALTER TABLE t DROP CONSTRAINT t_pkey, SET (parallel_workers = 2)"
    )
    twin.colonnade.set(maintenance_work_mem="256MB", client_min_messages="debug1")
    messages = []
    twin.colonnade.add_notice_handler(lambda notice: messages.append(notice.message_primary))
    for index, condition in INDEXES.items():
        if index.startswith(("btree (v", "gin", "brin")):
            twin.colonnade.execute(f"CREATE INDEX ON t USING {index}")
            compare_by(twin, "Bitmap Heap Scan", f"SELECT count(*), sum(id) FROM t WHERE {condition}")
    assert sum("parallel workers" in message for message in messages) == (2 if ON_17 else 3)  # GIN from 18 on.


def test_brin_covers_rows_past_the_files_size_and_heap_only_updates(twin):
    twin.execute("CREATE TABLE t AS SELECT i AS id, i AS v FROM generate_series(1, 20000) i")
    twin.execute("CREATE INDEX ON t USING brin (v) WITH (pages_per_range = 2)")
    twin.execute("INSERT INTO t SELECT i, i FROM generate_series(20001, 25000) i")
    for upkeep in ("SELECT brin_summarize_new_values('t_v_idx') > 0", "VACUUM t"):
        twin.execute("UPDATE t SET v = -v WHERE id % 1001 = 0")
        twin.execute(upkeep)
        compare_by(twin, "Bitmap Heap Scan", "SELECT * FROM t WHERE v < 0 OR v > 24900 OR v BETWEEN 19000 AND 19100")


def test_a_lossy_bitmap(db):
    db.execute("CREATE TABLE t USING colonnade AS SELECT i AS id, i % 200 AS v FROM generate_series(1, 300000) i")
    db.execute("CREATE INDEX ON t (v) WHERE v = 7; DELETE FROM t WHERE id < 1000")
    db.set(work_mem="64kB")
    with only_scan(db, "Bitmap Heap Scan"):
        scan = db.plan("SELECT id FROM t WHERE v = 7", analyze=True)["Bitmap Heap Scan"]
    assert scan["Lossy Heap Blocks"] > 0
    assert scan["Actual Rows"] == 1495


@every_shape
def test_a_lossy_block_is_read_as_a_whole(twin, shape):
    create_items(twin, shape)
    twin.execute("ALTER TABLE t DROP CONSTRAINT t_pkey; CREATE INDEX ON t USING brin (id) WITH (pages_per_range = 1)")
    twin.execute("DELETE FROM t WHERE id % 7 = 0; UPDATE t SET v = -1 WHERE id % 5 = 0")
    queries = [
        "SELECT * FROM t WHERE id BETWEEN 300 AND 1100",
        "SELECT k, EXISTS (SELECT FROM t WHERE id = k OFFSET 0) FROM generate_series(1, 2500, 50) k",
    ]
    twin.execute(f"BEGIN; INSERT INTO t {items(1001, 1200)}; DELETE FROM t WHERE id % 11 = 0")
    for query in queries:
        compare_by(twin, "Bitmap Heap Scan", query)
        with only_scan(twin, "Bitmap Heap Scan"):
            assert count_hits(twin.colonnade, "lossy block", query) > 0
    twin.execute("COMMIT")


def test_a_lossy_block_locks_its_rows_for_a_serializable_reader(db, connect):
    db.execute("CREATE TABLE t USING colonnade AS SELECT i AS id FROM generate_series(1, 3000) i")
    db.execute("CREATE INDEX ON t USING brin (id)")
    sessions = {tid: connect() for tid in db.column("SELECT ctid FROM t WHERE id IN (1, 2000)")}
    for session in sessions.values():
        session.execute("BEGIN ISOLATION LEVEL SERIALIZABLE")
        with only_scan(session, "Bitmap Heap Scan"):
            scan = session.plan("SELECT count(ctid) FROM t WHERE id > 0", analyze=True)["Bitmap Heap Scan"]
        assert scan["Lossy Heap Blocks"] > 0
    for tid, session in sessions.items():
        session.execute(f"DELETE FROM t WHERE ctid = '{tid}'")
    first, second = sessions.values()
    first.execute("COMMIT")
    with raises("serialization_failure"):
        second.execute("COMMIT")


def test_rows_that_fail_a_recheck_cost_no_pages_of_their_own(db):
    db.execute("CREATE TABLE t USING colonnade AS SELECT ARRAY[i % 2, i] AS a FROM generate_series(1, 20000) i")
    db.execute("CREATE INDEX ON t USING gin (a)")
    with only_scan(db, "Bitmap Heap Scan"):
        plan = db.value("EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) SELECT a FROM t WHERE a <@ '{0, 2}'")[0]["Plan"]
    assert plan["Rows Removed by Index Recheck"] == 9999
    assert plan["Shared Hit Blocks"] < 1000


def test_a_bitmap_may_name_blocks_past_the_files_first_gigabyte(db, connect):
    """Rows that compress well take many block numbers and few pages."""
    db.execute("CREATE TABLE t (v int) USING colonnade; INSERT INTO t VALUES (0)")
    db.execute("BEGIN; INSERT INTO t SELECT generate_series(1, 34000000) * 0; ROLLBACK")
    db.execute("INSERT INTO t SELECT i % 2 FROM generate_series(1, 5000) i; CREATE INDEX ON t (v)")
    db.execute("CREATE TABLE totals AS SELECT 0 AS v, 0::bigint AS total")
    update = "UPDATE totals SET total = (SELECT count(ctid) FROM t WHERE t.v = totals.v)"
    with only_scan(db, "Bitmap Heap Scan"):
        assert "Bitmap Heap Scan" in db.plan(update).names
        with (other := connect()).transaction():
            other.execute("UPDATE totals SET v = 1")
            rechecking = blocked(db, update)
        rechecking.result()
    assert db.rows("TABLE totals") == [(1, 2500)]


@every_shape
def test_builds_while_others_read_and_write(twin, shape):
    create_items(twin, shape)
    reader, writer = twin.another(), twin.another()
    reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    twin.execute(
        "UPDATE t SET v = 77, note = 'same' WHERE id % 100 = 0; DELETE FROM t WHERE note = 'same' AND id > 100"
    )
    twin.execute("CREATE UNIQUE INDEX ON t (note)")
    with only_scan(reader, "Index Scan"):
        assert reader.execute("SELECT id FROM t WHERE note IN ('note 100', 'same')") == [("100",)]

    writer.execute(f"BEGIN; UPDATE t SET v = 77 WHERE id < 50; INSERT INTO t {items(2001, 2400)}")
    build = BlockedTwin(twin.another(), "CREATE INDEX CONCURRENTLY ON t (v)")
    twin.execute("UPDATE t SET v = 77 WHERE id BETWEEN 60 AND 90")
    writer.execute("COMMIT")
    assert build.still_waits()
    twin.execute(f"UPDATE t SET v = v + 1 WHERE id % 2 = 0; INSERT INTO t {items(3001, 3400)}")
    reader.execute("COMMIT")
    build.outcome()
    compare_by(twin, "Index Scan", "SELECT * FROM t WHERE v > 5")
    twin.execute("REINDEX TABLE CONCURRENTLY t")
    check_structure(twin.colonnade)
    compare_every_way(twin)


def table_fetches(db, query="SELECT id FROM t ORDER BY id"):
    with only_scan(db, "Index Only Scan"):
        return db.plan(query, analyze=True)["Index Only Scan"]["Heap Fetches"]


@every_shape
def test_index_only_scans_skip_the_table_after_vacuum(twin, shape):
    create_items(twin, shape, rows=3000)
    twin.execute("VACUUM t")
    for change in [
        "DELETE FROM t WHERE id = 1000",
        "UPDATE t SET id = -id WHERE id = 2000",
        "INSERT INTO t VALUES (0)",
        f"INSERT INTO t {items(4001, 4300)}",
    ]:
        assert table_fetches(twin.colonnade) == 0
        twin.execute(f"BEGIN; {change}; ROLLBACK")
        compare_by(twin, "Index Only Scan", "SELECT id FROM t ORDER BY id")
        twin.execute("VACUUM t")
        twin.execute(change)
        assert 0 < table_fetches(twin.colonnade) < 1000
        compare_by(twin, "Index Only Scan", "SELECT id FROM t ORDER BY id")
        twin.execute("VACUUM t")


def index_entries(db, index="t_pkey"):
    db.execute("CREATE EXTENSION IF NOT EXISTS pageinspect")
    # Every leaf but the last has a high key.
    leaves = f"bt_multi_page_stats('{index}', 1, -1) WHERE type = 'l'"
    return db.value(f"SELECT sum(live_items + dead_items) - count(*) + 1 FROM {leaves}")


@every_shape
def test_index_entries_come_and_go_only_as_needed(db, shape):
    create_items(db, shape, options="USING colonnade")
    db.execute("UPDATE t SET v = 0, id = id; UPDATE t SET note = repeat(note, 20)")
    assert index_entries(db) == 1500
    db.execute(f"BEGIN; INSERT INTO t {items(2001, 2500)}; ROLLBACK")
    db.execute("UPDATE t SET id = -id WHERE id <= 100; DELETE FROM t WHERE id > 1000")
    db.execute("VACUUM (INDEX_CLEANUP off) t")
    assert index_entries(db) > 1500
    with only_scan(db, "Index Only Scan"):
        assert db.value("SELECT count(*) FROM t WHERE id > -1000") == 1000
    db.execute("VACUUM t")
    assert index_entries(db) == 1000


def test_an_index_cleans_itself_without_vacuum(db):
    create_items(db, rows=1000, options="USING colonnade")
    db.execute("CREATE INDEX ON t (v)")
    for _ in range(15):
        db.execute("UPDATE t SET v = coalesce(v, 0) + 1")
    assert db.value("SELECT pg_relation_size('t_pkey') / 8192") < 15
    check_structure(db)


def test_a_fetch_reads_only_the_columns_that_it_uses(db):
    columns = ", ".join(f"hashint8(i * 100 + {n}) AS c{n}" for n in range(40))
    db.execute(f"CREATE TABLE t USING colonnade AS SELECT i AS id, {columns} FROM generate_series(1, 5000) i")
    db.execute("ALTER TABLE t ADD PRIMARY KEY (id); ANALYZE t")

    def scan(node, query):
        with only_scan(db, node):
            db.execute(query)
            found = db.plan(query, analyze=True)[node]
        return found["Output"], found["Shared Hit Blocks"] + found["Shared Read Blocks"]

    for node in ("Index Scan", "Bitmap Heap Scan"):
        assert scan(node, "SELECT t::text FROM t WHERE id = 3000")[1] > 40
        assert scan(node, "SELECT c39 FROM t WHERE id = 3000 AND c20 <> 0")[1] < 15
        output, pages = scan(node, "SELECT sum(c39) FROM t WHERE id = 3000")
        assert (output, pages < 15) == (["c39"], True)
        assert scan(node, "SELECT c39 FROM generate_series(1, 2) i JOIN t ON c0 <> i AND id = 3000")[1] < 25


@needs_18("I/O statistics of a backend")
def test_a_fetch_finds_pages_where_it_last_saw_them(db):
    """Such a pin counts as a hit of the table, but pg_stat_io counts only those that search the buffer table."""
    create_items(db, options="USING colonnade")
    hits = """
        SELECT (SELECT sum(hits) FROM pg_stat_get_backend_io(pg_backend_pid())),
               pg_stat_get_blocks_hit('t'::regclass)"""
    counts = []
    for _ in range(2):
        db.execute("DO $$ BEGIN FOR n IN 1..1000 LOOP PERFORM note FROM t WHERE ctid = '(3,3)'; END LOOP; END $$")
        db.execute("SELECT pg_stat_force_next_flush()")
        counts += db.rows(hits)
    searches, pins = (after - before for before, after in zip(*counts, strict=True))
    assert pins >= 3000
    assert searches < pins / 3
