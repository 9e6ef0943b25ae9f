"""COPY TO in the formats parquet and arrow."""

import os
import re
import signal
from decimal import Decimal

import duckdb
import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import blocked, needs_18, raises, wait_until
from support.files import copy_out, decode, limit_backend

CREATE = "CREATE TABLE t AS SELECT i AS id, 'name ' || i % 7 AS name FROM generate_series(1, 3000) i"


def exported(db, source, file_format="arrow"):
    table = decode(copy_out(db, f"COPY {source} TO STDOUT (FORMAT {file_format})"))
    return [tuple(row.values()) for row in table.to_pylist()]


@pytest.mark.parametrize("file_format", ["parquet", "arrow"])
def test_tables_and_queries(db, method, file_format):
    db.execute(CREATE)
    assert exported(db, "t", file_format) == db.rows("SELECT * FROM t")
    assert exported(db, "t (name)", file_format) == db.rows("SELECT name FROM t")
    for query in ("SELECT name, count(*) FROM t GROUP BY 1 ORDER BY 1", "SELECT * FROM t WHERE false"):
        assert exported(db, f"({query})", file_format) == db.rows(query)
    assert exported(db, "(DELETE FROM t WHERE id = 7 RETURNING *)", file_format) == [(7, "name 0")]
    assert db.value("SELECT count(*) FROM t") == 2999


NUMERICS = [
    (["9.99", "16.78", "-100", None], pa.decimal128(38, 2)),
    (["0", "0.000"], pa.decimal128(38, 3)),
    ([None], pa.decimal128(38, 0)),
    (["9" * 38, "1.000"], pa.decimal128(38, 0)),
    (["1e-38", "0"], pa.decimal128(38, 38)),
    (["9" * 30, "0." + "3" * 20], pa.decimal256(76, 20)),
    (["1e60", "1e-20"], pa.string()),
    (["1", "NaN"], pa.string()),
    (["1", "-Infinity"], pa.string()),
]


@pytest.mark.parametrize("source", ["t", "v", "(SELECT n, ARRAY[n] AS list FROM t)"])
@pytest.mark.parametrize("file_format", ["parquet", "arrow"])
def test_a_numeric_is_a_decimal_wherever_every_value_fits(db, method, source, file_format):
    db.execute("CREATE TABLE t (n numeric, list numeric[]); CREATE VIEW v AS TABLE t; SET work_mem = '64kB'")
    for values, file_type in NUMERICS:
        db.execute("TRUNCATE t")
        db.execute("INSERT INTO t SELECT n, ARRAY[n] FROM unnest(%s::numeric[]) n, generate_series(1, 1000)", [values])
        table = decode(copy_out(db, f"COPY {source} TO STDOUT (FORMAT {file_format})"))
        assert table.schema.types == [file_type, pa.list_(file_type)], values
        texts = [None if value is None else str(value) for value in table["n"].to_pylist()]
        assert db.value("SELECT %s::numeric[] = array_agg(n) FROM t", [texts]), values


def test_numerics_go_as_strings_or_doubles_on_request(db):
    query = "COPY (SELECT avg(i) AS mean, 1.5::numeric(2, 1) AS fixed FROM generate_series(1, 2) i) TO STDOUT"
    for choice, mean in (("decimal", Decimal("1.5")), ("string", "1.5000000000000000"), ("double", 1.5)):
        row = decode(copy_out(db, f"{query} (FORMAT parquet, NUMERIC_AS {choice})")).to_pylist()[0]
        assert [(type(value), value) for value in row.values()] == [(type(mean), mean), (Decimal, Decimal("1.5"))]


def test_a_query_whose_rows_decide_a_type_runs_once(db):
    db.execute("CREATE TABLE t (n numeric); CREATE SEQUENCE s")
    rows = exported(db, "(INSERT INTO t SELECT nextval('s') * 0.5 FROM generate_series(1, 2) RETURNING n)")
    assert rows == db.rows("TABLE t") == [(Decimal("0.5"),), (1,)]


