"""An import of Parquet or Arrow is a COPY."""

import os
from decimal import Decimal

import pyarrow as pa
import pytest

from support import blocked, needs_18, raises, wait_until
from support.files import copy_in, encode, format_of

ROWS = {"id": [1, 2, 3], "name": ["a", None, "c"]}
LOADED = [(1, "a"), (2, None), (3, "c")]
CREATE = "CREATE TABLE t (id int, name text)"


@pytest.mark.parametrize("kind", ["parquet", "stream", "file"])
def test_each_way_in(db, files, method, kind):
    db.execute(CREATE)
    assert files.load("t", ROWS, kind) == 3
    assert copy_in(db, f"COPY t FROM STDIN (FORMAT {format_of(kind)})", encode(ROWS, kind), piece=5) == 3
    assert db.value(f"SELECT colonnade.import_{format_of(kind)}('t', %s)", [files.write(ROWS, kind)]) == 3
    assert files.load("t", pa.table(ROWS).slice(0, 0), kind) == 0
    assert db.rows("SELECT * FROM t") == LOADED * 3


def test_psql_copies_both_ways(db, server, files):
    db.execute(f"{CREATE} USING colonnade")
    script = rf"""\copy t FROM '{files.write(ROWS)}' (FORMAT parquet)
                  \copy t TO '{files.path("out")}' (FORMAT arrow)
                  \copy t FROM '{files.path("out")}' (FORMAT arrow)"""
    server.client("psql", "-v", "ON_ERROR_STOP=1", db.info.dbname, stdin=script)
    assert db.rows("SELECT * FROM t") == LOADED * 2


@pytest.mark.parametrize(
    ("kind", "compression"),
    [("parquet", name) for name in ("none", "snappy", "gzip", "brotli", "lz4", "zstd")]
    + [("file", "lz4"), ("stream", "zstd")],
)
def test_compressions(db, files, kind, compression):
    db.execute(CREATE)
    files.load("t", ROWS, kind, compression=compression)
    assert db.rows("SELECT * FROM t") == LOADED


@pytest.mark.parametrize(
    "options",
    [
        {"dictionary_pagesize_limit": 100, "data_page_size": 100},
        {"use_dictionary": False, "column_encoding": {"v": "DELTA_BYTE_ARRAY"}, "data_page_version": "2.0"},
        {"row_group_size": 999},
    ],
)
def test_string_encodings(db, files, method, options):
    values = [None if i % 11 == 0 else f"value {i // 3}" for i in range(5000)]
    db.execute("CREATE TABLE t (v text)")
    files.load("t", {"v": values}, **options)
    assert db.column("SELECT v FROM t") == values


def test_a_dictionary_may_change_hold_nulls_and_have_bad_unused_entries(db, files, method):
    entries = [[b"a", None], [b"\xff", b"b"]]
    chunks = [pa.DictionaryArray.from_arrays([1, None, 1], pa.array(e).view(pa.string())) for e in entries]
    db.execute("CREATE TABLE t (v text)")
    files.load("t", {"v": pa.chunked_array(chunks)}, "stream")
    assert db.column("SELECT v FROM t") == [None, None, None, "b", None, "b"]


def test_columns_match_by_name_in_any_case(db, files, method):
    db.execute('CREATE TABLE t (gone int, "Name" text, name text, id int, "Été" int); ALTER TABLE t DROP gone')
    files.load("t", {"ID": [1], "name": ["lower"], "NAME": ["upper"], "éTÉ": [2]})
    assert db.rows("SELECT * FROM t") == [("upper", "lower", 1, 2)]


@pytest.mark.parametrize(
    ("definition", "names"), [('"Ab" int, "aB" int', ["ab"]), ("ab int", ["Ab", "aB"]), ("a int", ["a", "a"])]
)
def test_ambiguous_names_are_refused(db, files, definition, names):
    db.execute(f"CREATE TABLE t ({definition})")
    with raises("ambiguous_column"):
        files.load("t", pa.table([[1]] * len(names), names), "stream")


