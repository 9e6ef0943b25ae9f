"""Each type of Parquet and Arrow into SQL, and each SQL type out and back."""

import datetime as dt
import random
import uuid
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest

from support import raises
from support.files import copy_in, copy_out, decode, format_of

KINDS = ["parquet", "stream", "file"]
MOMENT = dt.datetime(2024, 2, 29, 12, 34, 56)
AN_ID = uuid.UUID("12345678-1234-5678-1234-567812345678")
LONG = "a string of more than twelve bytes"
POINT = pa.struct([("x", pa.int32()), ("tags", pa.list_(pa.string()))])

# The file's type, its values, the SQL type that they get, and the same values as SQL literals.
BOTH_FORMATS = [
    (pa.null(), [None], "text", [None]),
    (pa.bool_(), [True, False], "boolean", ["t", "f"]),
    (pa.int8(), [-128, 127], "smallint", ["-128", "127"]),
    (pa.uint8(), [255], "smallint", ["255"]),
    (pa.int16(), [-32768], "smallint", ["-32768"]),
    (pa.uint16(), [65535], "integer", ["65535"]),
    (pa.int32(), [-(2**31)], "integer", [str(-(2**31))]),
    (pa.uint32(), [2**32 - 1], "bigint", [str(2**32 - 1)]),
    (pa.int64(), [-(2**63), 2**63 - 1], "bigint", [str(-(2**63)), str(2**63 - 1)]),
    (pa.uint64(), [7, 2**64 - 1], "numeric(20,0)", ["7", str(2**64 - 1)]),
    (pa.float16(), [1.5, -(2.0**-24), float("inf")], "real", ["1.5", "-5.9604645e-08", "inf"]),
    (pa.float32(), [-1.25, float("nan")], "real", ["-1.25", "NaN"]),
    (pa.float64(), [-0.0, 1e308, float("-inf")], "double precision", ["-0", "1e308", "-inf"]),
    (pa.decimal32(5, 2), [Decimal("-999.99")], "numeric(5,2)", ["-999.99"]),
    (pa.decimal64(18, 0), [10**18 - 1], "numeric(18,0)", ["9" * 18]),
    (pa.decimal128(12, 2), [Decimal("0.10"), Decimal("-3")], "numeric(12,2)", ["0.10", "-3.00"]),
    (pa.decimal128(38, 10), [Decimal("-" + "9" * 28 + ".5")], "numeric(38,10)", ["-" + "9" * 28 + ".5"]),
    (pa.decimal256(76, 40), [Decimal("1e-40"), Decimal("9" * 36)], "numeric(76,40)", ["1e-40", "9" * 36]),
    (pa.string(), ["", "żółć 🎉"], "text", ["", "żółć 🎉"]),
    (pa.large_string(), [LONG], "text", [LONG]),
    (pa.string_view(), ["short", LONG], "text", ["short", LONG]),
    (pa.dictionary(pa.int8(), pa.string()), ["a", "é", "a"], "text", ["a", "é", "a"]),
    (pa.binary(), [b"\x00\xff", b""], "bytea", [r"\x00ff", ""]),
    (pa.binary(3), [b"abc"], "bytea", ["abc"]),
    (pa.uuid(), [AN_ID.bytes], "uuid", [str(AN_ID)]),
    (pa.json_(), ['{"a": [1, 2]}'], "jsonb", ['{"a": [1, 2]}']),
    (pa.date32(), [dt.date(1, 1, 1), MOMENT.date()], "date", ["0001-01-01", "2024-02-29"]),
    (pa.date64(), [dt.date(1969, 12, 31)], "date", ["1969-12-31"]),
    (pa.time32("s"), [MOMENT.time()], "time without time zone", ["12:34:56"]),
    (pa.time64("ns"), [86_399_999_999_000], "time without time zone", ["23:59:59.999999"]),
    (pa.timestamp("s"), [MOMENT], "timestamp without time zone", [str(MOMENT)]),
    (pa.timestamp("ms"), [-1], "timestamp without time zone", ["1969-12-31 23:59:59.999"]),
    (pa.timestamp("ns"), [-1000, 0], "timestamp without time zone", ["1969-12-31 23:59:59.999999", "epoch"]),
    (pa.timestamp("us", "Asia/Tokyo"), [0], "timestamp with time zone", ["1970-01-01 09:00+09"]),
    (pa.duration("ms"), [-90_000_001], "interval", ["-25:00:00.001"]),
    (pa.list_(pa.int32()), [[1, None], []], "integer[]", ["{1,NULL}", "{}"]),
    (pa.large_list(pa.decimal128(4, 1)), [[Decimal("1.5")]], "numeric(4,1)[]", ["{1.5}"]),
    (pa.list_(pa.float32(), 2), [[1, 2], [3, 4]], "real[]", ["{1,2}", "{3,4}"]),
    (pa.list_(pa.list_(pa.int8())), [[[1], None, []]], "jsonb", ["[[1], null, []]"]),
    (POINT, [{"x": 1, "tags": ['"']}, {}], "jsonb", [r'{"x": 1, "tags": ["\""]}', '{"x": null, "tags": null}']),
    (pa.map_(pa.int32(), pa.date32()), [[(1, MOMENT.date())], []], "jsonb", ['{"1": "2024-02-29"}', "{}"]),
    (pa.map_(pa.string(), pa.float64()), [[("k", float("nan"))]], "jsonb", ['{"k": "NaN"}']),
]
ARROW_ONLY = [
    (pa.decimal128(3, -2), [Decimal(1200)], "numeric(3,-2)", ["1200"]),
    (pa.month_day_nano_interval(), [(14, -3, 1_500_000)], "interval", ["1 year 2 mons -3 days 0.0015 s"]),
    (pa.list_view(pa.int16()), [[1, 2], [3]], "smallint[]", ["{1,2}", "{3}"]),
    (pa.run_end_encoded(pa.int16(), pa.string()), ["a", "a", "b"], "text", ["a", "a", "b"]),
    (pa.dictionary(pa.uint8(), pa.int64()), [5, 6, 5], "bigint", ["5", "6", "5"]),
    (pa.bool8(), [0, 2], "boolean", ["f", "t"]),
]