def test_some_columns_of_a_view(db):
    db.execute("CREATE VIEW v AS SELECT 'a' AS name, 2 AS id, 1.5 AS n")
    assert exported(db, "v (n, name)") == [(Decimal("1.5"), "a")]


def test_repeated_names_are_numbered(db):
    data = copy_out(db, "COPY (SELECT 1 AS a, 2 AS a, 3 AS a_1, 4 AS a) TO STDOUT (FORMAT parquet)")
    assert decode(data).to_pylist() == [{"a": 1, "a_2": 2, "a_1": 3, "a_3": 4}]


def test_a_table_with_a_history_goes_by_column(db, files):
    db.execute("""
        CREATE TABLE t USING colonnade AS
          SELECT i AS id, 0 AS gone, nullif(i % 5, 0)::text AS code, nullif(i / 4.0, 9)::numeric(8, 2) AS price,
                 date '2020-01-01' + nullif(i % 9, 1) AS day, i % 3 = 0 AS flag, md5(i::text)::uuid AS key
          FROM generate_series(1, 5000) i;
        ALTER TABLE t DROP gone, ADD added text DEFAULT 'old', ADD empty float8;
        INSERT INTO t (id, code, added)
          SELECT i, CASE i WHEN 6000 THEN (SELECT string_agg(md5(j::text), '') FROM generate_series(1, 999) j) END,
                 'new'
          FROM generate_series(5001, 8000) i;
        DELETE FROM t WHERE id % 10 = 0 AND id < 3000; UPDATE t SET price = 1.5 WHERE id = 1;
        INSERT INTO t (id) VALUES (0)""")
    with files.trace() as messages:
        rows = exported(db, "t")
    assert 7000 < int(re.fullmatch(r"exported (\d+) rows by column", messages[-1])[1]) < len(rows)
    assert sorted(rows) == db.rows("SELECT * FROM t ORDER BY id")
    assert (1, "1", Decimal("1.50")) in [row[:3] for row in rows]


def test_partitions_are_included_and_other_children_are_not(db, method):
    db.execute("""CREATE TABLE t (id int) PARTITION BY LIST (id); CREATE TABLE part PARTITION OF t DEFAULT;
                  CREATE TABLE parent (id int, twice int GENERATED ALWAYS AS (2 * id) STORED);
                  CREATE TABLE child () INHERITS (parent); CREATE VIEW everyone AS SELECT id FROM parent;
                  INSERT INTO t VALUES (1); INSERT INTO parent VALUES (2); INSERT INTO child VALUES (3);
                  CREATE MATERIALIZED VIEW later AS SELECT 1 AS id WITH NO DATA""")
    assert [exported(db, name) for name in ("t", "parent", "everyone")] == [[(1,)], [(2,)], [(2,), (3,)]]
    with raises("object_not_in_prerequisite_state"):
        exported(db, "later")


@needs_18("NOT NULL ... NOT VALID")
def test_only_a_validated_not_null_is_recorded(db, method):
    db.execute("""CREATE TABLE t (a int NOT NULL, b int); INSERT INTO t VALUES (1, NULL);
                  ALTER TABLE t ADD NOT NULL b NOT VALID""")
    table = decode(copy_out(db, "COPY t TO STDOUT (FORMAT parquet)"))
    assert [field.nullable for field in table.schema] == [False, True]


