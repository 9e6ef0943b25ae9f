"""Whatever a database accepts, its dump restores."""

import pytest

from support import needs_18, raises


@pytest.fixture
def restore(db, server, tmp_path):
    def run(target, *options):
        server.client("pg_dump", "-Fc", "-f", tmp_path / "dump", db.info.dbname)
        server.client("pg_restore", "--exit-on-error", "-d", target.info.dbname, *options, tmp_path / "dump")
        return target

    return run


@pytest.fixture
def target(new_database):
    """A database that has the extension."""
    return new_database()()


@pytest.mark.parametrize("options", [[], ["--single-transaction"], ["-j", 2], ["--clean", "--if-exists"]])
def test_into_a_database_that_has_the_extension(db, restore, target, options):
    db.execute("CREATE TABLE t USING colonnade AS SELECT 1 AS a; CREATE VIEW v AS SELECT rows FROM colonnade.tables")
    assert restore(target, *options).rows("TABLE v") == [(1,)]
    with raises("duplicate_schema"):
        target.execute("CREATE SCHEMA colonnade")


def test_into_an_empty_database_whoever_owns_the_schema(db, restore, target, new_role):
    db.execute(f"CREATE TABLE t USING colonnade AS SELECT 1 AS a; ALTER SCHEMA colonnade OWNER TO {new_role()}")
    target.execute("DROP SCHEMA colonnade CASCADE")
    assert restore(target).column("SELECT rows FROM colonnade.tables") == [1]


@pytest.mark.parametrize(
    "change", ["ALTER TABLE t ALTER b TYPE json USING '1'", "ALTER TYPE pair ADD ATTRIBUTE j json"]
)
def test_order_ends_before_a_column_that_can_no_longer_be_sorted(db, restore, target, change):
    db.execute(f"""
        CREATE TYPE pair AS (x int);
        CREATE TABLE t (a int, b pair) USING colonnade WITH (order_by = 'a, b');
        INSERT INTO t SELECT i, NULL FROM generate_series(3, 1, -1) i;
        {change}""")
    for session in (restore(target), db):
        session.execute("ALTER TABLE t SET (compression = lz4)")
        session.execute("VACUUM FULL t")
        assert session.column("SELECT a FROM t") == [1, 2, 3]
        assert session.value("SELECT sortedness FROM colonnade.tables") == 1
        with raises("undefined_function"):
            session.execute("ALTER TABLE t SET (order_by = 'a, b')")


def test_as_heap_tables(db, restore, target):
    db.execute("CREATE TABLE t USING colonnade WITH (compression = lz4, fillfactor = 50) AS SELECT 1 AS a")
    restore(target, "--no-table-access-method")
    assert target.rows("SELECT a, reloptions FROM t, pg_class WHERE relname = 't'") == [(1, ["fillfactor=50"])]


@needs_18("compact indexes")
def test_compact_keys_become_btrees_on_heap(db, restore, target):
    db.execute("""CREATE TABLE t (a int PRIMARY KEY WITH (compact), b int) PARTITION BY LIST (a) USING colonnade;
                  CREATE TABLE rest PARTITION OF t DEFAULT; CREATE INDEX ON t USING colonnade_index (b);
                  CREATE TABLE bare PARTITION OF t FOR VALUES IN (7) PARTITION BY LIST (a)""")
    restore(target, "--no-table-access-method")
    assert target.value("SELECT count(*) FROM pg_indexes WHERE schemaname = 'public' AND indexdef ~ 'USING btree'") == 6
    with raises("unique_violation"):
        target.execute("INSERT INTO t VALUES (1), (1)")


def test_after_the_extension_was_dropped(db, restore, target):
    db.execute("CREATE TABLE p (a int) PARTITION BY LIST (a) WITH (order_by = 'a'); DROP EXTENSION colonnade")
    target.execute("DROP SCHEMA colonnade CASCADE")
    assert restore(target).value("SELECT reloptions FROM pg_class WHERE relname = 'p'") is None