def as_text(db, table, column="v"):
    return db.column(f"SELECT {column}::text FROM {table}")


@pytest.mark.parametrize("kind", KINDS)
def test_file_types_import_as_their_sql_types(db, files, method, kind):
    for n, (file_type, values, sql_type, literals) in enumerate(BOTH_FORMATS + ARROW_ONLY * (kind != "parquet")):
        # Some releases of libparquet cannot write a NULL of a fixed-size list.
        nulls = [] if pa.types.is_fixed_size_list(file_type) else [None]
        path = files.write({"v": pa.array(values + nulls, file_type)}, kind)
        described = db.rows(f"SELECT * FROM colonnade.{format_of(kind)}_schema(%s)", [path])
        assert described == [("v", sql_type, True)], file_type

        db.execute(f"CREATE TABLE t{n} (v {sql_type})")
        db.execute(f"SELECT colonnade.import_{format_of(kind)}('t{n}', %s)", [path])
        expected = [db.value(f"SELECT %s::text::{sql_type}::text", [literal]) for literal in literals + nulls]
        assert as_text(db, f"t{n}") == expected, file_type


def test_unions_are_json(db, files):
    codes = pa.array([0, 1, 0], pa.int8())
    dense = pa.UnionArray.from_dense(codes, pa.array([0, 0, 1], pa.int32()), [pa.array([1, None]), pa.array(["x"])])
    sparse = pa.UnionArray.from_sparse(codes, [pa.array([1, 2, None]), pa.array(["w", "x", "y"])])
    db.execute("SELECT colonnade.create_table_from('t', %s)", [files.write({"d": dense, "s": sparse}, "stream")])
    assert db.rows("SELECT d::text, s::text FROM t") == [("1", "1"), ('"x"', '"x"'), (None, None)]


def test_int96_timestamps_reach_beyond_nanoseconds(db, files):
    far = dt.datetime(9999, 12, 31, 23, 59, 59)
    path = files.write({"v": [far, MOMENT]}, use_deprecated_int96_timestamps=True, store_schema=False)
    assert db.column("SELECT * FROM colonnade.read_parquet(%s) AS (v timestamp)", [path]) == [far, MOMENT]