def test_missing_columns_get_defaults(db, files, method):
    db.execute("""CREATE TABLE t (n bigint GENERATED ALWAYS AS IDENTITY, id int DEFAULT 1 / 0, name text,
                                  note text DEFAULT 'none', other int)""")
    files.load("t", ROWS)
    assert db.rows("SELECT * FROM t") == [(row[0], *row, "none", None) for row in LOADED]


def test_a_sequence_skips_nothing_where_rows_turn_out_too_wide_for_columns(db, files, method):
    db.execute("CREATE TABLE t (n serial, name text)")
    files.load("t", {"name": ["a", "w" * 100_000, "c"]})
    assert db.column("SELECT n FROM t") == [1, 2, 3]


def test_columns_that_share_a_sequence_take_turns(db, files, method):
    db.execute("CREATE TABLE t (a serial, b int DEFAULT nextval('t_a_seq'), id int, name text)")
    files.load("t", ROWS)
    assert db.rows("SELECT a, b FROM t") == [(1, 2), (3, 4), (5, 6)]


def test_a_volatile_default_sees_earlier_rows(db, files, method):
    db.execute(f"""{CREATE}; CREATE FUNCTION so_far() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM t';
                   ALTER TABLE t ADD before bigint DEFAULT so_far()""")
    files.load("t", ROWS)
    assert db.column("SELECT before FROM t") == [0, 1, 2]


def test_a_column_list_leaves_columns_out(db, files, method):
    db.execute("CREATE TABLE t (id int, name text DEFAULT 'unnamed', other int)")
    wider = ROWS | {"extra": [7, 8, 9]}
    with raises("undefined_column", match='"extra"'):
        files.load("t", wider)
    with raises("undefined_column", match='no column "other"'):
        files.load("t (id, other)", wider)
    files.load("t (id)", wider)
    db.execute("SELECT colonnade.import_arrow('t', %s, columns => '{id}')", [files.write(wider, "file")])
    assert db.rows("SELECT id, name FROM t") == [(1, "unnamed"), (2, "unnamed"), (3, "unnamed")] * 2


def test_columns_match_by_position_on_request(db, files):
    db.execute("CREATE TABLE t (name int, id text, last int DEFAULT 9)")
    path = files.write(ROWS)
    db.execute("SELECT colonnade.import_parquet('t', %s, match_by => 'position')", [path])
    assert db.rows("SELECT * FROM t") == [(*row, 9) for row in LOADED]
    with raises("undefined_column", match='"name" of the file'):
        db.execute(f"COPY t (last) FROM '{path}' (FORMAT parquet, MATCH_BY position)")


def test_a_glob_is_one_statement_over_files_that_may_differ(db, files, method):
    db.execute("CREATE TABLE t (id int, name text DEFAULT 'unnamed')")
    files.write({"name": ["c"], "id": pa.array([3], pa.int8())}, name="part-2")
    files.write({"id": [1, 2]}, name="part-1")
    pattern = files.path("part-*")
    assert db.value("SELECT colonnade.import_parquet('t', %s)", [pattern]) == 3
    assert db.rows("SELECT * FROM t") == [(1, "unnamed"), (2, "unnamed"), (3, "c")]

    files.write({"id": [4, 2**40]}, name="part-3")
    with raises("numeric_value_out_of_range", match='row 2 of file ".*part-3"'):
        db.execute("SELECT colonnade.import_parquet('t', %s)", [pattern])
    assert db.value("SELECT count(*) FROM t") == 3


def test_paths(db, files):
    db.execute(CREATE)
    assert db.value("SELECT colonnade.import_parquet('t', %s)", [files.write(ROWS, name="it's [a] *")]) == 3
    os.mkfifo(files.path("pipe"))
    for condition, name in [("undefined_file", "none"), ("undefined_file", "none*"), ("wrong_object_type", "pipe")]:
        with raises(condition):
            db.execute("SELECT colonnade.import_parquet('t', %s)", [files.path(name)])


