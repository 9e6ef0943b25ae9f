"""UPDATE, DELETE and MERGE find their rows with vector nodes, and wait and recheck as on heap."""

import pytest

from support.blocking import blocked
from support.twin_waits import BlockedTwin
from support.vectors import SERIAL, check
from support.writes import ROWS, rows_by_vector

CONTENTS = "SELECT count(*), sum(hashtext(t::text)) FROM t"


def create(twin, *, partitioned=False):
    partitions = """PARTITION BY RANGE (id); CREATE TABLE t1 PARTITION OF t FOR VALUES FROM (0) TO (15000);
                    CREATE TABLE t2 PARTITION OF t DEFAULT"""
    twin.execute(f"""
        CREATE TABLE t (id int, kind int, level int, note text) {partitions * partitioned};
        INSERT INTO t {ROWS};
        CREATE TABLE other AS SELECT n * 3 AS id, n % 5 AS level FROM generate_series(1, 12000) n;
        ANALYZE""")
    twin.set(**SERIAL)


def wear(twin):
    """Leaves row groups with gaps, later generations and several creators, and then changed and unsealed rows."""
    twin.execute("DELETE FROM t WHERE id % 13 = 0 AND id < 9000; UPDATE t SET level = 0 WHERE id % 3 = 0 AND id < 9000")
    twin.execute("VACUUM t")
    twin.execute("""UPDATE t SET note = 'new' WHERE id % 401 = 0; DELETE FROM t WHERE id % 53 = 0 AND id > 20000;
                    INSERT INTO t VALUES (30001, 1, 1, 'late')""")


STATEMENTS = [
    ("UPDATE t SET level = level + 1 WHERE kind = 7", "Scan"),
    ("UPDATE t SET (level, note) = (SELECT kind, 'x' || id) WHERE kind = 7 RETURNING id, tableoid::regclass", "Scan"),
    ("UPDATE t SET level = o.level FROM other o WHERE o.id = t.id AND kind < 9", "HashJoin"),
    ("UPDATE t SET level = s.n FROM (SELECT id, count(*) n FROM other GROUP BY 1) s WHERE s.id = t.id", "HashJoin"),
    ("UPDATE t SET level = v.n FROM (VALUES (7, 1), (907, 2)) v (id, n) WHERE v.id = t.id", "HashJoin"),
    ("UPDATE t SET level = level + kind WHERE id > 3", "Update"),
    ("DELETE FROM t WHERE id < 20000", "Delete"),
    ("DELETE FROM t WHERE kind = 7 OR level = 3", "Delete"),
    ("DELETE FROM t WHERE kind = 7 RETURNING *", "Scan"),
    ("DELETE FROM t USING other o WHERE o.id / 30 = t.id", "HashJoin"),
    ("DELETE FROM t WHERE NOT EXISTS (SELECT FROM other o WHERE o.id = t.id)", "HashJoin"),
    ("WITH gone AS (DELETE FROM t WHERE kind < 9) DELETE FROM t WHERE kind = 99", "Delete"),
    (
        """MERGE INTO t USING other o ON o.id = t.id WHEN MATCHED AND kind = 7 THEN DELETE
           WHEN MATCHED THEN UPDATE SET level = o.level WHEN NOT MATCHED THEN INSERT VALUES (o.id)""",
        "HashJoin",
    ),
]


@pytest.mark.parametrize("partitioned", [False, True], ids=["plain", "partitioned"])
def test_statements_change_what_they_do_on_heap(twin, partitioned):
    create(twin, partitioned=partitioned)
    wear(twin)
    for statement, node in STATEMENTS:
        twin.execute("BEGIN")
        check(twin, statement, node)
        twin.execute(CONTENTS)
        twin.execute("ROLLBACK")
        twin.execute(CONTENTS)
    twin.execute("DELETE FROM t WHERE level < 5")
    twin.execute("VACUUM t")
    twin.execute(CONTENTS)
    assert twin.colonnade.rows("SELECT * FROM colonnade.verify('t')") == []