def test_duckdb_types(db, files):
    path = files.path("duck.parquet")
    duckdb.execute(f"""COPY (SELECT INTERVAL '14 months 3 days 1.5 seconds' AS span, '{AN_ID}'::uuid AS id,
        'b'::ENUM('a', 'b') AS choice, '[1]'::json AS doc, '-infinity'::timestamp AS never, 'infinity'::date AS ever,
        [INTERVAL 1 day] AS spans) TO '{path}'""")
    db.execute("SELECT colonnade.create_table_from('t', %s)", [path])
    assert as_text(db, "t", "t") == [
        f'("1 year 2 mons 3 days 00:00:01.5",{AN_ID},b,[1],-infinity,infinity,"{{""1 day""}}")'
    ]


CASTS = [
    (pa.array([1, -2], pa.int64()), "smallint", ["1", "-2"]),
    (pa.array([2**63 - 1], pa.uint64()), "bigint", [str(2**63 - 1)]),
    (pa.array([1.0, -(2.0**60)]), "bigint", ["1", str(-(2**60))]),
    (pa.array([0.1, float("nan")]), "real", ["0.1", "NaN"]),
    (pa.array([0.1 + 0.2, float("inf")]), "numeric", ["0.30000000000000004", "Infinity"]),
    (pa.array([1234.567], pa.float32()), "numeric(9,4)", ["1234.5670"]),
    (pa.array([Decimal("19.99")]), "float8", ["19.99"]),
    (pa.array([0.5], pa.float32()), "float8", ["0.5"]),
    (pa.array([7]), "numeric(4,2)", ["7.00"]),
    (pa.array([7]), "text", ["7"]),
    (pa.array([Decimal("1.250")]), "numeric(4,2)", ["1.25"]),
    (pa.array([Decimal("1.250")]), "numeric", ["1.250"]),
    (pa.array(["ééé", "ab    "]), "varchar(3)", ["ééé", "ab "]),
    (pa.array(["a"]), "char(3)", ["a"]),
    (pa.array(["10.0.0.0/8"]), "cidr", ["10.0.0.0/8"]),
    (pa.array(["é".encode()]), "text", ["é"]),
    (pa.array([AN_ID.bytes], pa.binary(16)), "uuid", [str(AN_ID)]),
    (pa.array([2_000_000], pa.timestamp("us")), "timestamp(0)", ["1970-01-01 00:00:02"]),
    (pa.array([MOMENT]), "timestamptz", ["2024-02-29 12:34:56+09"]),
    (pa.array([dt.datetime(2024, 2, 29)]), "date", ["2024-02-29"]),
    (pa.array([None], pa.null()), "point", [None]),
    (pa.array([[[1, 2], [3, None]], []]), "int2[]", ["{{1,2},{3,NULL}}", "{}"]),
    (pa.array([[1, 2]]), "jsonb", ["[1, 2]"]),
    (pa.array([{"b": 1, "a": 2}]), "json", ['{"b": 1, "a": 2}']),
    (pa.array([{"NAME": "n", "id": 1}, {"id": 2}]), "pair", ["(1,n,)", "(2,,)"]),
    (pa.array([[{"id": 1}, None]]), "pair[]", ['{"(1,,)",NULL}']),
    (pa.array([3]), "positive", ["3"]),
]
TYPES = """CREATE TYPE pair AS (id int2, gone int, name text, day date); ALTER TYPE pair DROP ATTRIBUTE gone;
           CREATE DOMAIN positive AS int NOT NULL CHECK (VALUE > 0); CREATE TYPE mood AS ENUM ('sad', 'glad');
           CREATE DOMAIN numbers AS int[]; CREATE DOMAIN docs AS jsonb[]"""


def test_values_convert_as_assignment_casts(db, files, method):
    db.execute(TYPES)
    db.set(timezone="Asia/Tokyo")
    for n, (values, sql_type, expected) in enumerate(CASTS):
        db.execute(f"CREATE TABLE t{n} (v {sql_type})")
        files.load(f"t{n}", {"v": values})
        assert as_text(db, f"t{n}") == expected, sql_type