@pytest.mark.parametrize(
    ("change", "condition"),
    [
        ("ALTER name SET NOT NULL", "not_null_violation"),
        ("ADD other int NOT NULL", "not_null_violation"),
        ("ADD CHECK (id < 3)", "check_violation"),
        ("ADD UNIQUE NULLS NOT DISTINCT (spare)", "unique_violation"),
        ("ADD FOREIGN KEY (id) REFERENCES parent", "foreign_key_violation"),
        pytest.param(
            "ADD size int GENERATED ALWAYS AS (length(name)) VIRTUAL NOT NULL",
            "not_null_violation",
            marks=needs_18("virtual generated columns"),
        ),
    ],
)
def test_constraints_hold(db, files, method, change, condition):
    db.execute("CREATE TABLE parent (id int PRIMARY KEY); INSERT INTO parent VALUES (1), (2)")
    db.execute(f"CREATE TABLE t (id int, name text, spare int); ALTER TABLE t {change}")
    with raises(condition):
        files.load("t", ROWS)
    assert db.value("SELECT count(*) FROM t") == 0


def test_indexes_and_generated_columns_are_kept(db, files, method):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, name text, twice int GENERATED ALWAYS AS (2 * id) STORED)")
    files.load("t", ROWS)
    db.set(enable_seqscan="off")
    assert db.rows("SELECT * FROM t WHERE id = 3") == [(3, "c", 6)]
    with raises("undefined_column", match="is generated"):
        files.load("t", {"id": [4], "twice": [8]})


def test_triggers_fire(db, files, method):
    db.execute(f"""{CREATE}; CREATE TABLE log (what text, seen bigint) USING heap;
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
          'BEGIN INSERT INTO log SELECT TG_WHEN, count(*) FROM t; RETURN NULL; END';
        CREATE TRIGGER a BEFORE INSERT ON t EXECUTE FUNCTION note();
        CREATE TRIGGER b AFTER INSERT ON t EXECUTE FUNCTION note()""")
    files.load("t", ROWS)
    assert db.rows("DELETE FROM log RETURNING *") == [("BEFORE", 0), ("AFTER", 3)]

    db.execute("""DROP TRIGGER a ON t; DROP TRIGGER b ON t;
        CREATE FUNCTION note_new() RETURNS trigger LANGUAGE plpgsql AS
          'BEGIN INSERT INTO log SELECT TG_WHEN, count(*) FROM fresh; RETURN NULL; END';
        CREATE TRIGGER c AFTER INSERT ON t REFERENCING NEW TABLE AS fresh EXECUTE FUNCTION note_new()""")
    files.load("t", ROWS)
    assert db.rows("SELECT * FROM log") == [("AFTER", 3)]

    db.execute("""CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
                  CREATE TRIGGER d BEFORE INSERT ON t FOR EACH ROW WHEN (NEW.id = 2) EXECUTE FUNCTION skip()""")
    assert files.load("t", ROWS) == 2


def test_rows_are_routed_to_partitions(db, files, method):
    db.execute(f"""{CREATE} PARTITION BY RANGE (id); CREATE TABLE low PARTITION OF t FOR VALUES FROM (1) TO (3);
                   CREATE TABLE high (name text, id int); ALTER TABLE t ATTACH PARTITION high DEFAULT""")
    files.load("t", ROWS)
    assert (db.rows("SELECT * FROM low"), db.rows("SELECT * FROM high")) == (LOADED[:2], [("c", 3)])
    with raises("check_violation"):
        files.load("low", ROWS)


def test_where_filters_rows(db, files, method):
    db.execute("CREATE TABLE t (id int, name text)")
    statement = f"COPY t FROM '{files.write(ROWS)}' (FORMAT parquet) WHERE "
    assert db.execute(statement + "id > 1 AND name IS NOT NULL").rowcount == 1
    assert db.execute(statement + "false").rowcount == 0
    db.execute("ALTER TABLE t ADD twice int GENERATED ALWAYS AS (2 * id) STORED")
    with raises("invalid_column_reference"):
        db.execute(statement + "twice > 2")


def test_an_import_is_part_of_its_transaction(db, connect, files, method):
    db.execute(CREATE)
    many = {"id": range(5000)}
    with db.transaction():
        files.load("t", many)
        with db.transaction(force_rollback=True):
            files.load("t", many)
        assert (db.value("SELECT count(*) FROM t"), connect().value("SELECT count(*) FROM t")) == (5000, 0)
    assert connect().value("SELECT count(*) FROM t") == 5000
    db.set(default_transaction_read_only="on")
    with raises("read_only_sql_transaction"):
        files.load("t", many)


