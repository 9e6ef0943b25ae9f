"""The option order_by, and the functions that sort a table."""

import pytest

from support import blocked, raises

FILL = """INSERT INTO t SELECT i, nullif(abs(hashint4(i)) %% 50, 7), abs(hashint4(-i)) %% 10000, 'note ' || i %% 13
          FROM generate_series(%s::int, %s::int) i"""
DIGEST = "SELECT count(*), sum(hashtextextended(t::text, 0)::numeric) FROM t"


def create(db, order, rows=20000):
    db.execute(f"""CREATE TABLE t (id int PRIMARY KEY, device int, ts int, note text) USING colonnade
                   WITH (stripe_row_limit = 2048, order_by = '{order}')""")
    db.execute(FILL, [1, rows])


def sortedness(db):
    return db.value("SELECT sortedness FROM colonnade.tables WHERE table_name = 't'::regclass")


def is_stored_in_order(db, columns, order):
    return db.rows(f"SELECT {columns} FROM t ORDER BY ctid") == db.rows(f"SELECT {columns} FROM t ORDER BY {order}")


def check_indexes(db):
    db.execute("CREATE EXTENSION IF NOT EXISTS amcheck")
    db.execute("SELECT bt_index_check(indexrelid, true) FROM pg_index WHERE indrelid = 't'::regclass")
    assert db.rows("SELECT * FROM colonnade.verify('t')") == []


@pytest.mark.parametrize(
    "order", ["device, ts DESC", "device DESC NULLS LAST, ts", "note desc, DEVICE nulls first, ts"]
)
def test_vacuum_sorted_follows_the_option(db, order):
    create(db, order)
    before = db.rows(DIGEST)
    assert sortedness(db) < 0.1
    db.set(maintenance_work_mem="64kB")
    db.execute("SELECT colonnade.vacuum_sorted('t')")
    assert is_stored_in_order(db, "device, ts", order)
    assert (db.rows(DIGEST), sortedness(db)) == (before, 1)
    check_indexes(db)


def test_given_columns_win_and_vacuum_full_sorts(db):
    create(db, "device")
    db.execute("SELECT colonnade.vacuum_sorted('t', 'ts DESC')")
    assert is_stored_in_order(db, "ts", "ts DESC")
    db.execute("VACUUM FULL t")
    assert is_stored_in_order(db, "device", "device")


def test_old_snapshot_outlives_a_sorted_rewrite(db, connect):
    create(db, "ts")
    before = db.rows(DIGEST)
    with (old := connect()).transaction():
        old.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        db.execute("UPDATE t SET note = 'new' WHERE id % 3 = 0; DELETE FROM t WHERE id % 7 = 0")
        after = db.rows(DIGEST)
        db.execute("SELECT colonnade.vacuum_sorted('t')")
        assert (old.rows(DIGEST), db.rows(DIGEST)) == (before, after)


def test_z_order_narrows_every_column(db):
    create(db, "id", rows=65536)
    before = db.rows(DIGEST)
    db.execute("SELECT colonnade.cluster('t', 'device, ts')")
    spans = db.rows("""SELECT avg((bounds #>> '{device,max}')::int - (bounds #>> '{device,min}')::int) / 50,
                              avg((bounds #>> '{ts,max}')::int - (bounds #>> '{ts,min}')::int) / 10000
                       FROM colonnade.row_groups""")
    assert max(spans[0]) < 0.45
    assert db.rows(DIGEST) == before


@pytest.mark.parametrize(
    ("order", "condition"),
    [
        ("", "invalid_parameter_value"),
        ("a,", "invalid_parameter_value"),
        ("a + 1", "invalid_parameter_value"),
        ("a NULLS", "invalid_parameter_value"),
        ('"a', "invalid_parameter_value"),
        ("missing", "undefined_column"),
        ("ctid", "undefined_column"),
        ("p", "undefined_function"),
    ],
)
def test_bad_order_is_refused(db, order, condition):
    db.execute("CREATE TABLE t (a int, p point) USING colonnade")
    for call in ("set_options('t', order_by => %s)", "vacuum_sorted('t', %s)", "cluster('t', %s)"):
        with raises(condition):
            db.execute(f"SELECT colonnade.{call}", [order])


def test_order_follows_renames_and_drops(db):
    def order():
        return db.column("SELECT value FROM colonnade.options('t') WHERE name = 'order_by'")

    create(db, "device, ts DESC NULLS LAST, id", rows=10)
    db.execute('ALTER TABLE t RENAME ts TO "Time, ""UTC"""')
    assert order() == ['device, "Time, ""UTC""" DESC NULLS LAST, id']
    db.execute("SELECT colonnade.vacuum_sorted('t')")
    db.execute('ALTER TABLE t DROP "Time, ""UTC"""')
    assert order() == ["device"]
    db.execute("ALTER TABLE t DROP device")
    assert order() == []
    with raises("object_not_in_prerequisite_state", match="order_by"):
        db.execute("SELECT colonnade.recluster('t')")


def test_recluster_moves_only_what_was_disturbed(db):
    create(db, "ts")
    db.execute("CREATE INDEX ON t (lower(note)) WHERE device > 5; SELECT colonnade.vacuum_sorted('t')")
    assert db.value("SELECT colonnade.recluster('t')") == 0

    db.execute(
        "INSERT INTO t SELECT -i, 1, (ARRAY[500, 9400])[i % 2 + 1] + i % 7, 'late' FROM generate_series(1, 300) i"
    )
    before = db.rows(DIGEST)
    assert 0.7 < sortedness(db) < 0.9
    assert 300 < db.value("SELECT colonnade.recluster('t')") <= 300 + 2 * 2048
    assert (db.rows(DIGEST), sortedness(db)) == (before, 1)
    assert db.value("SELECT colonnade.recluster('t')") == 0
    check_indexes(db)
    db.execute("VACUUM t")
    assert db.rows(DIGEST) == before
    check_indexes(db)


def test_recluster_keeps_large_values_and_can_be_rolled_back(db):
    create(db, "ts", rows=3000)
    db.execute("UPDATE t SET note = (SELECT string_agg(md5(i::text), '') FROM generate_series(1, 900) i) WHERE id < 4")
    before = db.rows(DIGEST)
    for keep in (False, True):
        with db.transaction(force_rollback=not keep):
            assert db.value("SELECT colonnade.recluster('t')") == 3000
        db.execute("VACUUM t")
        assert db.rows(DIGEST) == before


def test_writers_of_moved_rows_lose_nothing(db, connect):
    create(db, "ts", rows=3000)
    with (holder := connect()).transaction():
        holder.execute("UPDATE t SET note = 'held' WHERE id = 1")
        with db.transaction():
            assert db.value("SELECT colonnade.recluster('t')") == 2999
            assert connect().value("SELECT count(*) FROM t") == 3000
            connect().execute("INSERT INTO t VALUES (0, 0, 0, 'meanwhile')")
            update = blocked(connect(), "UPDATE t SET note = 'updated' WHERE id = 2")
            delete = blocked(connect(), "DELETE FROM t WHERE id = 3")
            duplicate = blocked(connect(), "INSERT INTO t VALUES (4)")
    assert (update.result().rowcount, delete.result().rowcount) == (1, 1)
    with raises("unique_violation"):
        duplicate.result()
    assert db.rows("SELECT id, note FROM t WHERE id < 4 ORDER BY id") == [(0, "meanwhile"), (1, "held"), (2, "updated")]
    check_indexes(db)
