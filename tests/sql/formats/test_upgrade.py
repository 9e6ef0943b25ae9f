"""pg_upgrade from PostgreSQL 17, which takes the tables' files over as they are. `make test-upgrade` runs this."""

import os

import pytest

from harness import Cluster
from harness.cluster import SUPERUSER
from support import raises
from support.compact import methods
from support.servers import TEST_SETTINGS, check_log

OLD_PG_CONFIG = os.environ.get("OLD_PG_CONFIG")
pytestmark = pytest.mark.skipif(not OLD_PG_CONFIG, reason="needs both versions, which `make test-upgrade` installs")

ROWS = """
    SELECT i AS id, i % 10 AS kind, nullif(i % 7, 0) * 1.25 AS price, 'note ' || i AS note,
           CASE WHEN i % 1000 = 0 THEN (SELECT string_agg(md5((i + n)::text), '') FROM generate_series(1, 999) n) END
    FROM generate_series({}, {}) i"""
QUERIES = [
    "SELECT * FROM {} ORDER BY id",
    "SELECT kind, count(*), sum(price), max(body) FROM {} GROUP BY kind ORDER BY kind",
    "SELECT * FROM {} WHERE id IN (7, 11, 13, 3000, 4001, 20010, 21000) ORDER BY id",
    "SELECT * FROM {} WHERE kind = 3 ORDER BY id",
]
OPTIONS = """
    SELECT relname, reloptions, ARRAY(SELECT o::text FROM colonnade.options(c.oid) o)
    FROM pg_class c JOIN pg_am a ON a.oid = relam WHERE amname = 'colonnade' ORDER BY 1"""


def on_both(db, sql):
    for table in ("t", "on_heap"):
        db.execute(sql.format(table))


def change(db, first_id):
    """Leaves rows that are unsealed, toasted, updated, deleted, locked and rolled back."""
    for start in range(first_id, first_id + 1000, 50):
        on_both(db, "INSERT INTO {} " + ROWS.format(start, start + 49))
    on_both(db, "UPDATE {} SET note = note || '!' WHERE id % 11 = 0 OR id % 3000 = 0")
    on_both(db, "UPDATE {} SET kind = kind + 1, body = body || '!' WHERE id % 250 = 0")
    on_both(db, f"DELETE FROM {{}} WHERE id % 13 = {first_id % 13}")
    with db.transaction():
        on_both(db, "SELECT FROM {} WHERE id < 50 FOR SHARE")
        with db.transaction():  # A second holder makes a multixact.
            on_both(db, "UPDATE {} SET price = 0 WHERE id < 20")
    with db.transaction(force_rollback=True):
        on_both(db, "DELETE FROM {} WHERE id % 2 = 0")


def fill(db):
    db.execute("""
        CREATE TABLE on_heap (id int PRIMARY KEY, kind int, price numeric, note text, body text);
        CREATE TABLE t (LIKE on_heap INCLUDING ALL) USING colonnade
            WITH (stripe_row_limit = 4096, bloom_filter = 'note', order_by = 'id', autovacuum_enabled = off);
        CREATE INDEX ON t (kind);
        CREATE TABLE parent (a int) PARTITION BY LIST (a) USING colonnade WITH (compression = lz4);
        CREATE TABLE child PARTITION OF parent DEFAULT WITH (encode_effort = fast);
        INSERT INTO parent SELECT generate_series(1, 5000)""")
    on_both(db, "ALTER TABLE {} ADD gone int")
    on_both(db, "INSERT INTO {} " + ROWS.format(1, 20_000))
    on_both(db, "VACUUM {}")
    on_both(db, "ALTER TABLE {} DROP gone, ADD added int DEFAULT 42")
    change(db, 20_001)


def check(db):
    scans = ("enable_seqscan", "enable_indexscan", "enable_bitmapscan")
    for chosen in scans:
        db.set(**{scan: scan == chosen for scan in scans})
        for query in QUERIES:
            assert db.rows(query.format("t")) == db.rows(query.format("on_heap"))
    db.execute("RESET ALL")
    assert db.value("SELECT sum(a) FROM parent") == 5000 * 5001 // 2
    assert db.rows("SELECT * FROM colonnade.verify('t')") == []


def upgrade(old, new):
    """Both are stopped. pg_upgrade writes its files into the current folder, and puts its sockets there too."""
    clusters = ("-b", old.installation.bin, "-d", old.data, "-D", new.data)
    new.installation.run("pg_upgrade", *clusters, "-U", SUPERUSER, "--no-sync", cwd=new.folder)


@pytest.fixture
def empty_cluster():
    cluster = Cluster(**TEST_SETTINGS)
    try:
        cluster.create()
        yield cluster
        check_log(cluster)
    finally:
        cluster.destroy()


def test_tables_come_through_and_take_writes(new_cluster, empty_cluster):
    old, new = new_cluster(pg_config=OLD_PG_CONFIG), empty_cluster
    with old.connect() as db:
        assert db.info.server_version // 10_000 == 17
        fill(db)
        check(db)
        rows, options = db.rows(QUERIES[0].format("t")), db.rows(OPTIONS)
        assert 0 < db.value("SELECT unsealed_rows FROM colonnade.table_summary('t')") < len(rows) / 2
        assert db.value("SELECT pg_relation_size(reltoastrelid) FROM pg_class WHERE relname = 't'") > 0
    old.stop()

    new.installation.run("pg_checksums", "--disable", "--no-sync", "-D", new.data)  # As 17's initdb leaves them.
    upgrade(old, new)

    new.start()
    with new.connect() as db:
        assert db.info.server_version // 10_000 == 18
        assert db.rows(QUERIES[0].format("t")) == rows
        assert db.rows(OPTIONS) == options
        check(db)
        with raises("unique_violation"):
            db.execute("INSERT INTO t (id) VALUES (1)")
        change(db, 30_001)
        check(db)
        db.execute("VACUUM (FREEZE) t")
        check(db)
        assert db.value("SELECT colonnade.compact_keys('t')") == 2
        change(db, 40_001)
        check(db)


def test_compact_keys_come_through(new_cluster, empty_cluster):
    old, new = new_cluster(), empty_cluster
    with old.connect() as db:
        fill(db)
        db.execute("SELECT colonnade.compact_keys('t'); CREATE TABLE referring (id int REFERENCES t)")
    old.stop()
    upgrade(old, new)
    new.start()
    with new.connect() as db:
        assert set(methods(db).values()) == {"colonnade_index"}
        change(db, 30_001)
        check(db)
