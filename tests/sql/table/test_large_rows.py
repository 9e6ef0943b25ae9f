"""A row that has been stored can be updated, indexed, rewritten and restored, as on heap."""

import pytest

from support import blocked, raises
from support.scans import compare_by
from support.shapes import every_shape, fill

CONTENTS = "SELECT md5(t::text) FROM t"


def noise(length):
    """Bytes that don't compress, and differ with `i`."""
    return (
        f"(SELECT substr(string_agg(sha512(int8send(i * 1000 + j)), ''), 1, {length}) FROM generate_series(1, 128) j)"
    )


# Tuples of up to 8,160 bytes, which is more than a leaf of the delta tree holds.
FULL_PAGES = {
    "plain": ("body bytea STORAGE PLAIN", noise("8124 - i % 60")),
    "fixed": (
        ", ".join(f"c{n} uuid" for n in range(508)),
        ", ".join(f"md5((i * 1000 + {n})::text)::uuid" for n in range(508)),
    ),
}


@pytest.mark.parametrize(("columns", "values"), FULL_PAGES.values(), ids=FULL_PAGES)
def test_a_row_that_fills_a_heap_page(twin, columns, values):
    def rows(first, last):
        return f"SELECT i, 0, {values} FROM generate_series({first}, {last}) i"

    twin.execute(f"CREATE TABLE t (id int PRIMARY KEY, v int, {columns}); INSERT INTO t {rows(1, 3)}")
    twin.execute("CREATE TABLE restored (LIKE t)")
    twin.execute(f"INSERT INTO t {rows(3, 5)} ON CONFLICT (id) DO UPDATE SET v = 5")
    twin.execute("BEGIN; UPDATE t SET v = -1; ROLLBACK")
    twin.execute("BEGIN; UPDATE t SET v = v + 1; UPDATE t SET id = -id WHERE id < 3 RETURNING id, v; COMMIT")
    for change in ("SELECT", "VACUUM t", "DELETE FROM t WHERE id = 4", "VACUUM FULL t", "UPDATE t SET v = 9"):
        twin.execute(change)
        twin.execute(CONTENTS)
        compare_by(twin, "Index Scan", f"{CONTENTS} ORDER BY id", ordered=True)
        assert twin.colonnade.rows("SELECT * FROM colonnade.verify('t')") == []

    db = twin.colonnade
    with db.cursor().copy("COPY t TO STDOUT") as source:
        dump = b"".join(source)
    with db.cursor().copy("COPY restored FROM STDIN") as target:
        target.write(dump)
    assert sorted(db.rows("TABLE restored")) == sorted(db.rows("TABLE t"))


def test_locks_and_waiters_follow_a_row_that_fills_a_page(db, connect):
    db.execute(f"""
        CREATE TABLE t (id int PRIMARY KEY, v int, body bytea STORAGE PLAIN) USING colonnade;
        INSERT INTO t SELECT i, 0, {noise(8124)} FROM generate_series(1, 1) i""")
    locker = connect()
    locker.execute("BEGIN; SELECT FROM t FOR KEY SHARE")
    with db.transaction():
        db.execute("UPDATE t SET v = v + 1")
        second = blocked(connect(), "UPDATE t SET v = v + 1")
    assert second.result().rowcount == 1
    with raises("lock_not_available"):
        db.execute("SELECT FROM t FOR UPDATE NOWAIT")
    assert db.rows("SELECT v FROM t") == [(2,)]


@every_shape
def test_set_storage_leaves_stored_rows_usable(twin, shape):
    twin.execute("""
        CREATE TABLE t (id int, part int, a text, b text) PARTITION BY LIST (part);
        CREATE TABLE t0 PARTITION OF t FOR VALUES IN (0); CREATE TABLE t1 PARTITION OF t DEFAULT""")
    fill(twin, "t0", "SELECT i, 0, repeat('a', 7000), repeat('b', 7000) FROM generate_series(1, 400) i", shape)
    twin.execute("ALTER TABLE t ALTER a SET STORAGE PLAIN, ALTER b SET STORAGE PLAIN")
    for change in (
        "UPDATE t SET id = -id WHERE id % 50 = 0",
        "UPDATE t SET a = repeat('c', 7500) WHERE id = 201",
        "UPDATE t SET part = 1 WHERE id % 3 = 1",
        "VACUUM FULL t",
        "ALTER TABLE t ALTER id TYPE bigint",
    ):
        twin.execute(change)
        twin.execute(CONTENTS)
    for new_values in (
        "INSERT INTO t VALUES (0, 0, repeat('x', 7000), repeat('y', 7000))",
        "UPDATE t SET a = repeat('x', 7000), b = repeat('y', 7000) WHERE id = 2",
    ):
        assert twin.compare(new_values).sqlstate == "54000"