@pytest.mark.parametrize("partitioned", [False, True], ids=["plain", "partitioned"])
@pytest.mark.parametrize("isolation", ["READ COMMITTED", "REPEATABLE READ"])
def test_statements_wait_and_recheck(twin, partitioned, isolation):
    create(twin, partitioned=partitioned)
    first = twin.another()
    for step, (statement, _) in enumerate(STATEMENTS[:11]):
        first.execute(f"""BEGIN; UPDATE t SET kind = 50 WHERE id = {107 + 100 * step};
                          DELETE FROM t WHERE id = {3007 + 100 * step};
                          UPDATE t SET note = note || '+' WHERE id IN (7, 8, 207, 907, 20007, 20008)""")
        twin.execute(f"BEGIN ISOLATION LEVEL {isolation}")
        waiting = BlockedTwin(twin, statement)
        first.execute("COMMIT")
        assert (waiting.outcome() == "SerializationFailure") == (isolation != "READ COMMITTED")
        twin.compare(CONTENTS)
        twin.execute("ROLLBACK")


@pytest.mark.parametrize("unmatched", ["", "WHEN NOT MATCHED BY SOURCE AND id < 9 THEN DELETE"])
def test_a_merge_into_a_view_with_triggers(twin, unmatched):
    create(twin)
    twin.execute("""CREATE VIEW fenced AS SELECT * FROM t OFFSET 0;
                    CREATE VIEW shown AS SELECT *, 'constant' AS extra FROM fenced WHERE kind < 9;
                    CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN coalesce(NEW, OLD); END';
                    CREATE TRIGGER passing INSTEAD OF INSERT OR UPDATE OR DELETE ON shown
                    FOR EACH ROW EXECUTE FUNCTION pass()""")
    statement = f"""MERGE INTO shown USING other o (key, level) ON key = id
                    WHEN MATCHED THEN UPDATE SET level = o.level WHEN NOT MATCHED THEN INSERT VALUES (key)
                    {unmatched} RETURNING merge_action(), shown.*"""
    check(twin, statement, "Scan")


def test_a_change_to_a_nearly_empty_table_starts_no_vector_node(twin):
    twin.execute("CREATE TABLE queue (id int, state int); INSERT INTO queue VALUES (1, 0), (2, 0)")
    statement = "UPDATE queue SET state = 1 WHERE id = 2"
    assert "ColonnadeScan" not in twin.plan(statement)
    twin.execute("INSERT INTO queue SELECT n, 0 FROM generate_series(3, 5000) n")
    check(twin, statement, "Scan")


def test_a_delete_leaves_to_postgresql_what_it_must(twin):
    create(twin)
    assert rows_by_vector(twin, "DELETE FROM t WHERE kind < 50") == 15000
    twin.execute("""CREATE TABLE log (n bigint);
                    CREATE FUNCTION count_old() RETURNS trigger LANGUAGE plpgsql
                    AS 'BEGIN INSERT INTO log SELECT count(*) FROM gone; RETURN NULL; END';
                    CREATE TRIGGER counting AFTER DELETE ON t REFERENCING OLD TABLE gone
                    EXECUTE FUNCTION count_old()""")
    assert rows_by_vector(twin, "DELETE FROM t WHERE kind < 50") == 0
    twin.execute("DELETE FROM t WHERE kind = 1; DROP TRIGGER counting ON t")
    twin.execute("TABLE log")
    twin.execute("ALTER TABLE t ADD PRIMARY KEY (id)")
    twin.execute("CREATE TABLE child (id int REFERENCES t); INSERT INTO child VALUES (2)")
    assert twin.compare("DELETE FROM t WHERE kind < 50").sqlstate == "23503"


def test_an_index_only_scan_misses_rows_that_were_deleted_together(twin):
    create(twin)
    twin.execute("CREATE INDEX ON t (id)")
    twin.execute("VACUUM (FREEZE) t")
    check(twin, "DELETE FROM t WHERE level > 0", "Delete")
    twin.set(enable_seqscan="off", enable_bitmapscan="off")
    twin.execute("SELECT count(id) FROM t WHERE id > 0")