MISFITS = [
    (pa.array([1, 40000]), "smallint", "numeric_value_out_of_range", "40000"),
    (pa.array([1, 2**63], pa.uint64()), "bigint", "numeric_value_out_of_range", str(2**63)),
    (pa.array([1, 2**31], pa.uint32()), "integer", "numeric_value_out_of_range", str(2**31)),
    (pa.array([1, 1e300]), "real", "numeric_value_out_of_range", r"1e\+300"),
    (pa.array([Decimal("1.00"), Decimal("-100.05")]), "numeric(4,2)", "numeric_value_out_of_range", "-100.05"),
    (pa.array(["ok", "too long"]), "varchar(3)", "string_data_right_truncation", '"too long"'),
    (pa.array(["1", "one"]), "integer", "invalid_text_representation", '"one"'),
    (pa.array(["ok", "a\0b"]), "text", "character_not_in_repertoire", r'"a\\x00b"'),
    (pa.array([b"ok", b"caf\xe9"]).view(pa.string()), "text", "character_not_in_repertoire", r'"caf\\xe9"'),
    (pa.array([0, 2**62], pa.timestamp("ms")), "timestamp", "datetime_field_overflow", str(2**62)),
    (pa.array([0, -(2**30)], pa.date32()), "date", "datetime_field_overflow", str(-(2**30))),
    (pa.array([[[1]], [[1], [2, 3]]]), "int[]", "array_subscript_error", r"\[\[1\], \[2, 3\]\]"),
    (pa.array([[[1]], [[], []]]), "int[]", "array_subscript_error", r"\[\[\], \[\]\]"),
    (pa.array([{"id": 1}, {"id": 99999}]), "pair", "numeric_value_out_of_range", "{id: 99999}"),
    (pa.array([1, -1]), "positive", "check_violation", "-1"),
    (pa.array([1, None]), "positive", "not_null_violation", "NULL"),
]


@pytest.mark.parametrize("kind", ["parquet", "stream"])
def test_a_value_that_does_not_fit_is_named(db, files, method, kind):
    db.execute(TYPES)
    for n, (values, sql_type, condition, shown) in enumerate(MISFITS):
        db.execute(f"CREATE TABLE t{n} (v {sql_type})")
        with raises(condition, match=f'column "v", row 2 of file "[^"]+": {shown}'):
            files.load(f"t{n}", {"v": values}, kind)
        assert db.value(f"SELECT count(*) FROM t{n}") == 0


# The second value cannot be kept, and this is what it becomes where rounding is allowed.
ROUNDED = [
    (pa.array([1.0, 2.5]), "integer", "2"),
    (pa.array([Decimal("1.0"), Decimal("1.5")]), "bigint", "2"),
    (pa.array([Decimal("1.250"), Decimal("1.255")]), "numeric(4,2)", "1.26"),
    (pa.array(["1.250", "1.255"]), "numeric(4,2)", "1.26"),
    (pa.array([1.25, 1.256]), "numeric(4,2)", "1.26"),
    (pa.array([100, 149]), "numeric(4,-2)", "100"),
    (pa.array([2**53, 2**53 + 1]), "float8", "9.007199254740992e+15"),
    (pa.array([0.5, 1 / 3]), "real", "0.33333334"),
    (pa.array([Decimal(1), Decimal("1." + "0" * 20 + "1")]), "float8", "1"),
    (pa.array([[1.0], [1.5]]), "int[]", "{2}"),
    (pa.array([{"id": 1.0}, {"id": 1.4}]), "pair", "(1,,)"),
    (pa.array([1.0, 1.4]), "positive", "1"),
    (pa.array([0, 1_600_000], pa.timestamp("us")), "timestamp(0)", "1970-01-01 00:00:02"),
    (pa.array([0, 1], pa.timestamp("s")), "date", "1970-01-01"),
    (pa.array(["2024-01-02 00:00:00", "2024-01-02T10:00"]), "date", "2024-01-02"),
    (pa.array(["10:00:00.123456000", "10:00:00.1234561"]), "time", "10:00:00.123456"),
    (pa.array([None, 1], pa.timestamp("s")), "time", "00:00:01"),
    (pa.array([1000, 1999], pa.timestamp("ns")), "timestamp", "1970-01-01 00:00:00.000001"),
    (pa.array([1000, 1999], pa.time64("ns")), "time", "00:00:00.000001"),
    (pa.array([1000, 1999], pa.duration("ns")), "interval", "00:00:00.000001"),
    (pa.array([(0, 0, 1000), (0, 0, 1999)], pa.month_day_nano_interval()), "interval", "00:00:00.000001"),
    (pa.array([1, 90_000], pa.duration("s")), "time", "01:00:00"),
    (pa.array([MOMENT, dt.datetime(2024, 3, 10, 2, 30)]), "timestamptz", "2024-03-10 03:30:00-04"),
]


