"""Querying files, and making tables from them."""

import pyarrow as pa
import pytest

from support import blocked, raises
from support.files import format_of

ROWS = {"id": [1, 2, 3], "name": ["a", None, "c"], "score": [0.5, 1.5, 2.5]}


@pytest.mark.parametrize("kind", ["parquet", "stream", "file"])
def test_reading_columns_by_name(db, files, kind):
    source = f"colonnade.read_{format_of(kind)}('{files.write(ROWS, kind)}')"
    assert db.rows(f"SELECT * FROM {source} AS (name text, id int2)") == [("a", 1), (None, 2), ("c", 3)]
    assert db.rows(f"SELECT score FROM {source} AS (score text, id int) WHERE id > 2") == [("2.5",)]
    assert db.value(f"SELECT count(*) FROM {source} AS (id int)") == 3
    with raises("undefined_column", match='(?s)no column "other".*"id", "name", "score"'):
        db.execute(f"SELECT id FROM {source} AS (id int, other int)")


def test_a_scan_reads_only_the_rows_and_columns_that_it_needs(db, files):
    files.write({"id": [1, 2], "small": [1, 99999]}, name="part-1")
    files.save(b"not parquet", name="part-2")
    query = f"SELECT id FROM colonnade.read_parquet('{files.path('part-*')}') AS (id int, small int2) LIMIT "
    assert "ColonnadeFileScan" in str(db.rows(f"EXPLAIN VERBOSE {query} 2"))
    assert db.column(query + "2") == [1, 2]
    with raises("bad_copy_file_format"):
        db.execute(query + "3")


@pytest.mark.parametrize(
    "query",
    [
        "SELECT f FROM {source}",
        "SELECT * FROM ROWS FROM ({call} AS (id int, name text)) WITH ORDINALITY",
        "SELECT a.id, f.name FROM plain a LEFT JOIN {source} ON a.id = f.id + 1",
        "SELECT a.id, s.k FROM plain a LEFT JOIN (SELECT id, coalesce(name, '-') AS k FROM {source}) s USING (id)",
        "SELECT (SELECT name FROM {source} WHERE f.id = a.id) FROM plain a",
        "SELECT id FROM {source} WHERE id IN (SELECT id FROM plain) AND current_date IS NOT NULL",
        "SELECT id FROM {source} WHERE false",
        "SELECT a.id FROM plain a JOIN {source} USING (id) FOR UPDATE OF a",
    ],
)
def test_a_file_behaves_as_any_function_does(db, files, query):
    db.execute("CREATE TABLE plain AS VALUES (1, 'a'), (2, NULL), (3, 'c'); ALTER TABLE plain RENAME column1 TO id")
    db.execute("CREATE FUNCTION same() RETURNS SETOF record LANGUAGE sql AS 'TABLE plain'")
    db.set(debug_parallel_query="on")
    calls = f"colonnade.read_parquet('{files.write(ROWS)}')", "same()"
    got, expected = (db.rows(query.format(call=call, source=f"{call} AS f (id int, name text)")) for call in calls)
    assert sorted(got, key=repr) == sorted(expected, key=repr)


def test_an_update_that_waits_for_its_row_still_finds_it_in_the_files(db, connect, files, method):
    db.execute("CREATE TABLE account AS SELECT id, 0 AS balance FROM generate_series(1, 2) id")
    payments = " UNION ALL ".join(
        f"SELECT * FROM colonnade.read_parquet('{files.write({'id': [9, n], 'sum': [5, 100]})}') AS (id int, sum int)"
        for n in (2, 1)
    )
    update = f"UPDATE account a SET balance = balance + sum FROM ({payments}) p WHERE p.id = a.id"
    assert "ColonnadeFileScan" in str(db.rows(f"EXPLAIN {update}"))
    with db.transaction():
        db.execute("UPDATE account SET balance = 1")
        waiting = blocked(connect(), update)
    assert waiting.result().rowcount == 2
    assert db.column("SELECT balance FROM account") == [101, 101]


@pytest.mark.parametrize(("number", "node"), [("1", "ColonnadeFileScan"), ("nextval('s')", "Function Scan on read_")])
def test_a_repeated_scan_keeps_its_path_and_rows(db, files, number, node):
    for part in (1, 2):
        files.write({"id": range(part * 3000)}, name=f"part{part}")
    db.execute("CREATE SEQUENCE s; SET work_mem = '64kB'")
    source = f"colonnade.read_parquet('{files.path('part')}' || {number}) AS (id int)"
    wanted = [5, 1, 2500, 7, 4000, 2999, 0]
    query = f"SELECT (SELECT id FROM {source} WHERE id = n LIMIT 1) FROM unnest(ARRAY{wanted}) n"
    assert node in str(db.rows(f"EXPLAIN {query}"))
    assert db.column(query) == [n if n < 3000 else None for n in wanted]


def test_a_file_that_changes_under_a_scan_is_an_error(db, files):
    for name in ("part1", "part2"):
        files.write({"id": [1]}, name=name)
    with raises("object_not_in_prerequisite_state", match="part2.* changed"), db.transaction():
        db.execute(f"DECLARE c CURSOR FOR SELECT * FROM colonnade.read_parquet('{files.folder}') AS (id int); FETCH c")
        files.write({"id": [1, 2, 3]}, name="part2")
        db.execute("FETCH c")


