"""A glob or a folder is one data set."""

import datetime as dt
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import raises

TREE = ["a.parquet", "b", "x/c.parquet", "x/y/d.parquet", "x/y/x/e.parquet", "z.parquet/f"]
PASSED_OVER = [
    "_SUCCESS",
    "x/.c.parquet.crc",
    "_temporary/0/g.parquet",
    "x/.staging/h.parquet",
    "x_$folder$",
    "_metadata",
]


def names_at(db, files, pattern):
    return db.column("SELECT * FROM colonnade.read_parquet(%s) AS (name text)", [f"{files.folder}/{pattern}"])


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("", "abcdef"),
        ("*", "abcdef"),
        ("**", "abcdef"),
        ("**/*", "abcdef"),
        ("**/**/*.parquet", "acdef"),
        ("*/", "cdef"),
        ("x", "cde"),
        ("x/**/*.parquet", "cde"),
        ("**/x/*.parquet", "ce"),
        ("*/*.parquet", "c"),
        ("[ab]*", "ab"),
        ("_temporary", "g"),
        ("_t*/*/*", "g"),
    ],
)
def test_which_files_a_path_stands_for(db, files, pattern, found):
    for name in TREE + PASSED_OVER:
        files.write({"name": [name.split("/")[-1][0]]}, name=name)
    assert "".join(names_at(db, files, pattern)) == found


def test_a_link_back_into_the_folder_adds_nothing(db, files):
    files.write({"name": ["a"]}, name="x/a")
    (files.folder / "x/up").symlink_to(files.folder)
    assert names_at(db, files, "") == names_at(db, files, "**/a") == ["a"]


def test_nothing_is_left_out_without_an_error(db, files):
    for name in ("locked/a", "locked/inner/b", "other/a", "delta/a", "delta/_delta_log/00000000000000000001.json"):
        files.write({"name": ["a"]}, name=name)
    files.save(b"", "other/b")
    files.save(b"", "none/_SUCCESS")
    (files.folder / "locked/inner").chmod(0)
    for pattern, condition, cause in [
        ("locked", "insufficient_privilege", "inner"),
        ("locked/**/b", "insufficient_privilege", "inner"),
        ("other", "bad_copy_file_format", "other/b"),
        ("none", "undefined_file", "no file matches"),
        ("other/**a", "invalid_parameter_value", "stand alone"),
        ("delta", "feature_not_supported", "Delta Lake"),
    ]:
        with raises(condition, match=cause):
            names_at(db, files, pattern)
    (files.folder / "locked/inner").chmod(0o755)


PARTITIONED = pa.table(
    {
        "id": range(4),
        "year": [2024, None, -1, 2024],
        "city": ["New York/Queens", "50% + é=", None, ""],
        "zip": ["007", "1", "NULL", "2"],
        "day": [dt.date(2024, 2, 29), None, dt.date(1999, 1, 1), None],
        "at": [dt.datetime(2024, 1, 1, 12, 30, 0, 5), None, None, dt.datetime(2020, 1, 1)],
    }
)


@pytest.mark.parametrize("writer", ["pyarrow", "duckdb"])
@pytest.mark.parametrize("pattern", ["set", "set/**/*.parquet", "set/*/*/*/*/*/*"])
def test_folder_names_are_columns(db, files, writer, pattern):
    keys = PARTITIONED.column_names[1:]
    if writer == "pyarrow":
        pq.write_to_dataset(PARTITIONED, files.path("set"), partition_cols=keys)
    else:
        duckdb.from_arrow(PARTITIONED).write_parquet(files.path("set"), partition_by=keys)
    for path in files.folder.rglob("*"):
        path.chmod(0o755)
    types = ["bigint", "bigint", "text", "text", "date", "timestamp without time zone"]
    assert files.create(pattern) == list(zip(PARTITIONED.column_names, types, strict=True))
    assert db.rows("SELECT * FROM t ORDER BY id") == [tuple(row.values()) for row in PARTITIONED.to_pylist()]


@pytest.mark.parametrize("kind", ["parquet", "arrow"])
def test_folder_columns_load_as_any_other(db, files, method, kind):
    for folder in ("Year=2023", "Year=NULL", "Year=2024/_late=true"):
        files.write({"id": range(2000)}, kind.replace("arrow", "file"), name=f"{folder}/part")
    copy = f"FROM '{files.folder}' (FORMAT {kind}"
    db.execute("CREATE TABLE t (year int2, id int)")
    with raises("undefined_column", match='(?s)"_late".*name of a folder'):
        db.execute(f"COPY t {copy})")
    with files.trace() as messages:
        db.execute(f"COPY t (id, year) {copy})")
    assert ("imported 6000 rows by column and 0 by row" in messages) == (method == "colonnade")
    db.execute(f"ALTER TABLE t ADD _late bool DEFAULT false; TRUNCATE t; COPY t {copy}, MATCH_BY position)")
    expected = [(2023, False, 2000), (2024, True, 2000), (None, False, 2000)]
    assert db.rows("SELECT year, _late, count(id) FROM t GROUP BY 1, 2 ORDER BY 1") == expected
    assert db.value(f"SELECT sum(year) FROM colonnade.read_{kind}('{files.folder}') AS (year int)") == 2000 * 4047


