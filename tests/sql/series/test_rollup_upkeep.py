"""A rollup follows its table through loads, VACUUM, DDL, dumps, crashes and replication."""

import psycopg
import pytest

from support import raises
from support.faults import Paused, inject
from support.rollups import COLUMNS, ROLLUP, SCAN, check_against_own_rows, coverage, create_readings, readings

ROWS = 30_000


def load(db):
    create_readings(db)
    db.execute(f"INSERT INTO readings {readings(1, ROWS)}; ANALYZE readings")


def check_is_whole(db):
    __tracebackhide__ = True
    from_rollup, scanned = coverage(db)
    assert from_rollup + scanned == db.value("SELECT count(note) FROM readings")
    assert scanned < 256  # So few get no partial.
    check_against_own_rows(db)


@pytest.mark.parametrize(
    "statements",
    [
        ["REINDEX INDEX hourly"],
        ["REINDEX INDEX CONCURRENTLY hourly"],
        ["DROP INDEX hourly", f"CREATE INDEX CONCURRENTLY ON readings {ROLLUP}"],
        ["VACUUM FULL readings"],
        ["SELECT colonnade.vacuum_sorted('readings', 'device, ts')"],
        ["SELECT colonnade.set_options('readings', order_by => 'device')", "SELECT colonnade.recluster('readings')"],
        ["ALTER TABLE readings ALTER bytes TYPE int"],
        ["ALTER TABLE readings ALTER cpu TYPE numeric(9, 2)"],
        ["ALTER TABLE readings ADD more int DEFAULT 3", "ALTER TABLE readings SET UNLOGGED"],
        [f"ALTER TABLE readings SET ACCESS METHOD {method}" for method in ("heap", "colonnade")],
        ["DELETE FROM readings", "REINDEX INDEX hourly", f"INSERT INTO readings {readings(1, 9000)}", "ANALYZE"],
        ["TRUNCATE readings", f"INSERT INTO readings {readings(7, 20_000)}"],
        ["UPDATE readings SET bytes = -bytes", "VACUUM readings"],
        ["UPDATE readings SET cpu = 1 WHERE bytes % 50 = 0", "VACUUM readings"],
        ["DELETE FROM readings WHERE bytes % 9 = 0", "SELECT colonnade.compact('readings')", "VACUUM readings"],
        [*(f"INSERT INTO readings {readings(n, n + 99)}" for n in range(0, 3000, 100)), "VACUUM readings"],
    ],
    ids=lambda statements: statements[0][:40],
)
def test_covers_all_rows_afterwards(db, statements):
    load(db)
    for statement in statements:
        db.execute(statement)
    check_is_whole(db)
    assert db.rows("SELECT * FROM colonnade.verify('readings')") == []


def test_its_pages_are_reused(db):
    load(db)
    sizes = []
    for _ in range(6):
        db.execute(f"BEGIN; INSERT INTO readings {readings(1, ROWS)}; ROLLBACK; UPDATE readings SET load = load + 1")
        db.execute("VACUUM readings")
        sizes.append(db.value("SELECT pg_relation_size('hourly')"))
    assert sizes[-1] == sizes[2]
    check_is_whole(db)


def test_writers_do_not_wait_for_each_other_nor_vacuum_for_them(db, connect):
    load(db)
    with Paused(connect, "partial written", f"INSERT INTO readings {readings(1, 5000)}"):
        db.execute(f"INSERT INTO readings {readings(1, 5000)}; DELETE FROM readings WHERE bytes % 7 = 0")
        db.execute("VACUUM readings")
        check_against_own_rows(db)
    db.execute("VACUUM readings")
    check_is_whole(db)


def test_a_cursor_outlasts_the_partials_that_it_began_with(db, connect):
    load(db)
    sql = "SELECT device, sum(bytes) FROM readings GROUP BY 1 ORDER BY 1"
    expected = db.rows(sql)
    db.execute(f"BEGIN; DECLARE c CURSOR FOR {sql}")
    for statement in ("UPDATE readings SET bytes = 0", "VACUUM readings"):
        connect().execute(statement)
    assert db.rows("FETCH ALL FROM c") == expected


def test_crash_and_standby(new_cluster):
    primary = new_cluster(restart_after_crash="off", wal_consistency_checking="generic")
    standby = new_cluster(standby_of=primary, wal_retrieve_retry_interval="10ms")
    with primary.connect() as db:
        load(db)
        db.execute("UPDATE readings SET bytes = 1 WHERE bytes % 20 = 0")
    for statement in (f"INSERT INTO readings {readings(1, ROWS)}", "VACUUM readings"):
        inject(db := primary.connect(), "partial written", "crash", skip=1)
        with pytest.raises(psycopg.OperationalError, match="closed the connection"):
            db.execute(statement)
        primary.restart("immediate")
        standby.catch_up()
        for server in (primary, standby):
            with server.connect() as db:
                check_against_own_rows(db)
    with primary.connect() as db, standby.connect() as copy:
        db.execute("VACUUM ANALYZE readings")
        standby.catch_up()
        check_is_whole(copy)


