"""Every type comes back as it went in, wherever the table keeps it."""

import pytest

from support import raises
from support.scans import compare_by
from support.shapes import SHAPES, every_shape, fill

# A type, a value for the number `k`, and the type's awkward values.
TYPES = [
    ("bool", "k % 3 = 0", []),
    ('"char"', "k % 127 + 1", [r"\377", ""]),
    ("int2", "k - 700", ["-32768", "32767"]),
    ("int4", "k * 1000 - 70000", ["-2147483648", "2147483647"]),
    ("int8", "k::int8 << 40", ["-9223372036854775808", "9223372036854775807"]),
    ("oid", "k::int8 * 900000", ["0", "4294967295"]),
    ("xid8", "k::text", ["18446744073709551615"]),
    ("tid", "format('(%s,%s)', k, k % 9)", ["(4294967295,65535)"]),
    ("float4", "k / 8.0", ["NaN", "-0", "Infinity", "-Infinity", "1e-45", "3.4028235e38"]),
    ("float8", "k / 100.0", ["NaN", "-0", "Infinity", "-Infinity", "5e-324", "1.7976931348623157e308"]),
    ("float8", "sqrt(k)", []),
    ("numeric(12, 2)", "k / 7.0", ["NaN", "-9999999999.99", "0"]),
    ("numeric", "round(k / 7.0, k % 5)", ["NaN", "Infinity", "-Infinity", "0.000", "1e100", "1e-100", "9" * 19]),
    ("money", "k / 4.0", ["-92233720368547758.08"]),
    ("date", "date '2020-01-01' + k", ["infinity", "-infinity", "4713-01-01 BC"]),
    ("time", "time '0:00' + k * interval '1.5 s'", ["24:00"]),
    ("timetz", "timetz '0:00+03' + k * interval '1 s'", ["24:00-15:59"]),
    ("timestamp", "timestamp '2020-01-01' + k * interval '1 min'", ["infinity", "-infinity"]),
    ("timestamptz", "to_timestamp(k * 86400.5)", ["infinity", "294276-12-31 23:59:59+00"]),
    ("interval", "make_interval(0, k, 0, -k, secs => k)", ["infinity", "24 hours", "1 day"]),
    ("text", "'https://example.com/ä/' || k", ["", " ", "😀", "x" * 126, "x" * 127]),
    ("text", "md5(k::text)", []),
    ("varchar(20)", "k", [""]),
    ("char(8)", "k", ["", " a"]),
    ("name", "'name_' || k", ["", "n" * 63]),
    ("bytea", "int8send(k)", ["", r"\x00", r"\xff00ff"]),
    ("bit(12)", "k", []),
    ("varbit", "repeat('10', k % 9)", [""]),
    ("uuid", "md5(k::text)", []),
    ("inet", "inet '10.0.0.0' + k", ["::1/64"]),
    ("macaddr", "left(md5(k::text), 12)", []),
    ("macaddr8", "left(md5(k::text), 16)", []),
    ("pg_lsn", "pg_lsn '0/0' + k", ["FFFFFFFF/FFFFFFFF"]),
    ("json", "json_build_object('k', k)", ["null", " [ ] "]),
    ("jsonb", "jsonb_build_object('k', ARRAY[k, k])", ["null", "1.50"]),
    ("tsvector", "to_tsvector('simple', 'word ' || k)", [""]),
    ("point", "point(k, -k)", ["(NaN,-0)"]),
    ("box", "box(point(k, k), point(0, 0))", []),
    ("polygon", "polygon(box(point(k, k), point(0, 0)))", []),
    ("int4range", "int4range(0, k)", ["empty", "(,)"]),
    ("int8multirange", "int8multirange(int8range(0, k), int8range(9000, 9001))", ["{}"]),
    ("int4[]", "ARRAY[k, NULL, -k]", ["{}", "[2:3][0:0]={{1},{2}}"]),
    ("float8[]", "array_fill(k, ARRAY[k % 20])", []),
    ("text[]", "ARRAY[k::text, '']", ["{NULL}"]),
    ("mood", "(enum_range(NULL::mood))[k % 2 + 1]", []),
    ("pair", "ROW(k, k::text)", ["(,)"]),
    ("price", "k / 4.0", ["NaN"]),
    ("ratio", "k / 4.0", ["-0"]),
]

