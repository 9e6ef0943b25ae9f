"""compact() and prewarm(), and what maintenance functions share: partitions, privileges, progress and cancelling."""

import pytest

from support import blocked, raises

CALLS = ["vacuum_sorted('t')", "cluster('t', 'a, b')", "recluster('t')", "compact('t')", "prewarm('t')", "verify('t')"]
DIGEST = "SELECT count(*), sum(hashtextextended(t::text, 0)::numeric) FROM t"


def test_compact_applies_the_present_options(db):
    db.execute("""CREATE TABLE t (a int, b text) USING colonnade WITH (stripe_row_limit = 1024, compression = none);
                  INSERT INTO t SELECT i, repeat(md5(i::text), 6) FROM generate_series(1, 20000) i""")
    db.execute("DELETE FROM t WHERE a % 1000 = 0; UPDATE t SET b = 'x' WHERE a = 5")
    digest, size = db.rows(DIGEST), db.value("SELECT pg_table_size('t')")
    db.execute("SELECT colonnade.reset_options('t')")
    assert db.value("SELECT colonnade.compact('t')") == 19980
    assert db.rows("SELECT row_groups, unsealed_rows, dead_rows FROM colonnade.tables") == [(1, 0, 0)]
    assert db.value("SELECT pg_table_size('t')") < size / 2
    assert db.rows(DIGEST) == digest


def test_compact_lets_writers_go_on(db, connect):
    db.execute("CREATE TABLE t USING colonnade AS SELECT i AS a, 0 AS b FROM generate_series(1, 5000) i")
    with (writer := connect()).transaction():
        writer.execute("UPDATE t SET b = 1 WHERE a <= 10")
        with db.transaction():
            assert db.value("SELECT colonnade.compact('t')") == 5000
            writer.execute("DELETE FROM t WHERE a > 4000; INSERT INTO t VALUES (0, 5)")
    assert db.rows("SELECT count(*), sum(b) FROM t") == [(4001, 15)]


def test_table_in_use_by_the_session_is_refused(db):
    db.execute("CREATE TABLE t USING colonnade AS SELECT i AS a FROM generate_series(1, 5000) i")
    with raises("object_in_use"):
        db.execute("SELECT colonnade.compact('t') FROM t")


def test_prewarm_reads_every_page_in_use(new_cluster):
    cluster = new_cluster()
    with cluster.connect() as db:
        db.execute("CREATE TABLE t USING colonnade AS SELECT md5(i::text) AS a FROM generate_series(1, 50000) i")
        db.execute("CREATE EXTENSION pg_buffercache")
    cluster.restart()
    with cluster.connect() as db:
        pages = db.value("SELECT pg_relation_size('t') / 8192")
        assert db.value("SELECT colonnade.prewarm('t')") == pages
        assert db.value("SELECT count(*) FROM pg_buffercache WHERE relfilenode = pg_relation_filenode('t')") == pages


def test_owner_may_maintain_a_partitioned_table_and_others_may_not(connect, new_role):
    owner, stranger = connect(user=new_role()), connect(user=new_role())
    owner.execute("""
        CREATE TABLE t (a int, b int) PARTITION BY HASH (a) USING colonnade WITH (order_by = 'b');
        CREATE TABLE t0 PARTITION OF t FOR VALUES WITH (MODULUS 3, REMAINDER 0);
        CREATE TABLE t1 (b int, a int) USING colonnade;
        ALTER TABLE t ATTACH PARTITION t1 FOR VALUES WITH (MODULUS 3, REMAINDER 1);
        CREATE TABLE t2 PARTITION OF t FOR VALUES WITH (MODULUS 3, REMAINDER 2) USING heap;
        INSERT INTO t SELECT i, hashint4(i) FROM generate_series(1, 9000) i;
        GRANT SELECT, INSERT, UPDATE, DELETE ON t TO PUBLIC""")
    digest = owner.rows(DIGEST)
    for call in CALLS:
        owner.execute(f"SELECT colonnade.{call}")
        with raises("insufficient_privilege"):
            stranger.execute(f"SELECT colonnade.{call}")
    assert owner.rows(DIGEST) == digest
    assert owner.column("SELECT sortedness FROM colonnade.tables") == [1, 1, 1]


@pytest.mark.parametrize("call", CALLS)
def test_heap_table_is_refused(db, call):
    db.execute("CREATE TABLE t (a int, b int)")
    with raises("wrong_object_type"):
        db.execute(f"SELECT colonnade.{call}")


@pytest.mark.parametrize("call", CALLS[:3])
def test_progress_shows_and_a_cancel_leaves_the_table_whole(db, connect, call):
    # The index's function waits for an advisory lock, which holds the operation in its last phase.
    db.execute("""
        CREATE TABLE t (a int, b int) USING colonnade WITH (order_by = 'b');
        INSERT INTO t SELECT i, -i FROM generate_series(1, 3000) i;
        CREATE FUNCTION gate(int) RETURNS int IMMUTABLE LANGUAGE plpgsql
          AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN $1; END';
        CREATE INDEX ON t (gate(a))""")
    digest = db.rows(DIGEST)
    db.execute("SELECT pg_advisory_lock(1)")
    running = blocked(connect(), f"SELECT colonnade.{call}")
    progress = db.rows("SELECT table_name::text, operation, phase, pg_cancel_backend(pid) FROM colonnade.progress")
    assert progress == [("t", call.partition("(")[0], "indexing", True)]
    with raises("query_canceled"):
        running.result()
    assert db.rows("TABLE colonnade.progress") == []
    assert db.rows(DIGEST) == digest


def test_vacuum_leaves_an_emptied_table_no_pages(db):
    db.execute("CREATE TABLE t (a int PRIMARY KEY) USING colonnade")
    for rows in (5000, 3, 5000):
        db.execute(f"INSERT INTO t SELECT generate_series({rows}, 1, -1)")
        assert db.column("SELECT a FROM t WHERE a < 3 ORDER BY a") == [1, 2]
        db.execute("DELETE FROM t")
        db.execute("VACUUM (INDEX_CLEANUP off) t")
        assert db.value("SELECT pg_relation_size('t')") > 0
        db.execute("VACUUM t")
        assert db.value("SELECT pg_relation_size('t')") == 0