def test_frozen_rows_are_seen_by_older_snapshots(db, connect, files, method):
    older = connect()
    older.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    db.execute(f"{CREATE}; COPY t FROM '{files.write(ROWS)}' (FORMAT parquet, FREEZE)")
    assert older.rows("SELECT * FROM t") == LOADED


def test_freeze_has_its_usual_conditions(db, files, method):
    statement = f"COPY t FROM '{files.write(ROWS)}' (FORMAT parquet, FREEZE)"
    with db.transaction():
        db.execute(CREATE)
        assert db.execute(statement).rowcount == 3
    with raises("object_not_in_prerequisite_state"):
        db.execute(statement)


def test_privileges(db, connect, files, new_role, method):
    role = new_role()
    db.execute(f"{CREATE}; GRANT INSERT (id) ON t TO {role}")
    user, path = connect(user=role), files.write(ROWS)
    assert copy_in(user, "COPY t (id) FROM STDIN (FORMAT parquet)", encode(ROWS)) == 3
    with raises("insufficient_privilege", match="table t"):
        copy_in(user, "COPY t FROM STDIN (FORMAT parquet)", encode(ROWS))

    db.execute(f"GRANT INSERT ON t TO {role}")
    statements = [
        f"COPY t FROM '{path}' (FORMAT parquet)",
        f"SELECT colonnade.import_parquet('t', '{path}*')",
        f"SELECT * FROM colonnade.parquet_schema('{path}')",
        f"SELECT * FROM colonnade.read_parquet('{path}') AS (id int)",
        f"SELECT colonnade.create_table_from('made', '{path}')",
    ]
    for statement in statements:
        with raises("insufficient_privilege", match="pg_read_server_files"):
            user.execute(statement)
    db.execute(f"GRANT pg_read_server_files TO {role}")
    for statement in statements:
        user.execute(statement)

    db.execute("ALTER TABLE t ENABLE ROW LEVEL SECURITY")
    with raises("feature_not_supported", match="row-level security"):
        user.execute(statements[0])


@pytest.mark.parametrize(
    ("options", "condition"),
    [
        ("HEADER", "syntax_error"),
        ("COMPRESSION zstd", "syntax_error"),
        ("FORMAT csv", "syntax_error"),
        ("MATCH_BY size", "invalid_parameter_value"),
        ("ON_ERROR ignore", "invalid_parameter_value"),
    ],
)
def test_bad_options_are_refused(db, options, condition):
    db.execute(CREATE)
    with raises(condition):
        db.execute(f"COPY t FROM STDIN (FORMAT parquet, {options})")


def test_progress_is_shown(db, connect, files, method):
    db.execute(f"""{CREATE}; CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS
                     'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
                   CREATE TRIGGER hold AFTER INSERT ON t EXECUTE FUNCTION hold(); SELECT pg_advisory_lock(1)""")
    path = files.write(ROWS)
    load = blocked(connect(), f"COPY t FROM '{path}' (FORMAT parquet)")
    assert db.rows("""SELECT relid::regclass::text, command, type, tuples_processed, bytes_total, bytes_processed > 0
                      FROM pg_stat_progress_copy WHERE datname = current_database()""") == [
        ("t", "COPY FROM", "FILE", 3, len(encode(ROWS)), True)
    ]
    db.execute("SELECT pg_advisory_unlock(1)")
    load.result()


def test_an_arrow_stream_is_loaded_as_it_arrives(db, connect):
    db.execute(f"{CREATE} USING colonnade")
    data, observer = encode({"id": range(200_000)}, "stream", max_chunksize=1000), connect()
    progress = "SELECT max(tuples_processed) FROM pg_stat_progress_copy WHERE datname = current_database()"
    with pytest.raises(KeyboardInterrupt), db.cursor().copy("COPY t FROM STDIN (FORMAT arrow)") as copy:
        copy.write(data[:-100])
        wait_until(lambda: observer.value(progress))
        raise KeyboardInterrupt
    assert db.value("SELECT count(*) FROM t") == 0