def test_dump_of_an_ordinary_owner(server, connect, new_database, new_role):
    load(db := connect(user=new_role()))
    copy = new_database()()
    server.client("psql", "-v", "ON_ERROR_STOP=1", copy.info.dbname, stdin=server.client("pg_dump", db.info.dbname))
    check_is_whole(copy)


def test_the_planner_leaves_one_that_is_as_large_as_the_table(db):
    load(db)
    db.execute("DROP INDEX hourly; CREATE INDEX ON readings USING colonnade_rollup (bytes) INCLUDE (cpu)")
    assert SCAN not in db.plan("SELECT bytes, sum(cpu) FROM readings GROUP BY 1")


def test_a_numeric_key_until_it_loses_its_scale(db):
    load(db)
    db.execute("UPDATE readings SET cpu = device; CREATE INDEX ON readings USING colonnade_rollup (cpu); ANALYZE")
    sql = "SELECT cpu::text, count(*) FROM readings GROUP BY cpu ORDER BY 1"
    assert coverage(db, sql)[0] > 0
    expected = db.rows(sql)
    for statement in ("ALTER TABLE readings ALTER cpu TYPE numeric", "VACUUM readings", "REINDEX TABLE readings"):
        db.execute(statement)
        assert db.rows(sql) == expected


def test_an_update_of_its_columns_needs_no_index_entry(db):
    load(db)
    db.execute("CREATE INDEX ON readings (note); BEGIN; UPDATE readings SET cpu = 1, device = 2 WHERE bytes < 99")
    assert db.value("SELECT n_tup_hot_upd = n_tup_upd AND n_tup_upd > 0 FROM pg_stat_xact_user_tables")


def test_keys_run_only_as_the_owner(db, connect, new_role):
    owner = connect(user=(role := new_role()))
    db.execute("""CREATE FUNCTION lookup(n int) RETURNS int SECURITY DEFINER LANGUAGE plpgsql AS
                  'BEGIN RETURN (SELECT n FROM pg_am LIMIT 1); END'""")
    owner.execute("""
        CREATE FUNCTION who(k int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
          'BEGIN RAISE NOTICE ''%'', current_user; RETURN k; END';
        CREATE TABLE t (k int, v int) USING colonnade WITH (stripe_row_limit = 2000);
        CREATE INDEX ON t USING colonnade_rollup (k, public.who(k)) INCLUDE (v)""")
    users = set()
    for session in (db, owner):
        session.add_notice_handler(lambda notice: users.add(notice.message_primary))
    owner.execute("INSERT INTO t SELECT n % 3, lookup(n) FROM generate_series(1, 9000) n; ANALYZE t")
    owner.execute("DELETE FROM t WHERE v % 1999 < 9")
    assert coverage(db, "SELECT k, min(v), max(v) FROM t GROUP BY 1")[0] > 0
    assert users == {role}


def test_a_key_that_fails_is_an_error_as_in_any_index(db):
    load(db)
    with raises("division_by_zero"):
        db.execute("CREATE INDEX ON readings USING colonnade_rollup ((1 / device))")
    db.execute("CREATE INDEX ON readings USING colonnade_rollup ((100 / (device - 7)))")
    for count in (1, 3000):
        with raises("division_by_zero"):
            db.execute(f"INSERT INTO readings (device) SELECT 7 FROM generate_series(1, {count})")


@pytest.mark.parametrize(
    ("condition", "sql"),
    [
        ("feature_not_supported", "CREATE INDEX ON plain USING colonnade_rollup (device)"),
        ("feature_not_supported", "CREATE INDEX ON readings USING colonnade_rollup (load)"),
        ("feature_not_supported", "CREATE INDEX ON readings USING colonnade_rollup (device) WHERE cpu > 0"),
        ("feature_not_supported", "CREATE UNIQUE INDEX ON readings USING colonnade_rollup (device)"),
        ("feature_not_supported", "CREATE INDEX ON parted USING colonnade_rollup (load)"),
        ("invalid_parameter_value", "CREATE INDEX ON readings USING colonnade_rollup (device) WITH (fillfactor = 50)"),
    ],
)
def test_refusals(db, condition, sql):
    create_readings(db)
    db.execute(f"CREATE TABLE plain ({COLUMNS}); CREATE TABLE parted (LIKE plain) PARTITION BY LIST (device)")
    with raises(condition):
        db.execute(sql)