def test_nothing_is_rounded_unless_that_is_allowed(db, files, method):
    db.execute(TYPES)
    db.set(timezone="America/New_York")
    for n, (values, sql_type, rounded) in enumerate(ROUNDED):
        db.execute(f"CREATE TABLE t{n} (v {sql_type}); RESET colonnade.round_file_values")
        with raises("data_exception", match='(?s)cannot hold the value exactly.*column "v", row 2'):
            files.load(f"t{n}", {"v": values}, "stream")
        db.execute("SET colonnade.round_file_values = on")
        files.load(f"t{n}", {"v": values}, "stream")
        assert as_text(db, f"t{n}")[1] == rounded, sql_type


def test_floats_keep_their_digits_whatever_the_session_prints(db, files):
    db.execute("CREATE TABLE t (v text, doc jsonb); SET extra_float_digits = -5")
    files.load("t", {"v": [1 / 3], "doc": [{"a": 1 / 3}]})
    assert db.rows("SELECT * FROM t") == [(str(1 / 3), {"a": 1 / 3})]


def test_a_map_that_repeats_a_key_needs_json(db, files):
    path = files.write({"v": pa.array([[("a", 1), ("b", 2), ("a", 3)]], pa.map_(pa.string(), pa.int8()))})
    with raises("duplicate_json_object_key_value", match='key "a"'):
        db.execute("SELECT * FROM colonnade.read_parquet(%s) AS (v jsonb)", [path])
    text = db.value("SELECT v::text FROM colonnade.read_parquet(%s) AS (v json)", [path])
    assert text == '{"a": 1, "b": 2, "a": 3}'


def test_a_character_cut_between_two_values_is_invalid(db, files, method):
    db.execute("CREATE TABLE t (v text)")
    with raises("character_not_in_repertoire"):
        files.load("t", {"v": pa.array([b"\xc3", b"\xa9"]).view(pa.string())}, "stream")


def test_types_without_an_assignment_cast_are_refused(db, files):
    db.execute("CREATE TABLE t (v date)")
    with raises("datatype_mismatch", match='(?s)column "v".*int64.*date'):
        files.load("t", {"v": [1]})


