"""What concurrent transactions see of each other, at each isolation level."""

from itertools import product

import pytest

from support import ON_17, BlockedTwin
from support.scans import compare_every_way, only_scan
from support.shapes import create_items, every_shape, items

EARLIER_CHANGES = [
    "UPDATE t SET v = 100 WHERE id = {0}",
    "UPDATE t SET v = 100 WHERE id = {0}; UPDATE t SET note = 'new' WHERE id = {0}; "
    "UPDATE t SET v = 101 WHERE id = {0}",
    "UPDATE t SET id = -id WHERE id = {0}",
    "UPDATE t SET v = 100 WHERE id = {0}; DELETE FROM t WHERE id = {0}",
    "SELECT 1 FROM t WHERE id = {0} FOR UPDATE",
]
LATER_CHANGES = [
    "UPDATE t SET v = v + 1 WHERE id = {0} RETURNING " + ("*" if ON_17 else "old.*, new.*"),
    "DELETE FROM t USING t u WHERE t.id = {0} AND u.id = t.id + 200 RETURNING t.*, u.note",
    "SELECT t.note, t.v, u.note FROM t, t u WHERE t.id = {0} AND u.id = t.id FOR SHARE OF t",
    "INSERT INTO t VALUES ({0}, 0) ON CONFLICT (id) DO UPDATE SET v = t.v + 1 RETURNING *",
    "MERGE INTO t USING (SELECT {0}) s (id) ON t.id = s.id WHEN MATCHED AND v = 100 THEN DELETE "
    "WHEN MATCHED THEN UPDATE SET v = -v WHEN NOT MATCHED THEN INSERT VALUES (s.id) RETURNING merge_action(), t.*",
]


@pytest.mark.parametrize(
    ("level", "ending", "shape"),
    [
        ("READ COMMITTED", "COMMIT", "loaded"),
        ("READ COMMITTED", "COMMIT", "single"),
        ("READ COMMITTED", "ROLLBACK", "sealed"),
        ("REPEATABLE READ", "COMMIT", "sealed"),
    ],
)
def test_a_change_that_waited_for_another(twin, level, ending, shape):
    create_items(twin, shape, rows=400)
    twin.execute("CREATE INDEX ON t (note)")
    waiter = twin.another()
    waiter.set(default_transaction_isolation=level)
    for key, (earlier, later) in enumerate(product(EARLIER_CHANGES, LATER_CHANGES), start=1):
        twin.execute(f"BEGIN; {earlier.format(key)}")
        change = BlockedTwin(waiter, later.format(key))
        twin.execute(ending)
        change.outcome()
    compare_every_way(twin)


def test_a_recheck_sees_the_columns_that_the_scan_left_out(twin):
    create_items(twin)
    twin.execute("CREATE INDEX ON t (v)")
    waiter = twin.another()
    for v, node in enumerate(("Seq Scan", "Index Scan", "Bitmap Heap Scan"), start=1):
        twin.execute(f"BEGIN; UPDATE t SET note = note || '!', v = v - 10 * (id % 3) WHERE v = {v}")
        with only_scan(waiter, node):
            update = BlockedTwin(waiter, f"UPDATE t SET id = id + 10000 WHERE v = {v} RETURNING *")
            twin.execute("COMMIT")
            assert update.outcome()


def test_a_row_that_moved_to_another_partition(twin):
    twin.execute(f"""
        CREATE TABLE t (id int, v int, note text) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (1000); CREATE TABLE high PARTITION OF t DEFAULT;
        INSERT INTO t {items(1, 500)}""")
    waiter = twin.another()
    for key, later in enumerate(LATER_CHANGES[:3], start=1):
        twin.execute(f"BEGIN; UPDATE t SET v = 0 WHERE id = {key}; UPDATE t SET id = id + 1000 WHERE id = {key}")
        change = BlockedTwin(waiter, later.format(key))
        twin.execute("COMMIT")
        assert change.outcome() == "SerializationFailure"


@every_shape
def test_old_snapshots_outlast_vacuum(twin, shape):
    create_items(twin, shape)
    readers = []
    for change in [
        "UPDATE t SET v = 0 WHERE id % 2 = 0",
        f"INSERT INTO t {items(2001, 2500)}",
        "UPDATE t SET id = -id WHERE id % 3 = 0",
        "DELETE FROM t WHERE id > 500",
    ]:
        readers.append(twin.another())
        readers[-1].execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        twin.execute(change)
    for reader in readers:
        twin.execute("VACUUM t")
        compare_every_way(reader)
        reader.execute("COMMIT")


@every_shape
def test_serializable_write_skew(twin, shape):
    create_items(twin, shape)
    other = twin.another()
    writes = [
        "UPDATE t SET v = 0 WHERE id = {0}",
        "DELETE FROM t WHERE id = {0} + 1",
        "INSERT INTO t VALUES ({0} + 2)",
        "INSERT INTO t SELECT CASE WHEN i = 500 THEN {0} + 3 ELSE {0} * -1000 - i END FROM generate_series(1, 500) i",
    ]
    nodes = ["Seq Scan", "Index Scan", "Bitmap Heap Scan", "Index Only Scan"]
    twin.execute("DELETE FROM t WHERE id % 10 IN (2, 3)")
    for n, (write, node, read_first) in enumerate(product(writes, nodes, (True, False)), start=1):
        mine, theirs = 10 * n, 1000 + 10 * n
        read = "SELECT count(id) FROM t WHERE id BETWEEN {0} AND {0} + 3"
        reads = [(twin, read.format(theirs)), (other, read.format(mine))]
        changes = [(twin, write.format(mine)), (other, write.format(theirs))]
        with only_scan(twin, node), only_scan(other, node):
            twin.execute("BEGIN ISOLATION LEVEL SERIALIZABLE")
            other.execute("BEGIN ISOLATION LEVEL SERIALIZABLE")
            for session, statement in reads + changes if read_first else changes + reads:
                session.execute(statement)
            twin.execute("COMMIT")
            assert other.compare("COMMIT").sqlstate == "40001", (write, node, read_first)


@every_shape
def test_serializable_transactions_on_different_rows_both_commit(db, connect, shape):
    create_items(db, shape, options="USING colonnade")
    sessions = [(db, 701), (connect(), 702)]
    for session, key in sessions:
        session.execute(f"BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT * FROM t WHERE id = {key}")
    for session, key in sessions:
        session.execute(f"UPDATE t SET v = 0 WHERE id = {key}")
    for session, _ in sessions:
        session.execute("COMMIT")
    assert db.value("SELECT count(*) FROM t WHERE v = 0") == 2
