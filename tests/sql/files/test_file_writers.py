"""Files as particular tools write them."""

import base64
import datetime as dt
import json
import random
import struct
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest

from support import raises
from support.files import annotated, copy_in, encode, format_of, with_footer_changed

SPARK = {"org.apache.spark.version": "4.0.0"}
NOON = dt.datetime(2024, 6, 1, 12)


def read(db, path, definition, kind="parquet"):
    return db.column(f"SELECT v::text FROM colonnade.read_{format_of(kind)}(%s) AS ({definition})", [path])


def test_categories_may_outgrow_their_codes(db, files):
    codes = pa.array(range(100), pa.int8())
    chunks = [pa.DictionaryArray.from_arrays(codes, [f"{part}{i}" for i in range(100)]) for part in "ab"]
    column = pa.chunked_array(chunks)
    assert read(db, files.write({"v": column}), "v text") == column.to_pylist()


def test_a_list_of_fixed_size_may_be_null(db, files):
    path = files.write({"v": pa.array([[1, 2], None], pa.list_(pa.float32(), 2))})
    assert read(db, path, "v real[]") == ["{1,2}", None]


def test_types_that_only_the_stored_arrow_schema_has(db, files):
    files.write({"flag": pa.array([2], pa.bool8()), "spans": pa.array([[90]], pa.list_(pa.duration("s")))})
    assert files.create() == [("flag", "boolean"), ("spans", "interval[]")]
    assert db.rows("TABLE t") == [(True, [dt.timedelta(seconds=90)])]


def test_the_row_numbers_of_pandas_need_no_column(db, files):
    db.execute("CREATE TABLE t (a int)")
    assert files.load("t", {"a": [1], "__index_level_0__": [7]}) == 1
    with raises("undefined_column", match="__index_level_0__"):
        files.load("t", {"a": [1], "__index_level_0__": [NOON]})


def with_128_bits(schema):
    """Widens the only 64-bit integer of an encoded Arrow schema. Its table has the sign, then the width."""
    assert b"\x01\x40\0\0\0" in schema
    return schema.replace(b"\x01\x40\0\0\0", b"\x01\x80\0\0\0")


@pytest.mark.parametrize("kind", ["parquet", "stream", "file"])
def test_integers_of_128_bits(db, files, kind):
    values, ids = [-(2**127), 2**127 - 1, -1] * 111, pa.array([1] * 333, pa.int32())
    raw = [value.to_bytes(16, "little", signed=True) for value in values]
    if kind == "parquet":
        schema = with_128_bits(pa.schema({"id": pa.int32(), "v": pa.int64()}).serialize().to_pybytes())
        data = annotated({"id": ids, "v": pa.array(raw, pa.binary(16))}, {"ARROW:schema": base64.b64encode(schema)})
    else:
        # The buffer is also that of twice as many narrow values. Their number occurs only as a length, and is halved.
        narrow = pa.Array.from_buffers(pa.int64(), 666, [None, pa.py_buffer(b"".join(raw))])
        data = with_128_bits(encode({"id": pa.concat_arrays([ids, ids]), "v": narrow}, kind))
        data = data.replace(struct.pack("<q", 666), struct.pack("<q", 333))
    files.save(data, "f")
    assert files.create("f") == [("id", "integer"), ("v", "numeric(39,0)")]
    copy_in(db, f"COPY t FROM STDIN (FORMAT {format_of(kind)})", data, piece=7)
    assert db.column("SELECT v FROM t") == values * 2


def test_int96_is_an_instant_in_utc_unless_its_writer_says_otherwise(db, files, method):
    db.set(timezone="America/New_York")
    db.execute("CREATE TABLE t (plain timestamp, zoned timestamptz)")
    columns, int96 = {"plain": [NOON, None], "zoned": [NOON, None]}, {"use_deprecated_int96_timestamps": True}
    with files.trace() as messages:
        for data in (annotated(columns, SPARK, **int96), annotated(columns, {}, **int96), encode(columns, **int96)):
            copy_in(db, "COPY t FROM STDIN (FORMAT parquet)", data)
    assert messages.count("imported 2 rows by column and 0 by row") == (3 if method == "colonnade" else 0)
    rows = db.rows("SELECT plain, zoned AT TIME ZONE 'UTC' FROM t WHERE plain IS NOT NULL")
    assert rows == [(NOON, NOON), (NOON, NOON), (NOON, NOON.replace(hour=16))]
    files.save(annotated({"v": [NOON]}, SPARK, **int96), "spark")
    assert files.create("spark", "made") == [("v", "timestamp with time zone")]
    with raises("data_exception", match="exactly"):
        files.load("t", {"plain": pa.array([1], pa.timestamp("ns"))}, **int96)