def test_a_serializable_delete_conflicts_with_the_reader_of_any_of_its_rows(twin):
    create(twin)
    twin.execute("CREATE INDEX ON t (id); CREATE TABLE flag (n int)")
    reader = twin.another()
    for side in (twin, reader):
        side.execute("BEGIN ISOLATION LEVEL SERIALIZABLE")
    reader.execute("SELECT note FROM t WHERE id = 9")
    twin.execute("TABLE flag")
    check(twin, "DELETE FROM t WHERE kind < 50", "Delete")
    reader.execute("INSERT INTO flag VALUES (1)")
    twin.execute("COMMIT")
    assert reader.compare("COMMIT").sqlstate == "40001"


def test_an_insert_takes_batches(sales):
    sales.set(**SERIAL)
    sales.execute(
        "CREATE TABLE copy (gone int, LIKE sale); ALTER TABLE copy DROP gone; ALTER TABLE copy ADD n int DEFAULT 7"
    )
    for rows in ("TABLE sale", "SELECT sale.* FROM sale JOIN shop ON number = shop", "TABLE copy"):
        check(sales, f"INSERT INTO copy {rows}", "Insert")
        sales.execute("ANALYZE copy")
    sales.execute("SELECT count(*), sum(hashtext(copy::text)) FROM copy")
    assert sales.plan("INSERT INTO copy TABLE sale", analyze=True).nodes[1]["Rows Inserted"] > 10000
    sales.execute("CREATE INDEX ON copy USING brin (id)")
    assert "ColonnadeInsert" not in sales.plan("INSERT INTO copy TABLE sale")


def test_an_insert_fails_at_the_first_bad_row_and_toasts_long_ones(twin):
    create(twin)
    twin.execute("CREATE TABLE copy (id int NOT NULL, share int, note text)")
    for null_at, zero_at, sqlstate in ((20001, 20002, "23502"), (20002, 20001, "22012")):
        statement = f"INSERT INTO copy SELECT nullif(id, {null_at}), 7 / (id - {zero_at}) FROM t"
        assert "ColonnadeInsert" in twin.plan(statement)
        assert twin.compare(statement).sqlstate == sqlstate
    statement = "INSERT INTO copy SELECT nullif(id, 9003) FROM t WHERE 7 / (id - 9006) < 9 RETURNING id"
    assert twin.compare(statement).sqlstate == "23502"
    twin.execute(
        "UPDATE t SET note = (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 500) n) WHERE id = 9000"
    )
    check(twin, "INSERT INTO copy SELECT id, 1, note FROM t", "Insert")
    twin.execute("DROP TABLE t")
    twin.execute("SELECT count(*), sum(hashtext(copy::text)) FROM copy")


def test_a_wait_or_a_constraint_comes_before_the_error_of_a_later_row(twin):
    create(twin)
    twin.execute("ALTER TABLE t ADD CHECK (level < 100)")
    fails_later = "WHERE 1000 / (id - 500) < 5000"
    assert twin.compare(f"UPDATE t SET level = 100 {fails_later}").sqlstate == "23514"
    first = twin.another()
    first.execute("BEGIN; UPDATE t SET level = 0 WHERE id = 6")
    twin.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
    waiting = BlockedTwin(twin, f"DELETE FROM t {fails_later}")
    first.execute("COMMIT")
    assert waiting.outcome() == "SerializationFailure"


def test_an_insert_goes_on_by_rows_when_an_index_appears(db, connect):
    db.execute(f"""
        CREATE TABLE t USING colonnade AS {ROWS}; ANALYZE t; CREATE TABLE copy (LIKE t) USING colonnade;
        CREATE TABLE fresh ();
        CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN PERFORM pg_advisory_xact_lock(1); LOCK fresh; RETURN NULL; END';
        CREATE TRIGGER pausing BEFORE INSERT ON copy EXECUTE FUNCTION pause(); SELECT pg_advisory_lock(1)""")
    assert "ColonnadeInsert" in db.plan("INSERT INTO copy TABLE t")
    insert = blocked(connect(), "INSERT INTO copy TABLE t")
    build = blocked(connect(), "CREATE INDEX CONCURRENTLY ON copy USING brin (id)")
    db.execute("SELECT pg_advisory_unlock(1)")
    assert insert.result().rowcount == 30000
    build.result()
    assert db.value("SELECT count(*) FROM copy") == 30000
