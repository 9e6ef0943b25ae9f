"""INSERT, UPDATE, DELETE, MERGE and upserts, with commit, rollback and savepoints."""

from support import needs_18
from support.scans import compare_every_way
from support.shapes import create_items, every_shape, items


@every_shape
@needs_18("OLD and NEW in RETURNING")
def test_changes_and_what_they_return(twin, shape):
    create_items(twin, shape)
    for change in [
        "UPDATE t SET v = v + 1 WHERE id % 3 = 0 RETURNING old.*, new.*",
        "UPDATE t SET id = id + 5000 WHERE id % 7 = 0 RETURNING t::text, old.id",
        "UPDATE t SET note = repeat(note, 40) WHERE id BETWEEN 1000 AND 1100 RETURNING length(note)",
        "UPDATE t SET v = u.v FROM t u WHERE u.id = t.id + 1 AND t.id < 300 RETURNING t.id, u.note",
        "UPDATE t SET v = 0 FROM generate_series(1, 3) WHERE id < 100",
        "DELETE FROM t WHERE id BETWEEN 60 AND 200 RETURNING *",
        "DELETE FROM t USING t u WHERE u.id = t.id - 1 AND u.v = 5 RETURNING t.note, u.note",
        "WITH gone AS (DELETE FROM t WHERE v = 2 RETURNING *) INSERT INTO t SELECT -id, v, note FROM gone RETURNING *",
        "WITH twice AS (UPDATE t SET v = 1 WHERE id > 1400 RETURNING id) UPDATE t SET v = 1 WHERE id > 1450",
        "INSERT INTO t SELECT id + 10000, v, note FROM t",
        "TRUNCATE t",
    ]:
        twin.execute(change)
        twin.execute("SELECT * FROM t")


@every_shape
@needs_18("OLD and NEW in RETURNING")
def test_the_xmax_of_old_and_new_rows(twin, shape):
    create_items(twin, shape)
    returning = "RETURNING id, old.xmax <> 0, new.xmax <> 0"
    twin.execute(f"UPDATE t SET v = v + 1 WHERE id = 7 {returning}")
    twin.execute(f"UPDATE t SET v = v + 1 WHERE id > 100 {returning}")
    twin.execute(f"UPDATE t SET id = -id WHERE id BETWEEN 20 AND 60 {returning}")
    twin.execute(f"INSERT INTO t VALUES (8), (9000) ON CONFLICT (id) DO UPDATE SET v = 1 {returning}")
    twin.execute(f"DELETE FROM t WHERE id % 2 = 0 {returning}")


@every_shape
@needs_18("OLD and NEW in RETURNING")
def test_upserts_and_merge(twin, shape):
    create_items(twin, shape)
    twin.execute(f"INSERT INTO t {items(1400, 1700)} ON CONFLICT DO NOTHING RETURNING *")
    twin.execute(f"""
        INSERT INTO t {items(1, 2000)} ON CONFLICT (id) DO UPDATE SET v = t.v + excluded.v WHERE t.id % 2 = 0
        RETURNING old.*, new.*, xmax = 0""")
    twin.execute("INSERT INTO t VALUES (3) ON CONFLICT (id) DO UPDATE SET id = -3 RETURNING *")
    twice = "INSERT INTO t VALUES ({0}), ({0}) ON CONFLICT (id) DO UPDATE SET v = 1"
    assert {twin.compare(twice.format(key)).sqlstate for key in (5, 9000)} == {"21000"}
    twin.execute(f"""
        MERGE INTO t USING ({items(500, 2500)}) s (id, v, note) ON t.id = s.id
        WHEN MATCHED AND s.v = 1 THEN DELETE
        WHEN MATCHED AND s.v = 2 THEN UPDATE SET id = t.id + 10000
        WHEN MATCHED THEN UPDATE SET note = t.note || s.note
        WHEN NOT MATCHED BY SOURCE AND t.id < 100 THEN DELETE
        WHEN NOT MATCHED THEN INSERT VALUES (s.*)
        RETURNING merge_action(), old.*, new.*""")
    twice = "MERGE INTO t USING (VALUES (300), (300)) s (id) ON t.id = s.id WHEN MATCHED THEN UPDATE SET v = 0"
    assert twin.compare(twice).sqlstate == "21000"
    compare_every_way(twin)