# Days since 1970, as the Julian calendar names them and as the Gregorian does.
OLD_DAYS = [
    (-719164, "0001-01-01", "0001-12-30 BC"),
    (-354220, "1000-03-01", "1000-03-07"),
    (-141428, "1582-10-04", "1582-10-14"),
    (-141427, "1582-10-15", "1582-10-15"),
    (0, "1970-01-01", "1970-01-01"),
]


@pytest.mark.parametrize(
    ("notes", "is_julian"),
    [
        (SPARK, False),
        (SPARK | {"org.apache.spark.legacyDateTime": "", "org.apache.spark.timeZone": "UTC"}, True),
        ({"org.apache.spark.version": "2.4.8"}, True),
        ({"writer.date.proleptic": "false"}, True),
    ],
)
def test_old_dates_keep_their_names(db, files, method, notes, is_julian):
    days = [day for day, *_ in OLD_DAYS]
    columns = {
        "day": pa.array(days, pa.date32()),
        "at": pa.array([d * 86400 + 60 for d in days], pa.timestamp("s", "UTC")),
    }
    db.execute("CREATE TABLE t (day date, at timestamptz)")
    copy_in(db, "COPY t FROM STDIN (FORMAT parquet)", annotated(columns, notes))
    expected = [(julian if is_julian else gregorian, True) for _, julian, gregorian in OLD_DAYS]
    assert db.rows("SELECT day::text, at = day + time '00:01' FROM t") == expected


def test_old_dates_without_a_counterpart_are_refused(db, files):
    notes = SPARK | {"org.apache.spark.legacyDateTime": "", "org.apache.spark.timeZone": "Europe/Paris"}
    leap_day = files.save(annotated({"v": [dt.date(1000, 3, 6)]}, notes))
    with raises("datetime_field_overflow", match="(?s)Julian.*no such day"):
        read(db, leap_day, "v date")
    instants = pa.array([NOON, NOON.replace(year=1850)], pa.timestamp("us", "UTC"))
    with raises("datetime_field_overflow", match="(?s)Julian.*time zone.*row 2"):
        read(db, files.save(annotated({"v": instants}, notes)), "v timestamptz")


def test_a_map_may_have_optional_keys(db, files):
    pairs = pa.list_(pa.field("element", pa.struct({"key": pa.string(), "value": pa.int32()}), nullable=False))
    data = with_footer_changed(
        annotated({"v": pa.array([[("a", 1), ("b", None)], [], None], pairs)}, {}),
        (b"\x19\x6c\x35\x00\x18\x06schema", b"\x19\x5c\x35\x00\x18\x06schema"),  # One element fewer.
        (b"\x01v\x15\x02\x15\x06\x4c\x3c", b"\x01v\x15\x02\x15\x02\x4c\x2c"),  # A map, not a list.
        (b"\x04list\x15\x02\x00\x35\x00\x18\x07element", b"\x09key_value"),
    )
    assert read(db, files.save(data), "v jsonb") == ['{"a": 1, "b": null}', "{}", None]


def deep_column():
    array = pa.array([1])
    for _ in range(61):
        array = pa.StructArray.from_arrays([array], ["a"])
    return array


ODD_FILES = {
    "too deep": (encode({"odd": deep_column(), "v": [7]}), "program_limit_exceeded"),
    "too deep in Arrow": (encode({"odd": deep_column(), "v": [7]}, "file"), "program_limit_exceeded"),
    "a list of nothing repeated": (
        with_footer_changed(
            annotated({"odd": [[1]], "v": [7]}, {}), (b"\x35\x04\x18\x04list", b"\x35\x02\x18\x04list")
        ),
        "feature_not_supported",
    ),
    "too many digits for its bytes": (
        with_footer_changed(
            annotated({"odd": [Decimal("1.5")], "v": [7]}, {}), (b"\x15\x02\x15\x04", b"\x15\x02\x15\x7e")
        ),
        "feature_not_supported",
    ),
}