def test_set_storage_leaves_room_that_toast_had_made(twin):
    twin.execute(f"""
        CREATE TABLE t (id int, a bytea, b text);
        INSERT INTO t SELECT i, {noise(7000)} FROM generate_series(1, 130) i;
        ALTER TABLE t ALTER a SET STORAGE PLAIN, ALTER b SET STORAGE PLAIN""")
    twin.execute("UPDATE t SET b = repeat('b', 5000)")
    twin.execute(CONTENTS)


@pytest.mark.parametrize("storage", ["PLAIN", "EXTERNAL"])
def test_set_storage_leaves_stored_rows_indexable(twin, storage):
    twin.execute(f"""
        CREATE EXTENSION amcheck; CREATE TABLE t (id int PRIMARY KEY, v int, a text); CREATE INDEX t_a ON t (a);
        INSERT INTO t SELECT i, 0, i || repeat('a', 7000) FROM generate_series(1, 300) i;
        ALTER TABLE t ALTER a SET STORAGE {storage}""")
    for change in (
        "UPDATE t SET v = 1 WHERE id % 20 = 0",
        "REINDEX TABLE t",
        "UPDATE t SET id = -id WHERE id % 30 = 0 RETURNING id, md5(a)",
        "CREATE INDEX CONCURRENTLY ON t (id) INCLUDE (a)",
        "CLUSTER t USING t_a",
    ):
        twin.execute(change)
        twin.execute("SELECT bt_index_check('t_a', heapallindexed => true)")
        compare_by(twin, "Index Scan", "SELECT id, v, md5(a) FROM t ORDER BY a", ordered=True)
    assert twin.compare("UPDATE t SET a = repeat('b', 7000) WHERE id = 1").sqlstate == "54000"


# Both values fit an index entry only if they are compressed, and pglz gives up on the second after its first kilobyte.
INDEXED_ONLY_AS_STORED = {
    "pglz": "convert_to(i || repeat('a', 7000), 'UTF8')",
    "lz4": f"{noise(1200)} || convert_to(repeat('a', 4000), 'UTF8')",
}


@pytest.mark.parametrize(
    ("method", "change"), [("pglz", "STORAGE PLAIN"), ("lz4", "STORAGE EXTERNAL"), ("lz4", "COMPRESSION pglz")]
)
def test_stored_rows_stay_indexable_wherever_they_go(twin, method, change):
    value = INDEXED_ONLY_AS_STORED[method]
    twin.execute(f"""
        CREATE TABLE t (id int PRIMARY KEY, a bytea COMPRESSION {method}) PARTITION BY RANGE (id);
        CREATE TABLE t0 PARTITION OF t FOR VALUES FROM (0) TO (1000); CREATE TABLE t1 PARTITION OF t DEFAULT;
        CREATE INDEX ON t (a);
        INSERT INTO t SELECT i, {value} FROM generate_series(1, 300) i;
        ALTER TABLE t0 ALTER a SET {change}; ALTER TABLE t1 ALTER a SET {change}""")
    twin.colonnade.execute("ALTER TABLE t0 SET (order_by = 'id DESC')")
    assert twin.colonnade.value("SELECT colonnade.recluster('t0')") > 0
    for statement in (
        "UPDATE t SET id = id + 500 WHERE id % 20 = 0",
        "UPDATE t SET id = -id WHERE id % 30 = 1",
        "REINDEX TABLE t",
        "VACUUM FULL t",
    ):
        twin.execute(statement)
        compare_by(twin, "Index Scan", "SELECT id, md5(a) FROM t0 ORDER BY a", ordered=True)
    twin.execute(CONTENTS)
    assert twin.compare(f"UPDATE t SET a = (SELECT {value} FROM abs(0) i) WHERE id = 2").sqlstate == "54000"