def test_the_path_may_be_any_expression(db, files):
    db.execute("CREATE TABLE paths (path text)")
    for path in (files.write({"id": [1]}), files.write({"id": [2, 3]}), None):
        db.execute("INSERT INTO paths VALUES (%s)", [path])
    source = "colonnade.read_parquet(path) AS (id int)"
    assert db.column(f"SELECT (SELECT sum(id) FROM {source}) FROM paths") == [1, 5, None]
    assert db.column(f"SELECT id FROM paths, {source}") == [1, 2, 3]
    with raises("syntax_error", match="column definition list"):
        db.execute("SELECT colonnade.read_parquet(path) FROM paths")


def test_a_scan_needs_the_privilege_to_execute(db, connect, files, new_role):
    role = new_role()
    db.execute(f"GRANT pg_read_server_files TO {role}")
    db.execute("REVOKE ALL ON FUNCTION colonnade.read_parquet(text) FROM PUBLIC")
    with raises("insufficient_privilege", match="read_parquet"):
        connect(user=role).execute("SELECT * FROM colonnade.read_parquet(%s) AS (id int)", [files.write(ROWS)])


def test_scans_that_stop_early_or_fail_close_their_files(db, files):
    def open_files():
        return db.value("SELECT count(*) FROM pg_ls_dir('/proc/self/fd')")

    def read_in_part():
        db.execute(f"SELECT * FROM colonnade.read_parquet('{path}') AS (name text) LIMIT 1")
        with raises("invalid_text_representation"):
            db.execute(f"SELECT * FROM colonnade.read_parquet('{path}') AS (name int)")

    path = files.write(ROWS)
    open_files()
    read_in_part()
    before = open_files()
    for _ in range(20):
        read_in_part()
    assert open_files() < before + 20


@pytest.mark.parametrize("kind", ["parquet", "stream", "file"])
def test_create_table_from(db, files, kind):
    names = ["id", 'Odd "name"', "", "x" * 70]
    schema = pa.schema([pa.field(name, pa.int32(), nullable=name != "id") for name in names])
    path = files.write(pa.table([[1], [2], [3], [4]], schema=schema), kind)
    db.execute("CREATE SCHEMA other")
    assert db.value("""SELECT colonnade.create_table_from('other."New"', %s)""", [path]) == 1
    assert db.rows('SELECT * FROM other."New"') == [(1, 2, 3, 4)]
    assert db.rows("""SELECT attname, attnotnull FROM pg_attribute
                      WHERE attrelid = 'other."New"'::regclass AND attnum > 0 ORDER BY attnum""") == [
        ("id", True),
        ('Odd "name"', False),
        ("column3", False),
        ("x" * 63, False),
    ]
    assert db.value("SELECT amname FROM pg_class JOIN pg_am a ON a.oid = relam WHERE relname = 'New'") == "colonnade"


def test_names_that_a_table_cannot_have_are_numbered(db, files):
    names = ["xmin", "a", "a", "a_1", "x" * 70, "x" * 71, "ctid"]
    path = files.write(pa.table([[n] for n in range(7)], names), "file", name="f")
    expected = ["xmin_1", "a", "a_2", "a_1", "x" * 63, "x" * 61 + "_1", "ctid_1"]
    assert [name for name, _ in files.create("f")] == expected
    assert db.rows("TABLE t") == [tuple(range(7))]
    assert db.rows("SELECT * FROM colonnade.read_arrow(%s) AS (xmin int, a_2 int)", [path]) == [(0, 2)]


def test_create_table_from_leaves_no_table_after_an_error(db, files):
    with raises("character_not_in_repertoire"):
        db.execute("SELECT colonnade.create_table_from('t', %s)", [files.write({"v": ["\0"]})])
    assert db.value("SELECT to_regclass('t')") is None


def test_the_planner_knows_the_size_of_files_that_the_user_may_read(db, connect, files, new_role):
    def estimate(session, name):
        query = f"EXPLAIN (FORMAT json) SELECT * FROM colonnade.read_parquet('{files.path(name)}') AS (id int)"
        return session.value(query)[0]["Plan"]["Plan Rows"]

    for name in ("part-1", "part-2"):
        files.write({"id": range(1234)}, name=name)
    files.save(b"", name="empty")
    assert (estimate(db, "part-1"), estimate(db, "part-*")) == (1234, 2468)
    assert estimate(db, "none") == estimate(db, "empty") == estimate(connect(user=new_role()), "part-1") == 100_000


def test_open_files_leave_descriptors_for_the_server(db, files):
    query = f"SELECT * FROM colonnade.read_parquet('{files.write(ROWS)}') AS (id int)"
    with raises("insufficient_resources", match="max_files_per_process"), db.transaction():
        for number in range(int(db.value("SHOW max_files_per_process")) // 2):
            db.execute(f"DECLARE c{number} CURSOR FOR {query}; FETCH c{number}")
    assert len(db.rows(query)) == 3