@every_shape
def test_rollback_and_savepoints(twin, shape):
    create_items(twin, shape)
    for ending in ("ROLLBACK", "COMMIT"):
        for step in [
            "BEGIN",
            f"INSERT INTO t {items(2001, 2500)}",
            "SAVEPOINT a",
            "UPDATE t SET v = -1 WHERE id % 2 = 0",
            "SAVEPOINT b",
            "DELETE FROM t WHERE id % 3 = 0",
            f"INSERT INTO t {items(3001, 3500)}",
            "ROLLBACK TO b",
            "UPDATE t SET id = -id WHERE id % 5 = 0",
            "RELEASE b",
            "SAVEPOINT c",
            "TRUNCATE t",
            "ROLLBACK TO a",
            f"INSERT INTO t {items(3001, 3500)}",
            "DELETE FROM t WHERE id % 11 = 0",
            ending,
        ]:
            twin.execute(step)
            twin.execute("SELECT count(*), sum(id), sum(v), max(note) FROM t")
        compare_every_way(twin)


def test_one_row_outlasts_its_generations(twin):
    """A row has 254 generations, and a leaf has room for fewer versions than that."""
    create_items(twin)
    reader = twin.another()
    many_updates = "DO $$ BEGIN FOR n IN 1..600 LOOP UPDATE t SET v = n WHERE id = 700; {} END LOOP; END $$"
    twin.execute(many_updates.format("COMMIT;"))
    twin.execute(many_updates.format("IF n % 3 = 0 THEN ROLLBACK; ELSE COMMIT; END IF;"))
    twin.execute("VACUUM t")
    reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    twin.execute(many_updates.format(""))
    twin.execute("VACUUM t")
    compare_every_way(reader)
    compare_every_way(twin)


def test_a_small_table_keeps_heaps_order_and_tids(twin):
    create_items(twin, "single", rows=20)
    twin.execute("SELECT ctid, * FROM t", ordered=True)
    twin.execute("UPDATE t SET v = 0 WHERE id % 3 = 0; UPDATE t SET id = -id WHERE id % 4 = 0")
    twin.execute("SELECT * FROM t", ordered=True)


def test_a_table_that_was_never_written(twin):
    twin.execute("CREATE TABLE t (id int PRIMARY KEY, v int); CREATE INDEX ON t USING brin (v)")
    for statement in [
        "UPDATE t SET v = 1",
        "DELETE FROM t WHERE ctid = '(0,1)'",
        "SELECT * FROM t WHERE ctid > '(0,0)'",
        "SELECT * FROM t TABLESAMPLE SYSTEM (100)",
        "VACUUM ANALYZE t",
        "CLUSTER t USING t_pkey",
        "REINDEX TABLE CONCURRENTLY t",
        "SELECT pg_relation_size('t')",
    ]:
        twin.execute(statement)
    compare_every_way(twin)


@every_shape
def test_prepared_transactions(twin, shape):
    create_items(twin, shape)
    for ending in ("ROLLBACK", "COMMIT"):
        for session in (twin.heap, twin.colonnade):
            session.execute(f"""
                BEGIN; INSERT INTO t {items(2001, 2500)}; UPDATE t SET v = 0 WHERE id % 2 = 0;
                DELETE FROM t WHERE id % 3 = 0; PREPARE TRANSACTION '{session.info.dbname}'""")
        twin.execute("VACUUM t")
        twin.execute("SELECT * FROM t FOR UPDATE SKIP LOCKED")
        for session in (twin.heap, twin.colonnade):
            session.execute(f"{ending} PREPARED '{session.info.dbname}'")
        compare_every_way(twin)


@needs_18("WAL statistics of a backend")
def test_pruning_logs_what_it_removes_rather_than_the_page(twin):
    def wal_bytes(db):
        """Of this backend alone."""
        db.execute("SELECT pg_stat_force_next_flush()")
        return db.value("SELECT wal_bytes::int8 FROM pg_stat_get_backend_wal(pg_backend_pid())")

    create_items(twin, "single", rows=1000)
    logged = []
    for db in (twin.heap, twin.colonnade):
        before = wal_bytes(db)
        db.execute("""
            DO $$ BEGIN FOR n IN 1..10000 LOOP UPDATE t SET v = n WHERE id = n * 37 % 1000; COMMIT; END LOOP; END $$""")
        logged.append(wal_bytes(db) - before)
    assert logged[1] < 1.6 * logged[0]
