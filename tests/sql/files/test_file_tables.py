"""Foreign tables over files on the server's disk."""

import datetime
import decimal
import random

import duckdb
import psycopg
import pyarrow as pa
import pytest

from support import needs_18, raises
from support.files import copy_in, copy_out, decode, encode
from support.vectors import MODES, PARALLEL, SERIAL


def foreign(files, path, name="t"):
    files.db.execute("SELECT colonnade.create_foreign_table_from(%s, %s)", [name, path])


def scan_of(db, sql):
    return db.plan(sql, analyze=True)["ColonnadeFileScan"]


def mixed_rows(count, seed):
    rng = random.Random(seed)

    def column(make, kind=None):
        share = rng.choice([0, 0.02, 0.6])
        return pa.array([None if rng.random() < share else make(n) for n in range(count)], kind)

    return {
        "id": pa.array(range(count), pa.int32()),
        "few": column(lambda n: rng.randrange(7), pa.int8()),
        "big": column(lambda n: rng.getrandbits(64) if n % 9 == 0 else n, pa.uint64()),
        "real": column(lambda n: rng.choice([n / 8, -0.0, float("nan"), float("-inf")]), pa.float32()),
        "price": column(lambda n: decimal.Decimal(n * 7 - 9000) / 100, pa.decimal128(12, 2)),
        "wide": column(lambda n: decimal.Decimal(n - 50) * 10**20, pa.decimal128(30, 1)),
        "flag": column(lambda n: n // 700 % 2 == 0),
        "day": column(lambda n: datetime.date(1969, 1, 1) + datetime.timedelta(n // 10)),
        "at": column(lambda n: n * 1000, pa.timestamp("ms", "UTC")),
        "kind": column(lambda n: ["", "é", "pear", "z" * 20][n // 300 % 4]),
        "name": column(lambda n: f"{n:05}-{rng.getrandbits(40):x}"),
        "tags": column(lambda n: [n, None][: n % 3]),
    }


WRITERS = [
    {},
    {"compression": "zstd", "data_page_version": "2.0", "write_page_index": True, "data_page_size": 900},
    {"compression": "gzip", "use_dictionary": False, "write_page_checksum": True, "store_decimal_as_integer": True},
    {"compression": "lz4", "dictionary_pagesize_limit": 700, "write_batch_size": 37, "data_page_size": 300},
    {"compression": "brotli", "write_statistics": False},
    {"compression": "none", "use_dictionary": False, "column_encoding": {"id": "DELTA_BINARY_PACKED"}},
]
CONDITIONS = [
    "true",
    "id BETWEEN 2990 AND 3010",
    "few = 3 AND id > 4000",
    "few IS NULL",
    "big > 5000",
    "real > 1000",
    "real = 0",
    "real < -1",
    "price < -80.005",
    "wide >= 1e23",
    "NOT flag",
    "day = '1970-01-01'",
    "at <= '1970-01-01 00:10+00'",
    "kind = 'é'",
    "kind > 'pear' COLLATE \"C\"",
    "name LIKE '0041%'",
    "id IN (SELECT n * 1001 FROM generate_series(1, 4) n)",
    "tags[1] = 4",
]


@pytest.mark.parametrize("writer", range(len(WRITERS)))
def test_a_scan_gives_what_an_import_stores(db, files, writer):
    path = files.write(mixed_rows(6000, writer), row_group_size=2500, **WRITERS[writer])
    foreign(files, path)
    db.execute(f"CREATE TABLE plain (LIKE t) USING heap; COPY plain FROM '{path}' (FORMAT parquet)")
    for condition, settings in zip(CONDITIONS, list(MODES.values()) * 5, strict=False):
        db.set(**settings)
        for outputs in ("id, few, big, real, price, wide, flag, day, at, kind, name", "tags, name"):
            query = f"SELECT count(*), sum(hashtext(({outputs})::text)) FROM {{}} WHERE {condition}"
            assert "ColonnadeFileScan" in db.plan(query.format("t"))
            assert db.rows(query.format("t")) == db.rows(query.format("plain")), condition
    assert db.value("SELECT count(*) FROM (SELECT t::text FROM t EXCEPT ALL SELECT p::text FROM plain p) s") == 0


def test_folders_groups_and_pages_are_skipped(db, files):
    for year in (2023, 2024):
        rows = {"id": range(40_000), "note": [f"note {n}" for n in range(40_000)]}
        files.write(rows, name=f"year={year}/a.parquet", row_group_size=10_000, write_page_index=True, data_page_size=1)
    foreign(files, str(files.folder))
    db.set(**SERIAL)
    whole = scan_of(db, "SELECT max(note) FROM t")
    some = scan_of(db, "SELECT note FROM t WHERE year = 2024 AND id = 15000")
    assert (whole["Files Read"], whole["Row Groups Read"]) == (2, 8)
    assert (some["Files Skipped"], some["Row Groups Skipped"], some["Vectors Read"]) == (1, 3, 1)
    assert some["Bytes Read"] < whole["Bytes Read"] / 5

    db.execute("CREATE TABLE wanted USING heap AS SELECT 39999 AS id; ANALYZE wanted")
    joined = scan_of(db, "SELECT count(note) FROM t JOIN wanted USING (id)")
    assert joined["Row Groups Skipped"] == 6


def test_bloom_filters_skip_groups(db, files):
    path = files.path("bloom.parquet")
    rows = "SELECT n % 500 * 8 + n // 4096 AS a, 'k' || a AS b FROM range(16384) r (n)"
    duckdb.execute(f"COPY ({rows}) TO '{path}' (ROW_GROUP_SIZE 4096, DICTIONARY_SIZE_LIMIT 1000)")
    foreign(files, path)
    for condition in ("a = 801", "b = 'k801'"):
        assert scan_of(db, f"SELECT * FROM t WHERE {condition}")["Row Groups Skipped"] == 3
        assert db.value(f"SELECT count(*) FROM t WHERE {condition}") == 9


def test_workers_share_the_groups_without_the_second_library(db, connect, files):
    foreign(files, files.write({"id": range(200_000)}, row_group_size=5000))
    session = connect()
    session.set(**PARALLEL, parallel_leader_participation="off")
    assert scan_of(session, "SELECT sum(id) FROM t")["Row Groups Read"] == 40
    assert "Gather" in session.plan("SELECT sum(id) FROM t")
    assert session.value("SELECT sum(id) FROM t") == sum(range(200_000))
    assert "libarrow" not in session.value("SELECT pg_read_file('/proc/self/maps')")


def test_columns_can_be_renamed_missing_or_the_name_of_the_file(db, files):
    first, second = files.write({"Id": [1]}, name="a"), files.write({"Id": [2], "more": ["x"]}, "file", name="b")
    definition = """(n int OPTIONS (column_name 'Id'), gone int, more text, source text OPTIONS (file_name 'true'))
                    SERVER colonnade_local"""
    files.write({"Id": [3], "more": ["y"]}, name="a2")
    db.execute(f"CREATE FOREIGN TABLE t {definition} OPTIONS (path '{first}*'); ALTER TABLE t DROP gone")
    assert db.rows("TABLE t") == [(1, None, first), (3, "y", first + "2")]
    assert scan_of(db, f"SELECT n FROM t WHERE source = '{first}'")["Files Skipped"] == 1
    db.execute(f"ALTER FOREIGN TABLE t OPTIONS (SET path '{second}'); ALTER TABLE t ADD other int")
    assert db.rows("SELECT n, more FROM t") == [(2, "x")]
    with raises("undefined_column", match="other"):
        db.execute("TABLE t")


def test_two_columns_may_read_one_of_the_file(db, files):
    columns, path = "x int, shown text OPTIONS (column_name 'x')", files.write({"x": [7]})
    db.execute(f"CREATE FOREIGN TABLE t ({columns}) SERVER colonnade_local OPTIONS (path '{path}')")
    assert db.rows("TABLE t") == [(7, "7")]


@needs_18("virtual columns")
def test_a_virtual_column_is_not_looked_for(db, files):
    columns, path = "x int, y int GENERATED ALWAYS AS (x * 2) VIRTUAL", files.write({"x": [7]})
    db.execute(f"CREATE FOREIGN TABLE t ({columns}) SERVER colonnade_local OPTIONS (path '{path}'); ANALYZE t")
    assert db.rows("SELECT * FROM t FOR UPDATE") == [(7, 14)]


def test_an_infinite_bound_in_nanoseconds_hides_no_row(db, files):
    foreign(files, files.write({"at": pa.array([0, 10**18, 2**63 - 1], pa.timestamp("ns"))}))
    assert db.value("SELECT count(*) FROM t WHERE at > '1980-01-01'") == 2


def test_a_files_own_column_must_agree_with_its_folder(db, files):
    files.write({"x": [1]}, name="y=1/a")
    files.write({"x": [2], "y": [2]}, name="y=2/a")
    foreign(files, str(files.folder))
    assert db.rows("SELECT x, y FROM t") == [(1, 1), (2, 2)]
    files.write({"x": [2], "y": [20]}, name="y=2/a")
    with raises("ambiguous_column"):
        db.execute("TABLE t")


def test_long_values_that_take_no_room_in_the_file_take_little_memory(db, files):
    rows = {
        "fixed": pa.nulls(1024, pa.binary(500_000)),
        "coded": pa.DictionaryArray.from_arrays([0, 1] * 512, [f'"{letter * 300_000}"' for letter in "ab"]),
    }
    path = files.write(rows, use_dictionary=["coded"], store_schema=False, write_statistics=False)
    for column in ("fixed bytea", "coded jsonb"):
        db.execute(f"SELECT count(t.{column.split()[0]}) FROM colonnade.read_parquet('{path}') AS t ({column})")
    peak = "SELECT substring(pg_read_file('/proc/self/status'), 'VmHWM:\\s*(\\d+)')::int"
    assert db.value(peak) < 150_000


def test_a_table_of_files_can_be_a_partition(db, files):
    path = files.write({"day": range(100), "n": [1] * 100})
    db.execute(f"""
        CREATE TABLE sale (day int, n int) PARTITION BY RANGE (day);
        CREATE TABLE hot PARTITION OF sale FOR VALUES FROM (100) TO (200) USING colonnade;
        CREATE FOREIGN TABLE cold PARTITION OF sale FOR VALUES FROM (0) TO (100)
          SERVER colonnade_local OPTIONS (path '{path}');
        INSERT INTO sale SELECT n, 2 FROM generate_series(100, 199) n; ANALYZE sale""")
    assert "ColonnadeFileScan" in db.plan("SELECT sum(n) FROM sale")
    assert db.value("SELECT sum(n) FROM sale") == 300
    assert db.value("SELECT tableoid::regclass::text FROM sale WHERE day = 5") == "cold"
    assert db.execute("UPDATE sale SET n = 3 WHERE day >= 150").rowcount == 50
    with raises("feature_not_supported"):
        db.execute("INSERT INTO sale VALUES (5, 5)")


def test_estimates_come_from_footers_and_from_analyze(db, files):
    foreign(files, files.write({"kind": [n % 4 for n in range(20_000)]}))
    assert db.plan("TABLE t").nodes[0]["Plan Rows"] == 20_000
    db.execute("ANALYZE t")
    assert db.plan("SELECT * FROM t WHERE kind = 1").nodes[0]["Plan Rows"] == 5000


def test_importing_a_schema(db, files):
    for name in ("one.parquet", "Two words/x=1/a.parquet", "three.parquet", "_hidden.parquet"):
        files.write({"id": [1]}, name=name)
    files.save(b"notes", name="README.md")
    db.execute(f"""IMPORT FOREIGN SCHEMA any_name EXCEPT (three) FROM SERVER colonnade_local INTO public
                   OPTIONS (path '{files.folder}')""")
    assert db.column("SELECT ftrelid::regclass::text FROM pg_foreign_table ORDER BY 1") == ['"Two words"', "one"]
    assert db.rows('TABLE "Two words"') == [(1, 1)]


def test_a_path_on_disk_needs_its_owners_right_to_read_files(db, connect, files, new_role):
    owner, reader = new_role(), new_role()
    path = files.write({"id": [1]})
    create = f"CREATE FOREIGN TABLE t (id int) SERVER colonnade_local OPTIONS (path '{path}')"
    db.execute(f"GRANT USAGE ON FOREIGN SERVER colonnade_local TO {owner}")
    with raises("insufficient_privilege"):
        connect(user=owner).execute(create)
    db.execute(f"GRANT pg_read_server_files TO {owner}")
    connect(user=owner).execute(f"{create}; GRANT SELECT ON t TO {reader}")
    assert connect(user=reader).value("TABLE t") == 1
    db.execute(f"REVOKE pg_read_server_files FROM {owner}")
    for statement in ("TABLE t", "SELECT t FROM t", "ANALYZE t", "ALTER FOREIGN TABLE t OPTIONS (SET path '/')"):
        with raises("insufficient_privilege"):
            connect(user=owner).execute(statement)


@pytest.mark.parametrize(
    ("options", "condition"),
    [("", "fdw_option_name_not_found"), ("OPTIONS (pat 'x')", "fdw_invalid_option_name"),
     ("OPTIONS (path 'x', format 'csv')", "fdw_invalid_attribute_value")],
)  # fmt: skip
def test_bad_options_are_refused(db, options, condition):
    with raises(condition):
        db.execute(f"CREATE FOREIGN TABLE t (id int) SERVER colonnade_local {options}")


def test_an_export_is_split_into_folders(db, files, method):
    db.execute("""CREATE TABLE t AS
                  SELECT n, (ARRAY['a/b', '..', NULL, '', '__HIVE_DEFAULT_PARTITION__'])[n % 5 + 1] AS k,
                  date '2024-01-01' + n % 2 AS day FROM generate_series(1, 100) n""")
    export = f"COPY t TO '{files.path('out')}' (FORMAT parquet, PARTITION_BY (day, k))"
    assert db.execute(export).rowcount == 100
    assert len(list(files.folder.glob("out/day=2024-01-0[12]/k=*/data-*.parquet"))) == 10
    foreign(files, files.path("out"), "back")
    assert db.rows("SELECT n, k, day FROM back ORDER BY n") == db.rows("SELECT * FROM t ORDER BY n")
    with raises("duplicate_file"):
        db.execute(export)


def test_a_folder_keeps_the_word_null_apart_from_null(db, files):
    db.execute(f"COPY (VALUES (1, 'NULL'), (2, '5')) TO '{files.folder}' (FORMAT parquet, PARTITION_BY (column2))")
    foreign(files, str(files.folder))
    assert db.rows("SELECT * FROM t ORDER BY 1") == [(1, "NULL"), (2, "5")]


def test_an_export_into_folders_that_fails_leaves_no_file(db, files):
    rows = "SELECT n, repeat(n::text, 100 * n) AS long FROM generate_series(1, 3) n"
    with pytest.raises(psycopg.Error, match="too long"):
        db.execute(f"COPY ({rows}) TO '{files.path('out')}' (FORMAT parquet, PARTITION_BY (long))")
    assert [path for path in files.folder.rglob("*") if path.is_file()] == []


@pytest.mark.parametrize("kind", ["parquet", "arrow"])
def test_intervals_go_as_durations(db, method, kind):
    db.execute("CREATE TABLE t AS SELECT interval '1 day -1.5 s' * n AS span FROM generate_series(-2, 300) n")
    export = f"COPY t TO STDOUT (FORMAT {kind}, INTERVAL_AS duration)"
    assert decode(copy_out(db, export))["span"].to_pylist() == db.column("TABLE t")
    db.execute("INSERT INTO t VALUES ('1 month')")
    with pytest.raises(psycopg.DataError, match="span"):
        copy_out(db, export)


@pytest.mark.parametrize("kind", ["parquet", "stream", "file"])
def test_a_client_makes_a_table_from_its_own_file(connect, new_role, kind):
    owner = connect(user=new_role())
    statement = f"COPY t FROM STDIN (FORMAT {'parquet' if kind == 'parquet' else 'arrow'}, CREATE_TABLE)"
    with raises("bad_copy_file_format"):
        copy_in(owner, statement, b"something else")
    assert copy_in(owner, statement, encode({"id": [1, 2], "a b": ["x", None]}, kind)) == 2
    assert owner.rows('SELECT id, "a b" FROM t') == [(1, "x"), (2, None)]
    assert owner.value("SELECT amname FROM pg_class, pg_am a WHERE relam = a.oid AND relname = 't'") == "colonnade"