@pytest.mark.parametrize("oddity", ODD_FILES)
def test_a_column_that_cannot_be_read_matters_only_where_it_is_used(db, files, oddity):
    data, condition = ODD_FILES[oddity]
    path, kind = files.save(data), "parquet" if data.startswith(b"PAR1") else "arrow"
    assert read(db, path, "odd text, v int", kind) == ["7"]
    described = db.rows(f"SELECT column_name, data_type FROM colonnade.{kind}_schema(%s)", [path])
    assert described == [("odd", None), ("v", "bigint")]
    with raises(condition, match='column "odd"'):
        files.create()
    with raises(condition, match='column "odd"'):
        db.execute(f"SELECT * FROM colonnade.read_{kind}(%s) AS (odd text)", [path])


def test_a_name_need_not_be_valid_text(db, files):
    path = files.save(with_footer_changed(annotated({"cafe": [1], "v": [7]}, {}), (b"cafe", b"caf\xe9")))
    assert read(db, path, "v int") == ["7"]
    assert files.create() == [(r"caf\xe9", "bigint"), ("v", "bigint")]


def from_duckdb(files, query):
    duckdb.execute(f"COPY ({query}) TO '{files.path('duck')}' (FORMAT parquet)")
    return files.path("duck")


def test_members_without_names_go_by_position(db, files):
    path = from_duckdb(files, "SELECT (48, 'x') AS v")
    db.execute("CREATE TYPE place AS (number int, label text)")
    assert read(db, path, "v jsonb") + read(db, path, "v place") == ['[48, "x"]', "(48,x)"]


def test_a_time_in_utc_keeps_its_zone(db, files):
    db.set(timezone="Asia/Tokyo")
    assert read(db, from_duckdb(files, "SELECT '12:00:00+00'::timetz AS v"), "v timetz") == ["12:00:00+00"]


def random_document(rng, depth=0):
    choice = rng.randrange(8 if depth < 3 else 6)
    if choice == 6:
        return [random_document(rng, depth + 1) for _ in range(rng.choice([0, 2, 300 if depth == 2 else 3]))]
    if choice == 7:
        return {key: random_document(rng, depth + 1) for key in rng.sample(["a", "b", "é", "[", '"'], rng.randrange(4))}
    return [None, rng.random() < 0.5, rng.randrange(-(2**40), 2**40), rng.random(), "x{", "long " * 20][choice]


@pytest.mark.parametrize("seed", range(3))
def test_variants_are_json(db, files, seed):
    rng = random.Random(seed)
    documents = [{"id": i, "rest": random_document(rng)} if i % 5 else [random_document(rng)] for i in range(100)]
    connection = duckdb.connect()
    connection.register("source", pa.table({"doc": [json.dumps(document) for document in documents]}))
    connection.execute(f"COPY (SELECT doc::JSON::VARIANT AS v FROM source) TO '{files.path('f')}' (FORMAT parquet)")
    assert files.create("f") == [("v", "jsonb")]
    assert db.column("TABLE t") == documents


def test_duckdb_writes_null_as_a_variant(db, files):
    path = from_duckdb(files, "SELECT unnest([NULL::VARIANT, {'a': NULL}::VARIANT, {'a': 1}::VARIANT]) AS v")
    assert read(db, path, "v jsonb") == [None, '{"a": null}', '{"a": 1}']


def test_the_scalars_of_a_variant(db, files):
    encoded = {
        b"\x0c\xff": "-1",
        b"\x20\x02" + struct.pack("<i", -150): "-1.50",
        b"\x28\x00" + (10**30).to_bytes(16, "little"): str(10**30),
        b"\x2c" + struct.pack("<i", 1): '"1970-01-02"',
        b"\x30" + struct.pack("<q", 1): '"1970-01-01T00:00:00.000001+00:00"',
        b"\x38" + struct.pack("<f", 0.1): "0.1",
        b"\x3c" + struct.pack("<i", 1) + b"\xff": r'"\\xff"',
        b"\x50" + bytes(16): '"00000000-0000-0000-0000-000000000000"',
    }
    notes = {"org.apache.spark.sql.parquet.row.metadata": '{"fields":[{"name":"v","type":"variant"}]}'}

    def as_spark_writes(values):
        return files.save(annotated({"v": [{"value": value, "metadata": b"\x01\0\0"} for value in values]}, notes))

    assert read(db, as_spark_writes(encoded), "v jsonb") == list(encoded.values())
    for value in [*(value[:-1] for value in encoded), b"", b"\x02\x01\x00\x00\x01\x00", b"\x03\x01\x09\x09"]:
        with raises("bad_copy_file_format", match="variant is malformed"):
            read(db, as_spark_writes([value]), "v jsonb")