def test_parquet_has_zstd_statistics_and_row_groups(db, files):
    db.execute(CREATE)
    path = files.path("t.parquet")
    assert db.value("SELECT colonnade.export_parquet('t', %s)", [path]) == 3000
    chunk = pq.read_metadata(path).row_group(0).column(0)
    assert (chunk.compression, chunk.statistics.min, chunk.statistics.max) == ("ZSTD", 1, 3000)
    assert duckdb.execute(f"FROM '{path}'").fetchall() == db.rows("SELECT * FROM t")

    for compression in ("none", "snappy", "gzip", "brotli", "lz4"):
        db.execute(f"COPY t TO '{path}' (FORMAT parquet, COMPRESSION {compression}, ROW_GROUP_SIZE 1000)")
        metadata = pq.read_metadata(path)
        assert metadata.num_row_groups == 3
        assert metadata.row_group(0).column(0).compression == compression.replace("none", "uncompressed").upper()


@pytest.mark.parametrize(
    ("name", "options", "is_file"),
    [
        ("t.arrows", "", False),
        ("t.arrow", "", True),
        ("t.FEATHER", ", COMPRESSION lz4", True),
        ("t.arrow", ", IPC_FORMAT stream, COMPRESSION zstd", False),
        ("t", ", IPC_FORMAT file", True),
    ],
)
def test_arrow_is_a_stream_or_a_file(db, files, name, options, is_file):
    db.execute(f"{CREATE}; COPY t TO '{files.path(name)}' (FORMAT arrow {options})")
    data = (files.folder / name).read_bytes()
    assert (data.startswith(b"ARROW1"), decode(data).num_rows) == (is_file, 3000)


def test_batches_stay_small_when_rows_are_wide(db):
    data = copy_out(db, "COPY (SELECT repeat('x', 1000000) FROM generate_series(1, 40)) TO STDOUT (FORMAT arrow)")
    assert [batch.num_rows for batch in pa.ipc.open_stream(data)] == [17, 17, 6]


FAILING = "(SELECT 1 / (100000 - i) FROM generate_series(1, 100000) i)"


def test_a_file_appears_whole_or_not_at_all(db, files):
    path = files.path("out")
    with raises("division_by_zero"):
        db.execute(f"COPY {FAILING} TO '{path}' (FORMAT parquet)")
    assert os.listdir(files.folder) == []

    db.execute(f"COPY (SELECT 1 AS a) TO '{path}' (FORMAT parquet)")
    with raises("division_by_zero"):
        db.execute(f"COPY {FAILING} TO '{path}' (FORMAT parquet)")
    assert (os.listdir(files.folder), pq.read_table(path).to_pydict()) == (["out"], {"a": [1]})


@pytest.mark.parametrize("file_format", ["parquet", "arrow"])
def test_a_client_gets_no_ending_after_an_error(db, files, file_format):
    received = []
    with raises("division_by_zero"), db.cursor().copy(f"COPY {FAILING} TO STDOUT (FORMAT {file_format})") as copy:
        received.extend(copy)
    with raises("bad_copy_file_format"):
        db.execute("SELECT colonnade.create_table_from('t', %s)", [files.save(b"".join(received))])


def test_a_terminated_export_leaves_nothing(db, connect, files):
    db.execute("SELECT pg_advisory_lock(1)")
    victim = connect()
    pid = victim.info.backend_pid
    export = blocked(victim, f"COPY (SELECT pg_advisory_lock(1)) TO '{files.path('out')}' (FORMAT parquet)")
    assert db.rows("SELECT command, type FROM pg_stat_progress_copy WHERE pid = %s", [pid]) == [("COPY TO", "FILE")]
    db.execute("SELECT pg_terminate_backend(%s)", [pid])
    with pytest.raises(psycopg.OperationalError):
        export.result()
    wait_until(lambda: not os.listdir(files.folder), "the draft to go")


def test_a_replaced_file_keeps_its_permissions_and_links(db, files):
    db.execute(f"COPY (SELECT 1 AS a) TO '{files.path('real')}' (FORMAT parquet)")
    real, link = files.folder / "real", files.folder / "link"
    assert real.stat().st_mode & 0o777 == 0o644
    real.chmod(0o600)
    link.symlink_to(real)
    db.execute(f"COPY (SELECT 2 AS a) TO '{link}' (FORMAT parquet)")
    assert (link.is_symlink(), real.stat().st_mode & 0o777, pq.read_table(real).to_pydict()) == (
        True,
        0o600,
        {"a": [2]},
    )
    real.chmod(0o400)
    with raises("insufficient_privilege"):
        db.execute(f"COPY (SELECT 3) TO '{real}' (FORMAT parquet)")