def test_folders_that_the_path_spells_out_need_no_column(db, files):
    path = files.write({"id": [1]}, name="run=7/data/year=2024/part")
    db.execute(f"CREATE TABLE plain (id int); COPY plain FROM '{path}' (FORMAT parquet)")
    assert files.create("run=7/data/year=2024/*") == [("id", "bigint"), ("year", "bigint")]
    assert db.rows("TABLE t") == [(1, 2024)]


def test_a_column_of_the_file_goes_before_its_folder(db, files):
    files.write({"price": [Decimal("1.50")]}, name="price=1.5/part")
    assert files.create() == [("price", "numeric(3,2)")]
    files.write({"id": [1]}, name="a=1/a=2/part")
    with raises("ambiguous_column", match="two values"):
        files.create(table="other")


def test_columns_are_united(db, files):
    files.write({"id": [1], "Name": ["a"]}, name="1")
    files.write({"extra": [True], "name": ["b"], "id": [2]}, name="2")
    assert files.create() == [("id", "bigint"), ("Name", "text"), ("extra", "boolean")]
    assert db.rows("TABLE t") == [(1, "a", None), (2, "b", True)]
    assert db.column("SELECT column_name FROM colonnade.parquet_schema(%s)", [files.path("*")]) == [
        "id",
        "Name",
        "extra",
    ]
    source = f"colonnade.read_parquet('{files.folder}')"
    assert db.column(f"SELECT * FROM {source} AS (extra bool)") == [None, True]
    with raises("undefined_column", match='none of the files has a column "other"'):
        db.execute(f"SELECT * FROM {source} AS (extra bool, other int)")
    with raises("not_null_violation"):
        db.execute(f"CREATE DOMAIN flag AS bool NOT NULL; SELECT * FROM {source} AS (extra flag)")


WIDENED = [
    (pa.array([1], pa.int8()), pa.array([2**32 - 1], pa.uint32()), "bigint", ["1", "4294967295"]),
    (pa.array([-1]), pa.array([2**64 - 1], pa.uint64()), "numeric(20,0)", ["-1", str(2**64 - 1)]),
    (pa.array([3]), pa.array([0.4]), "double precision", ["3", "0.4"]),
    (pa.array([2**53 + 1]), pa.array([0.1 + 0.2]), "numeric", [str(2**53 + 1), "0.30000000000000004"]),
    (pa.array([0.5], pa.float32()), pa.array([0.1]), "double precision", ["0.5", "0.1"]),
    (pa.array([Decimal(100)]), pa.array([Decimal("1.25")]), "numeric(5,2)", ["100.00", "1.25"]),
    (pa.array([Decimal("1.25")]), pa.array([1e-9]), "numeric", ["1.25", "0.000000001"]),
    (
        pa.array([dt.date(2024, 1, 1)]),
        pa.array([dt.datetime(2024, 1, 2, 15, 30)]),
        "timestamp without time zone",
        ["2024-01-01 00:00:00", "2024-01-02 15:30:00"],
    ),
    (pa.array([None]), pa.array([True]), "boolean", [None, "true"]),
    (pa.array([[]]), pa.array([[1]]), "bigint[]", ["{}", "{1}"]),
    (pa.array([[1]]), pa.array([[0.5]]), "double precision[]", ["{1}", "{0.5}"]),
    (pa.array([[1]]), pa.array([[[2]]]), "jsonb", ["[1]", "[[2]]"]),
    (pa.array([{"a": 1}]), pa.array([{"b": "x"}]), "jsonb", ['{"a": 1}', '{"b": "x"}']),
    (pa.array([7]), pa.array(["007"]), "text", ["7", "007"]),
    (pa.array([b"a\\b"]), pa.array(["c"]), "text", ["a\\b", "c"]),
]


@pytest.mark.parametrize("order", [1, -1])
def test_types_are_widened(db, files, order):
    for n, (*arrays, sql_type, texts) in enumerate(WIDENED):
        for part, array in enumerate(arrays[::order]):
            files.write({"v": array}, name=f"{n}/{part}")
        assert files.create(str(n), f"t{n}") == [("v", sql_type)]
        assert db.column(f"SELECT v::text FROM t{n}") == texts[::order]


@pytest.mark.parametrize("other", [pa.timestamp("us", "UTC"), pa.int64()])
def test_types_that_do_not_go_together_are_named(files, other):
    files.write({"v": pa.array([0], pa.timestamp("us"))}, name="1")
    files.write({"v": pa.array([0], other)}, name="2")
    with raises("datatype_mismatch", match='(?s)column "v".*/2", and timestamp without time zone'):
        files.create()
