"""A table with some history, and the checks that it has come through a fault."""

from support.faults import disarm
from support.scans import only_scan
from support.shapes import insert_singly, noise, pages


def create_worn_table(db):
    """Makes `t`, in which VACUUM has every kind of work to do. Returns its rows."""
    db.execute(f"""
        DROP TABLE IF EXISTS t;
        CREATE TABLE t (id int PRIMARY KEY, v int, note text)
        USING colonnade WITH (stripe_row_limit = 1024, order_by = 'v'); CREATE INDEX t_v ON t (v);
        INSERT INTO t {noise(1, 6000)}""")
    db.execute(f"BEGIN; INSERT INTO t {noise(6001, 8000)}; ROLLBACK")
    insert_singly(db, "t", noise(8001, 8400))
    db.execute(f"""
        INSERT INTO t {noise(9001, 10000)};
        DELETE FROM t WHERE id BETWEEN 1000 AND 2500; UPDATE t SET note = upper(note) WHERE id < 4000 AND id % 9 = 0""")
    return db.rows("SELECT * FROM t ORDER BY id")


# Large enough for the vector nodes. They need create_source().
LARGE_WRITES = {
    "vector insert": "INSERT INTO t TABLE source",
    "upsert": "INSERT INTO t SELECT id - 12000, v, note FROM source ON CONFLICT (id) DO UPDATE SET note = 'again'",
    "text copy": "COPY t (id, v) FROM PROGRAM 'seq -f %g,0 20001 40000' (FORMAT csv)",
    "dense update": "INSERT INTO t TABLE source; ANALYZE t; UPDATE t SET v = v + 1",
    "vector delete": "DELETE FROM t WHERE v > 0",
}


def create_source(db):
    db.execute("CREATE TABLE IF NOT EXISTS source (id int, v int, note text) USING colonnade; TRUNCATE source")
    db.execute("INSERT INTO source SELECT i, i % 100, i FROM generate_series(20001, 36000) i; ANALYZE source")


def check_table(db, rows):
    """`t` has just these rows, however it is read, and is sound."""
    __tracebackhide__ = True
    assert sorted(db.rows("TABLE t")) == rows
    with only_scan(db, "Index Scan"):
        assert db.rows("SELECT * FROM t ORDER BY id") == rows
    with only_scan(db, "Index Only Scan"):
        assert db.column("SELECT v FROM t ORDER BY v") == sorted(row[1] for row in rows)
    assert db.rows("SELECT * FROM colonnade.verify('t')") == []


def check_vacuum_takes_back_the_space(db, rows):
    __tracebackhide__ = True
    db.execute("VACUUM t")
    disarm(db)
    check_table(db, rows)
    assert db.rows("SELECT dead_rows FROM colonnade.tables WHERE table_name = 't'::regclass") == [(0,)]
    with db.transaction(force_rollback=True):
        db.execute("CREATE TABLE fresh USING colonnade WITH (stripe_row_limit = 1024) AS TABLE t")
        assert pages(db) <= 1.4 * pages(db, "fresh")  # Up to a quarter of a file may stay free.