# For row `i`: the number `k` that its values are made from, and whether it has awkward values instead.
PATTERNS = {
    "constant": ("7", "false"),
    "ascending": ("i", "false"),
    "runs": ("i / 100", "false"),
    "few values": ("abs(hashint4(i)) % 5", "false"),
    "scattered with NULLs": ("CASE WHEN i % 3 > 0 THEN abs(hashint4(i)) % 4000 END", "false"),
    "mostly NULL": ("CASE WHEN i % 500 = 0 THEN i END", "false"),
    "all NULL": ("NULL::int", "false"),
    "some awkward": ("i", "i % 97 < 8"),
}
ROWS = 1200


def value_of(type_name, expression, awkward):
    special = "".join(f"WHEN awkward AND i % {len(awkward)} = {n} THEN '{text}' " for n, text in enumerate(awkward))
    return f"CASE {special} WHEN k IS NOT NULL THEN ({expression})::{type_name} END"


def test_every_type_in_every_pattern_and_shape(db):
    db.execute("""
        CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TYPE pair AS (a int, b text);
        CREATE DOMAIN price AS numeric(10, 2); CREATE DOMAIN ratio AS float4""")
    columns = ", ".join(f"({value_of(*entry)})::{entry[0]} AS c{n}" for n, entry in enumerate(TYPES))
    for pattern, (number, awkward) in PATTERNS.items():
        db.execute(f"""
            CREATE TABLE source AS SELECT i AS id, {columns}
            FROM generate_series(1, {ROWS}) i, LATERAL (SELECT {number} AS k, {awkward} AS awkward OFFSET 0) s""")
        for shape in SHAPES if pattern == "some awkward" else ["loaded"]:
            db.execute("CREATE TABLE t (LIKE source, PRIMARY KEY (id)) USING colonnade")
            fill(db, "t", "SELECT * FROM source", shape)
            # `*=` compares bytes. Rows that are asked for out of order are decoded one by one.
            scanned = "SELECT count(*) FROM t FULL JOIN source s USING (id) WHERE t *= ROW(s.*)::t"
            fetched = """
                SELECT count(*) FROM (SELECT * FROM source ORDER BY hashint4(id) LIMIT 300) s
                WHERE (SELECT t FROM t WHERE t.id = s.id) *= ROW(s.*)::t"""
            assert (db.value(scanned), db.value(fetched)) == (ROWS, 300), (pattern, shape)
            db.execute("DROP TABLE t")
        db.execute("DROP TABLE source")


def noise(length, seed="i"):
    """Bytes that don't compress."""
    block = f"sha256(int8send(({seed}) * 100000::int8 + n))"
    blocks = f"SELECT string_agg({block}, '') FROM generate_series(0, ({length}) / 32) n"
    return f"substr(({blocks}), 1, {length})"


@every_shape
def test_large_values(twin, shape):
    twin.execute("CREATE TABLE t (id int PRIMARY KEY, v int, packable text, noise bytea)")
    length = (
        "CASE WHEN i % 10 = 0 THEN (ARRAY[1990, 2100, 3990, 4100, 7900, 8001, 8200, 40000])[i / 10 % 8 + 1] ELSE i END"
    )
    fill(twin, "t", f"SELECT i, 0, repeat('x', {length}), {noise(length)} FROM generate_series(1, 400) i", shape)
    check = "SELECT id, v, md5(packable), md5(noise), length(noise), substr(noise, 3000, 5) FROM t"
    twin.execute(check)
    for change in [
        "UPDATE t SET v = 1",
        "UPDATE t SET id = -id WHERE id % 20 = 0",
        "UPDATE t SET noise = noise || noise, packable = NULL WHERE id % 30 = 0",
        "INSERT INTO t SELECT id + 1000, v, packable, noise FROM t",
        "DELETE FROM t WHERE id BETWEEN 1 AND 200",
        "VACUUM t",
        "VACUUM FULL t",
    ]:
        twin.execute(change)
        twin.execute(check)


def test_a_value_of_many_megabytes(twin):
    twin.execute("CREATE TABLE t AS SELECT 1 AS id, repeat('abc', 10000000) AS body")
    twin.execute("UPDATE t SET id = 2")
    assert twin.execute("SELECT length(body), right(body, 4) FROM t") == [("30000000", "cabc")]