# A SQL type, its type in Parquet, and values.
EXPORTS = [
    ("boolean", pa.bool_(), ["t", "f"]),
    ("smallint", pa.int16(), ["-32768"]),
    ("integer", pa.int32(), ["2147483647"]),
    ("bigint", pa.int64(), ["-9223372036854775808"]),
    ("oid", pa.uint32(), ["4294967295"]),
    ("real", pa.float32(), ["NaN", "-0", "1e-45"]),
    ("double precision", pa.float64(), ["-Infinity", "0.1"]),
    ("numeric(12,2)", pa.decimal128(12, 2), ["-9999999999.99", "0"]),
    ("numeric(38,38)", pa.decimal128(38, 38), ["0." + "9" * 38, "0"]),
    ("numeric(60,5)", pa.decimal256(60, 5), ["-" + "9" * 55, "0.00001"]),
    ("numeric(9,9)", pa.decimal128(9, 9), ["0.5"]),
    ("numeric(5,1)", pa.string(), ["1.5", "NaN"]),
    ("numeric(2,-3)", pa.decimal128(38, 0), ["12000"]),
    ("numeric", pa.string(), ["1.500", "1e100", "Infinity"]),
    ("text", pa.string(), ["", "żółć", "x" * 100_000]),
    ("character varying(5)", pa.string(), ["abc"]),
    ("character(4)", pa.string(), ["a"]),
    ("name", pa.string(), ["n"]),
    ('"char"', pa.string(), ["c", r"\377"]),
    ("bytea", pa.binary(), [r"\x00ff"]),
    ("uuid", pa.uuid(), [str(AN_ID)]),
    ("json", pa.json_(), ['{"a":  1, "a": 2}']),
    ("jsonb", pa.json_(), ['{"a": [1.50, null]}', "null"]),
    ("date", pa.date32(), ["4713-01-01 BC", "5874897-12-31", "infinity", "-infinity"]),
    ("time(3) without time zone", pa.time64("us"), ["00:00:00.001", "23:59:59.999"]),
    ("time without time zone", pa.string(), ["12:00", "24:00"]),
    ("time with time zone", pa.string(), ["12:00+05:30"]),
    ("timestamp without time zone", pa.timestamp("us"), ["4713-01-01 BC", "200000-01-01", "infinity", "-infinity"]),
    ("timestamp with time zone", pa.timestamp("us", "UTC"), ["2024-02-29 12:00:00.000001+09"]),
    ("interval", pa.string(), ["-1 year 2 days -00:00:00.000001", "-1 day -1 hour", "infinity", "-infinity"]),
    ("interval hour", pa.string(), ["9000000 hours"]),
    ("inet", pa.string(), ["::1"]),
    ("point", pa.string(), ["(0.1,0.30000000000000004)"]),
    ("tsrange", pa.string(), ["[2024-01-02,2024-03-04)"]),
    ("bit(3)", pa.string(), ["101"]),
    ("mood", pa.string(), ["glad"]),
    ("mood[]", pa.list_(pa.string()), ["{sad,NULL}", "{}"]),
    ("numbers", pa.list_(pa.int32()), ["{1}"]),
    ("numbers[]", pa.list_(pa.list_(pa.int32())), ['{"{1,2}","{3}"}']),
    ("numbers[][]", pa.list_(pa.list_(pa.list_(pa.int32()))), ['{{"{1,2}","{3}"}}']),
    ("docs[]", pa.list_(pa.list_(pa.json_())), ['{"{1,2}","{3}"}']),
    ("integer[][]", pa.list_(pa.list_(pa.int32())), ["{{1,2},{3,NULL}}", "{}"]),
    ("bigint[]", pa.string(), ["{1}", "{{1},{2}}"]),
    ("text[]", pa.string(), ["[0:1]={a,b}"]),
    ("jsonb[]", pa.list_(pa.json_()), ['{"[1]",null,"null"}']),
    (
        "pair",
        pa.struct([("id", pa.int16()), ("name", pa.string()), ("day", pa.date32())]),
        ["(1,a,2024-01-02)", "(,,)"],
    ),
]


@pytest.mark.parametrize("file_format", ["parquet", "arrow"])
def test_export_then_import_loses_nothing(db, files, method, file_format):
    db.execute(TYPES)
    db.execute(f"CREATE TABLE t ({', '.join(f'c{n} {case[0]}' for n, case in enumerate(EXPORTS))})")
    with db.cursor().copy("COPY t FROM STDIN") as copy:
        # Enough rows to be sealed, and few that are toasted.
        for row in range(2000):
            copy.write_row(
                [([*values, None] if row < 5 else values[:2] * 3)[row % (len(values) + 1)] for *_, values in EXPORTS]
            )
    path = files.path("out")
    db.set(datestyle="SQL, DMY", intervalstyle="sql_standard", extra_float_digits=-3)
    assert db.value(f"SELECT colonnade.export_{file_format}('t', %s)", [path]) == 2000
    db.set(datestyle="ISO, MDY", intervalstyle="postgres", extra_float_digits=1)

    types = [file_type for _, file_type, _ in EXPORTS]
    if file_format == "arrow":
        types[[case[0] for case in EXPORTS].index("interval")] = pa.month_day_nano_interval()
    assert decode((files.folder / "out").read_bytes()).schema.types == types

    db.execute(f"CREATE TABLE same (LIKE t); SELECT colonnade.import_{file_format}('same', '{path}')")
    db.execute("SELECT colonnade.create_table_from('made', %s)", [path])
    assert as_text(db, "same", "same") == as_text(db, "t", "t") == as_text(db, "made", "made")
    declared = "SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0"
    assert db.column(declared + " ORDER BY attnum", ["made"]) == db.column(declared + " ORDER BY attnum", ["t"])


