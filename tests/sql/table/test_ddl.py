"""ALTER TABLE, rewrites, and the kinds of table."""

from support import BlockedTwin, needs_18
from support.scans import compare_every_way
from support.shapes import create_items, every_shape, items


def method_of(db, table):
    return db.value("SELECT amname FROM pg_class JOIN pg_am a ON a.oid = relam WHERE relname = %s", [table])


@every_shape
def test_altered_columns(twin, shape):
    create_items(twin, shape, rows=600)
    twin.execute("CREATE DOMAIN amount AS numeric")
    for n, change in enumerate(
        [
            "ADD a int DEFAULT -7, ADD b varchar(9) DEFAULT 'old', ADD c numeric(6, 2) DEFAULT 1.5, ADD d date",
            "ALTER a SET DEFAULT 8, ALTER b DROP DEFAULT",
            "ALTER a TYPE oid, ALTER b TYPE text, ALTER c TYPE numeric(9, 2)",
            "ALTER c TYPE amount, ADD e text DEFAULT repeat('large', 3000)",
            "DROP d, DROP e, ADD d float8 DEFAULT 'NaN'",
            "ALTER note SET STORAGE EXTERNAL, ALTER note SET COMPRESSION lz4, SET (fillfactor = 50)",
            "DROP b, ALTER a TYPE text USING a::text || b, ALTER v TYPE int8",
            "SET UNLOGGED",
            "SET LOGGED",
        ],
        start=1,
    ):
        twin.execute(f"ALTER TABLE t {change}")
        twin.execute("SELECT md5(t::text) FROM t")
        twin.execute(f"INSERT INTO t {items(1000 * n, 1000 * n + 329)}; UPDATE t SET v = 0 WHERE id % 50 = {n}")
        if n % 2 == 0:
            twin.execute("VACUUM t")
        twin.execute("SELECT a, count(*), sum(c), max(note) FROM t WHERE c = 1.5 GROUP BY a")
    compare_every_way(twin)


def test_access_method_and_tablespace(twin):
    create_items(twin, "sealed")
    twin.execute("UPDATE t SET v = 0 WHERE id % 3 = 0")
    db = twin.colonnade
    space = f"space_of_{db.info.dbname}"
    db.set(allow_in_place_tablespaces=True)
    db.execute(f"CREATE TABLESPACE {space} LOCATION ''")
    for n, (change, method) in enumerate(
        [
            (f"TABLESPACE {space}", "colonnade"),
            ("ACCESS METHOD heap", "heap"),
            ("ACCESS METHOD DEFAULT", "colonnade"),
            ("TABLESPACE pg_default", "colonnade"),
        ],
        start=2,
    ):
        db.execute(f"BEGIN; ALTER TABLE t SET {change}; DELETE FROM t; ROLLBACK")
        db.execute(f"ALTER TABLE t SET {change}")
        assert method_of(db, "t") == method
        twin.execute(f"INSERT INTO t {items(1000 * n, 1000 * n + 400)}")
        compare_every_way(twin)


@needs_18("OLD and NEW in RETURNING")
def test_partitions_and_inheritance(twin):
    twin.execute("""
        CREATE TABLE t (id int PRIMARY KEY, v int, note text) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (1000);
        CREATE TABLE rows PARTITION OF t FOR VALUES FROM (1000) TO (2000) USING heap;
        CREATE TABLE shuffled (note text, gone int, v int, id int NOT NULL); ALTER TABLE shuffled DROP gone;
        ALTER TABLE t ATTACH PARTITION shuffled FOR VALUES FROM (2000) TO (9000)""")
    assert method_of(twin.colonnade, "shuffled") == "colonnade"
    for session in (twin.heap, twin.colonnade):
        with session.cursor().copy("COPY t FROM STDIN") as stream:
            stream.write("".join(f"{i * 7 % 3000}\t{i % 10}\tcopied {i}\n" for i in range(3000)))
    twin.execute("UPDATE t SET id = id + 3000 WHERE v = 1 RETURNING tableoid::regclass, old.*, new.*")
    twin.execute("UPDATE t SET id = id - 3000 WHERE id > 3000 RETURNING *")
    twin.execute(f"INSERT INTO t {items(1, 3500)} ON CONFLICT (id) DO UPDATE SET v = t.v + 1 RETURNING *")
    twin.execute("VACUUM ANALYZE t")
    compare_every_way(twin)
    twin.execute("ALTER TABLE t DETACH PARTITION low CONCURRENTLY")
    assert twin.compare("ALTER TABLE t ATTACH PARTITION low FOR VALUES FROM (0) TO (900)").sqlstate == "23514"

    twin.execute("CREATE TABLE child (extra int DEFAULT 1) INHERITS (low); INSERT INTO child TABLE low")
    twin.execute("UPDATE low SET v = -v WHERE id % 2 = 0; DELETE FROM ONLY low WHERE id < 500; ANALYZE low")
    twin.execute("SELECT tableoid::regclass, low::text FROM low FOR UPDATE")