def toast_values(db):
    toast_table = db.value("SELECT reltoastrelid::regclass::text FROM pg_class WHERE relname = 't'")
    return db.value(f"SELECT count(DISTINCT chunk_id) FROM {toast_table}")


@every_shape
def test_large_values_go_with_their_rows(db, shape):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, v int, a bytea) USING colonnade")
    fill(db, "t", f"SELECT i, 0, CASE WHEN i % 10 = 0 THEN {noise(9000)} END FROM generate_series(1, 400) i", shape)
    db.execute("UPDATE t SET v = 1 WHERE id > 200")
    db.execute("INSERT INTO t SELECT * FROM t ON CONFLICT DO NOTHING")
    assert toast_values(db) == 40
    db.execute("UPDATE t SET a = '' WHERE id <= 100")
    db.execute("DELETE FROM t WHERE id BETWEEN 151 AND 250")
    assert toast_values(db) == 20


@every_shape
def test_large_values_of_a_dropped_column_go_with_their_rows(db, shape):
    db.execute("CREATE TABLE t (id int, a bytea) USING colonnade")
    fill(db, "t", f"SELECT i, CASE WHEN i % 10 = 0 THEN {noise(9000)} END FROM generate_series(1, 400) i", shape)
    db.execute("ALTER TABLE t DROP COLUMN a")
    db.execute("DELETE FROM t WHERE id <= 200")
    db.execute("VACUUM t")
    db.execute("DELETE FROM t")
    assert toast_values(db) == 0


@every_shape
def test_rows_that_nearly_fill_a_page(twin, shape):
    twin.execute("CREATE TABLE t (id int PRIMARY KEY, v int, body bytea STORAGE PLAIN)")
    half_packable = f"{noise(4000)} || repeat('x', 3824 + i)::bytea"  # Up to the 8,160 bytes that heap allows.
    fill(twin, "t", f"SELECT i, 0, {half_packable} FROM generate_series(1, 300) i", shape)
    twin.execute("UPDATE t SET v = 1 WHERE id > 200")
    twin.execute("UPDATE t SET v = v + 1 WHERE id > 250")
    twin.execute("SELECT id FROM t WHERE id > 280 FOR UPDATE")
    assert twin.compare("UPDATE t SET body = body || 'x' WHERE id = 300").sqlstate == "54000"
    assert twin.compare("INSERT INTO t SELECT id + 300, v, body || 'x' FROM t").sqlstate == "54000"
    twin.execute("VACUUM t")
    compare_by(twin, "Index Scan", "SELECT id, v, md5(body) FROM t ORDER BY id")


def test_a_row_of_noise_that_is_too_big_is_refused(db):
    db.execute("CREATE TABLE t (body bytea STORAGE PLAIN) USING colonnade")
    db.execute(f"INSERT INTO t SELECT {noise(8080, 1)}")
    with raises("program_limit_exceeded", match="row is too big"):
        db.execute(f"INSERT INTO t SELECT {noise(8200, 1)}")


@pytest.mark.parametrize("shape", ["loaded", "sealed"])
def test_no_column_and_the_most_columns(twin, shape):
    twin.execute("CREATE TABLE narrow (); INSERT INTO narrow SELECT FROM generate_series(1, 1500)")
    twin.execute("DELETE FROM narrow WHERE ctid = (SELECT min(ctid) FROM narrow)")
    twin.execute("VACUUM narrow")
    assert twin.execute("SELECT count(*) FROM narrow") == [("1499",)]

    twin.execute(f"CREATE TABLE t (id int PRIMARY KEY, {', '.join(f'c{n} int' for n in range(1599))})")
    values = ", ".join(f"nullif(i % {n + 2}, 0)" for n in range(1599))
    fill(twin, "t", f"SELECT i, {values} FROM generate_series(1, 330) i", shape)
    twin.execute("UPDATE t SET c1598 = -1 WHERE id % 50 = 0")
    twin.execute("SELECT md5(t::text) FROM t")
    compare_by(twin, "Index Scan", "SELECT c1598, c0 FROM t WHERE id IN (1, 100, 330)")