@pytest.mark.parametrize(
    "value", ["'NaN'::numeric(5,1)", "time '24:00'", "'{{1},{2}}'::int[]", "'294276-01-01'::timestamp"]
)
def test_a_query_cannot_export_what_the_file_type_cannot_hold(db, value):
    with raises("data_exception", match='(?s)column "v".*Row 1 has.*Cast the column to text'):
        copy_out(db, f"COPY (SELECT {value} AS v) TO STDOUT (FORMAT parquet)")


def test_a_recorded_type_that_is_gone_gives_way_to_the_natural_one(db, files):
    db.execute(f"{TYPES}; COPY (SELECT 'sad'::mood AS m) TO '{files.path('f')}' (FORMAT parquet); DROP TYPE mood")
    assert db.value("SELECT data_type FROM colonnade.parquet_schema(%s)", [files.path("f")]) == "text"


def test_text_is_converted_to_and_from_the_database_encoding(db, server, files):
    db.execute("CREATE DATABASE latin ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0")
    try:
        with server.connect("latin", client_encoding="UTF8") as latin:
            latin.execute('CREATE EXTENSION colonnade; CREATE TABLE t ("é" text) USING colonnade')
            columns = {"é": ["café"] * 2000}
            latin.execute("SELECT colonnade.import_parquet('t', %s)", [files.write(columns)])
            assert latin.rows('SELECT DISTINCT "é", octet_length("é") FROM t') == [("café", 4)]
            assert decode(copy_out(latin, "COPY t TO STDOUT (FORMAT arrow)")).to_pydict() == columns
            with raises("untranslatable_character"):
                latin.execute("SELECT colonnade.import_parquet('t', %s)", [files.write({"é": ["🎉"]})])
    finally:
        db.execute("DROP DATABASE latin WITH (FORCE)")


@pytest.mark.parametrize("seed", range(4))
def test_random_tables_pass_through_unchanged(db, files, method, seed):
    rng = random.Random(seed)
    makers = {
        pa.bool_(): lambda: rng.random() < 0.5,
        pa.int32(): lambda: rng.randrange(-(2**31), 2**31),
        pa.float32(): lambda: rng.randrange(-1000, 1000) / 8,
        pa.decimal128(18, 3): lambda: Decimal(rng.randrange(-(10**17), 10**17)).scaleb(-3),
        pa.string(): lambda: "é" * rng.randrange(3) + str(rng.randrange(10 ** rng.randrange(1, 6))),
        pa.binary(): lambda: rng.randbytes(rng.randrange(5)),
        pa.timestamp("us"): lambda: rng.randrange(-(2**55), 2**55),
        pa.list_(pa.int64()): lambda: [rng.choice([None, 1, -5]) for _ in range(rng.randrange(3))],
    }
    rows = rng.choice([1023, 1025, 5000])
    columns = {}
    for n, (file_type, make) in enumerate(makers.items()):
        share = rng.choice([0, 0.1, 1])
        columns[f"c{n}"] = pa.array([None if rng.random() < share else make() for _ in range(rows)], file_type)
    table = pa.table(columns)

    kind = KINDS[seed % 3]
    path = files.write(table, kind, **{"row_group_size" if kind == "parquet" else "max_chunksize": 700})
    described = db.rows(f"SELECT column_name, data_type FROM colonnade.{format_of(kind)}_schema(%s)", [path])
    db.execute(f"CREATE TABLE t ({', '.join(map(' '.join, described))})")
    with open(path, "rb") as file:
        assert (
            copy_in(db, f"COPY t FROM STDIN (FORMAT {format_of(kind)})", file.read(), piece=rng.choice([7, 4096]))
            == rows
        )
    for file_format in ("parquet", "arrow"):
        assert decode(copy_out(db, f"COPY t TO STDOUT (FORMAT {file_format})")).equals(table)