def test_temporary_tables(twin):
    twin.execute(f"CREATE TEMP TABLE t (id int PRIMARY KEY, v int, note text); INSERT INTO t {items(1, 3000)}")
    twin.execute("UPDATE t SET v = 0 WHERE id % 2 = 0; DELETE FROM t WHERE id > 1000")
    for upkeep in ("VACUUM ANALYZE t", "CLUSTER t USING t_pkey"):
        twin.execute(upkeep)
        compare_every_way(twin)
    twin.execute("CREATE TEMP TABLE emptied (LIKE t INCLUDING ALL) ON COMMIT DELETE ROWS")
    for rows in (1000, 5, 1000):
        twin.execute(f"INSERT INTO emptied {items(1, rows)}; TABLE emptied")
        assert twin.execute("TABLE emptied") == []
    twin.execute("CREATE TEMP TABLE dropped ON COMMIT DROP AS TABLE t; TABLE dropped")


def test_truncating_a_table_that_the_transaction_made(twin):
    twin.execute("BEGIN")
    create_items(twin)
    for rows in (1, 700):
        twin.execute(f"TRUNCATE t; INSERT INTO t {items(1, rows)}")
        compare_every_way(twin)


def test_materialized_views(twin):
    create_items(twin)
    twin.execute("CREATE MATERIALIZED VIEW m AS SELECT id, v, upper(note) FROM t WITH NO DATA")
    twin.execute("CREATE UNIQUE INDEX ON m (id)")
    assert method_of(twin.colonnade, "m") == "colonnade"
    assert twin.compare("TABLE m").sqlstate == "55000"
    for n, manner in enumerate(["", "CONCURRENTLY", "CONCURRENTLY", ""], start=2):
        twin.execute(f"UPDATE t SET v = {n} WHERE id % {n} = 0; INSERT INTO t {items(1000 * n, 1000 * n + 400)}")
        twin.execute(f"REFRESH MATERIALIZED VIEW {manner} m")
        twin.execute("VACUUM m")
        compare_every_way(twin, "m")


@every_shape
def test_rewrites_keep_what_old_snapshots_see(twin, shape):
    create_items(twin, shape)
    twin.execute(
        "UPDATE t SET note = (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 400) n) WHERE id < 4"
    )
    reader = twin.another()
    for rewrite, by_index in (("VACUUM FULL t", True), ("CLUSTER t USING t_pkey", True), ("CLUSTER t", False)):
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        twin.execute("UPDATE t SET v = v + 1 WHERE id % 2 = 0; UPDATE t SET id = -id WHERE id % 3 = 0")
        twin.execute("UPDATE t SET v = v + 1 WHERE id % 5 = 0; DELETE FROM t WHERE id % 100 = v")
        twin.set(enable_sort=not by_index, enable_indexscan=by_index)
        twin.execute(rewrite)
        compare_every_way(reader)
        assert reader.compare("DELETE FROM t WHERE id = 2").sqlstate == "40001"
        reader.execute("ROLLBACK")
        twin.execute("VACUUM t")
        compare_every_way(twin)
    twin.execute("CLUSTER t")
    twin.execute("SELECT id FROM t", ordered=True)


def test_cluster_after_changes_of_its_own_transaction(twin):
    create_items(twin)
    twin.execute(f"BEGIN; INSERT INTO t {items(2001, 7000)}; UPDATE t SET v = 0 WHERE id % 2 = 0")
    twin.execute("SAVEPOINT a; DELETE FROM t WHERE id % 3 = 0; CLUSTER t USING t_pkey")
    twin.execute("UPDATE t SET v = 1 WHERE id % 5 = 0")
    compare_every_way(twin)
    waiter = BlockedTwin(twin.another(), "UPDATE t SET v = v + 1 WHERE id < 100 RETURNING *")
    twin.execute("COMMIT")
    waiter.outcome()
    twin.execute("VACUUM t")
    compare_every_way(twin)