def test_privileges_and_row_security(db, connect, files, new_role, method):
    role = new_role()
    db.execute(f"{CREATE}; GRANT SELECT (id) ON t TO {role}")
    user = connect(user=role)
    assert len(exported(user, "t (id)")) == 3000
    with raises("insufficient_privilege", match="table t"):
        exported(user, "t")
    with raises("insufficient_privilege", match="pg_write_server_files"):
        user.execute(f"COPY t (id) TO '{files.path('out')}' (FORMAT parquet)")
    db.execute("ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON t USING (id < 3)")
    assert exported(user, "t (id)") == [(1,), (2,)]


@pytest.mark.parametrize(
    ("statement", "condition"),
    [
        ("t TO 'relative' (FORMAT parquet)", "invalid_name"),
        ("t TO '{folder}/none/t' (FORMAT parquet)", "undefined_file"),
        ("t TO '{folder}' (FORMAT parquet)", "wrong_object_type"),
        ("t TO PROGRAM 'cat' (FORMAT parquet)", "feature_not_supported"),
        ("t TO STDOUT (FORMAT arrow, COMPRESSION snappy)", "invalid_parameter_value"),
        ("t TO STDOUT (FORMAT arrow, ROW_GROUP_SIZE 5)", "syntax_error"),
        ("t TO STDOUT (FORMAT parquet, ROW_GROUP_SIZE 0)", "invalid_parameter_value"),
        ("(DELETE FROM t) TO STDOUT (FORMAT parquet)", "feature_not_supported"),
        ("(SELECT 1 INTO other) TO STDOUT (FORMAT parquet)", "feature_not_supported"),
        ("(SELECT) TO STDOUT (FORMAT parquet)", "feature_not_supported"),
    ],
)
def test_bad_statements_are_refused(db, files, statement, condition):
    db.execute("CREATE TABLE t (id int)")
    with raises(condition):
        db.execute("COPY " + statement.format(folder=files.folder))


def test_threads_that_encode_parquet_take_no_signals_and_end_with_the_statement(db, connect, files):
    def threads():
        return db.column(
            """SELECT substring(pg_read_file(format('/proc/%%s/task/%%s/status', pid, thread)), 'SigBlk:\\s*(\\w+)')
               FROM CAST(%s AS text) pid, pg_ls_dir(format('/proc/%%s/task', pid)) thread WHERE thread <> pid""",
            [pid],
        )

    exporter, path = connect(), files.path("out")
    pid = exporter.info.backend_pid
    db.execute("SELECT pg_advisory_lock(1)")
    rows = "SELECT i, -i AS j, CASE i WHEN 150000 THEN pg_advisory_lock(1) END AS k FROM generate_series(1, 200000) i"
    exporter.set(max_parallel_workers_per_gather=1)
    export = blocked(exporter, f"COPY ({rows}) TO '{path}' (FORMAT parquet)")
    masks = threads()
    assert len(masks) == (2 if os.cpu_count() > 1 else 0)
    assert all(int(mask, 16) >> (number - 1) & 1 for mask in masks for number in (signal.SIGINT, signal.SIGUSR1))
    db.execute("SELECT pg_advisory_unlock(1)")
    assert export.result().rowcount == 200_000
    assert pq.read_table(path)["j"].to_pylist() == list(range(-1, -200_001, -1))
    assert threads() == []


LARGE = "(SELECT i, md5(i::text) FROM generate_series(1, 70000) i)"


