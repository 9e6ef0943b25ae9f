"""The views colonnade.tables, columns and row_groups, and colonnade.estimate()."""

import pytest

from support import raises

ROWS = """SELECT i AS id, (i % 100 / 4.0)::numeric(6, 2) AS price, 'city ' || abs(hashint4(i)) % 300 AS city,
                 md5(i::text) AS digest, date '2026-01-01' + i / 1000 AS day FROM generate_series(1, {}) i"""


def test_tables_counts_rows_by_state(db):
    db.execute(f"CREATE TABLE t USING colonnade AS {ROWS.format(30000)}; CREATE TABLE on_heap AS TABLE t")
    db.execute("CREATE INDEX ON t (id); DELETE FROM t WHERE id <= 100; UPDATE t SET price = 0 WHERE id > 29990")
    assert db.rows("SELECT table_name::text, rows, unsealed_rows, dead_rows, row_groups FROM colonnade.tables") == [
        ("t", 29900, 10, 110, 1)
    ]
    sizes = "table_bytes = pg_table_size('t'), index_bytes = pg_indexes_size('t'), sortedness"
    assert db.rows(f"SELECT {sizes} FROM colonnade.tables") == [(True, True, None)]
    heap_pages = db.value("SELECT (max(ctid)::text::point)[0] + 1 FROM on_heap")
    assert db.value("SELECT heap_bytes / 8192 FROM colonnade.tables") == pytest.approx(heap_pages, rel=0.05)


def test_columns_and_row_groups_describe_what_is_stored(db):
    db.execute(f"CREATE TABLE t USING colonnade WITH (stripe_row_limit = 10000) AS {ROWS.format(30000)}")
    with db.transaction(force_rollback=True):
        db.execute(f"INSERT INTO t {ROWS.format(2000)}")
    columns = {
        name: rest for name, *rest in db.rows("SELECT column_name, bits_per_value, encodings FROM colonnade.columns")
    }
    assert set(columns) == {"id", "price", "city", "digest", "day"}
    assert columns["id"][0] < 1 < 8 < columns["city"][0] < 16 < 128 < columns["digest"][0]
    assert all(encodings for _, encodings in columns.values())

    groups = db.rows("SELECT rows, bounds FROM colonnade.row_groups ORDER BY first_row")
    assert [rows for rows, _ in groups] == [10000] * 3
    assert groups[1][1] == {
        "id": {"min": "10001", "max": "20000"},
        "price": {"min": "0.00", "max": "24.75"},
        "day": {"min": "2026-01-11", "max": "2026-01-21"},
    }


def test_views_show_a_role_only_what_it_may_read(db, connect, new_role):
    def seen():
        return (
            reader.column("SELECT rows FROM colonnade.tables"),
            reader.column("SELECT column_name FROM colonnade.columns ORDER BY 1"),
            reader.column("SELECT jsonb_object_keys(bounds) FROM colonnade.row_groups"),
        )

    reader = connect(user=(role := new_role()))
    db.execute(f"CREATE TABLE t USING colonnade AS {ROWS.format(2000)}")
    assert seen() == ([], [], [])
    assert reader.rows("SELECT * FROM colonnade.segments('t')") == []
    db.execute(f"GRANT SELECT (id, city) ON t TO {role}")
    assert seen() == ([2000], ["city", "id"], ["id"])
    db.execute("ALTER TABLE t ENABLE ROW LEVEL SECURITY")
    assert seen() == ([], [], [])


def test_estimate_is_near_the_real_size(db):
    db.set(**{"colonnade.load_memory": "1MB"})  # Small groups, so that only a part of the table is read.
    db.execute(f"CREATE TABLE source AS {ROWS.format(150000)}; CREATE TABLE t USING colonnade AS TABLE source")
    sizes = db.rows("""SELECT e.bytes, c.bytes, e.heap_bytes FROM colonnade.estimate('source') e
                       JOIN colonnade.columns c USING (column_name)""")
    assert len(sizes) == 5
    for estimated, real, on_heap in sizes:
        assert estimated == pytest.approx(real, rel=0.25, abs=2000)
        assert estimated < on_heap


def test_estimate_takes_only_heap_tables_of_the_caller(db, connect, new_role):
    db.execute("CREATE TABLE empty (a int); CREATE TABLE t (a int) USING colonnade")
    assert db.rows("SELECT column_name, bytes FROM colonnade.estimate('empty')") == [("a", 0)]
    with raises("wrong_object_type"):
        db.execute("SELECT * FROM colonnade.estimate('t')")
    with raises("insufficient_privilege"):
        connect(user=new_role()).execute("SELECT * FROM colonnade.estimate('empty')")


def test_a_standby_passes_over_unlogged_tables(new_cluster):
    primary = new_cluster()
    with primary.connect() as db:
        db.execute(f"""CREATE TABLE t USING colonnade AS {ROWS.format(2000)};
                       CREATE UNLOGGED TABLE u USING colonnade AS TABLE t; CREATE UNLOGGED TABLE on_heap AS TABLE t""")
    with new_cluster(standby_of=primary).connect() as standby:
        for view in ("tables", "columns", "row_groups"):
            assert standby.column(f"SELECT DISTINCT table_name::text FROM colonnade.{view}") == ["t"]
        assert standby.rows("SELECT * FROM colonnade.verify('u')") == []
        assert standby.rows("SELECT * FROM colonnade.estimate('on_heap')") == []
        assert standby.value("SELECT colonnade.prewarm('u')") == 0
        with raises("read_only_sql_transaction"):
            standby.execute("SELECT colonnade.compact('t')")


def test_views_pass_over_a_table_that_has_become_heap(db, connect):
    db.execute(f"CREATE TABLE t USING colonnade AS {ROWS.format(2000)}")
    with db.transaction():
        db.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        connect().execute("ALTER TABLE t SET ACCESS METHOD heap")
        assert db.rows("TABLE colonnade.tables") == db.rows("TABLE colonnade.columns") == []