def test_plain_tables_load_by_column_and_wide_rows_keep_their_place(db, files):
    db.execute("CREATE TABLE t (id int NOT NULL, name text, tags text[], note text DEFAULT 'x') USING colonnade")
    rows = range(6000)
    columns = {"id": rows, "name": ["w" * 100_000 if i == 2500 else None for i in rows], "tags": [["a"]] * len(rows)}
    with files.trace() as messages:
        files.load("t", columns, row_group_size=1500)
    assert "imported 5999 rows by column and 1 by row" in messages
    assert db.column("SELECT id FROM t") == list(rows)
    assert db.rows("SELECT id, length(name), tags, note FROM t WHERE name IS NOT NULL") == [(2500, 100_000, ["a"], "x")]


def with_value(row, value, others=1):
    return [value if i == row else others for i in range(1000)]


@pytest.mark.parametrize(
    ("columns", "first", "error"),
    [
        ("a int NOT NULL", with_value(7, None), "not_null_violation"),
        ("a numeric NOT NULL", with_value(7, None), "not_null_violation"),
        ("a int", with_value(7, "x", "1"), "invalid_text_representation"),
        ("a name[]", with_value(7, "{", "{}"), "invalid_text_representation"),
        ("a int, id smallint DEFAULT nextval('s')", with_value(7, 1), "sequence_generator_limit_exceeded"),
    ],
)
def test_of_several_bad_values_the_first_row_fails(db, method, files, columns, first, error):
    db.execute(f"CREATE SEQUENCE s MAXVALUE 7; CREATE TABLE t (late smallint, {columns})")
    with raises(error):
        files.load("t (late, a)", {"late": with_value(999, 99999), "a": first})


def test_the_rows_around_a_wide_converted_value_go_by_column(db, files):
    db.execute("CREATE TABLE t (id serial, tags text[]) USING colonnade")
    with files.trace() as messages:
        files.load("t (tags)", {"tags": with_value(600, ["w" * 100_000], ["a"])})
    assert "imported 999 rows by column and 1 by row" in messages
    assert db.rows("SELECT id, length(tags[1]) FROM t") == list(enumerate(with_value(600, 100_000), 1))


def test_the_widest_table_loads_by_column(db, files):
    db.execute(f"CREATE TABLE t ({', '.join(f'c{i} int' for i in range(1600))}) USING colonnade")
    with files.trace() as messages:
        files.load("t", {f"c{i}": [i, None] for i in range(1600)})
    assert "imported 2 rows by column and 0 by row" in messages
    assert db.rows("SELECT * FROM t") == [tuple(range(1600)), (None,) * 1600]


def test_arrow_is_loaded_on_first_use_and_leaves_no_thread(db, files):
    def process(name):
        return db.value("SELECT pg_read_file(%s)", [f"/proc/self/{name}"])

    db.execute(f"{CREATE} USING colonnade; COPY t TO '{files.path('csv')}'; SELECT * FROM t, generate_series(1, 2)")
    assert "libarrow" not in process("maps")
    for kind in ("parquet", "stream", "file"):
        files.load("t (id)", ROWS, kind, compression="zstd")
        db.execute(f"SELECT colonnade.export_{format_of(kind)}('t', %s, 'zstd')", [files.path("out")])
    assert "libarrow" in process("maps")
    assert "Threads:\t1\n" in process("status")


def test_a_row_of_many_numerics_is_too_big_as_on_heap(db, method, files):
    db.execute(f"CREATE TABLE t ({', '.join(f'c{i} numeric(18, 2)' for i in range(700))})")
    values = pa.array([Decimal("1234567890123456.78")] * 3, pa.decimal128(18, 2))
    with raises("program_limit_exceeded"):
        files.load("t", pa.table({f"c{i}": values for i in range(700)}))


@pytest.mark.parametrize("column", ["id serial", "id text DEFAULT nextval('s')"])
def test_a_row_that_needs_toast_draws_from_a_sequence_once(db, method, files, column):
    db.execute(f"CREATE SEQUENCE s; CREATE TABLE t ({column}, v text, note text DEFAULT repeat('x', 200))")
    files.load("t (v)", pa.table({"v": ["a"] * 999 + ["b" * 7950]}))
    assert db.rows("SELECT min(id::int), max(id::int) FROM t") == [(1, 1000)]