def test_parquet_is_encoded_where_no_thread_can_start(db, files):
    db.set(statement_timeout="20s")
    limit_backend(db, "--nproc=1")
    assert db.execute(f"COPY {LARGE} TO '{files.path('out')}' (FORMAT parquet)").rowcount == 70_000
    assert pq.read_table(files.path("out"))["i"].to_pylist() == list(range(1, 70_001))


def test_running_out_of_memory_is_an_error(connect, files):
    failures = 0
    for megabytes in range(16, 52, 5):
        db = connect()
        copy_out(db, "COPY (SELECT 1) TO STDOUT (FORMAT parquet)")
        pages = int(db.value("SELECT pg_read_file('/proc/self/statm')").split()[0])
        limit_backend(db, f"--as={pages * os.sysconf('SC_PAGE_SIZE') + (megabytes << 20)}")
        try:
            db.execute(f"COPY {LARGE} TO '{files.path('out')}' (FORMAT parquet)")
        except psycopg.errors.OutOfMemory:
            failures += 1
    assert failures > 0


@pytest.mark.parametrize("file_format", ["parquet", "arrow"])
def test_a_write_that_fails_keeps_the_old_file(db, files, file_format):
    path = files.path("out")
    db.execute(f"COPY (SELECT 1 AS a) TO '{path}' (FORMAT {file_format})")
    limit_backend(db, "--fsize=1000000")
    with pytest.raises(psycopg.Error, match="could not write to file"):
        db.execute(f"SET work_mem = '64MB'; COPY {LARGE} TO '{path}' (FORMAT {file_format})")
    assert (os.listdir(files.folder), decode((files.folder / "out").read_bytes()).num_rows) == (["out"], 1)
    with raises("disk_full"):
        db.execute(f"COPY (SELECT 1) TO '/dev/full' (FORMAT {file_format})")


def test_a_row_group_keeps_to_the_memory_limit(db):
    db.set(**{"colonnade.file_memory_limit": "4MB"})
    metadata = pq.read_metadata(pa.BufferReader(copy_out(db, f"COPY {LARGE} TO STDOUT (FORMAT parquet)")))
    assert max(metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups)) < 2 << 20


def test_many_columns_do_without_dictionaries_and_page_indexes_where_memory_is_short(db):
    statement = f"COPY (SELECT {', '.join(f'1 AS c{i}' for i in range(100))}) TO STDOUT (FORMAT parquet)"
    for limit, expected in (("2GB", True), ("16MB", False)):
        db.set(**{"colonnade.file_memory_limit": limit})
        chunk = pq.read_metadata(pa.BufferReader(copy_out(db, statement))).row_group(0).column(0)
        assert chunk.has_dictionary_page == chunk.has_offset_index == expected


def test_huge_values_are_not_copied_into_a_dictionary_or_statistics(db):
    data = copy_out(db, "COPY (SELECT 'a' AS small, repeat('x', 2000000) AS huge) TO STDOUT (FORMAT parquet)")
    group = pq.read_metadata(pa.BufferReader(data)).row_group(0)
    assert [(c.has_dictionary_page, c.is_stats_set) for c in map(group.column, (0, 1))] == [
        (True, True),
        (False, False),
    ]


@pytest.mark.parametrize("change", ["SELECT", "UPDATE t SET x = repeat('y', 9000) WHERE i = 5; COMMIT; VACUUM t"])
def test_a_long_value_that_many_rows_share_fills_batches_one_by_one(db, change):
    db.execute("CREATE TABLE t USING colonnade AS SELECT generate_series(1, 1100) i")
    db.execute("ALTER TABLE t ADD x text DEFAULT repeat('x', 30000)")
    for statement in change.split("; COMMIT; "):
        db.execute(statement)
    db.set(**{"colonnade.file_memory_limit": "4MB"})
    table = decode(copy_out(db, "COPY t TO STDOUT (FORMAT arrow)"))
    assert table.num_rows == 1100
    assert max(chunk.nbytes for chunk in table["x"].chunks) < 4 << 20
