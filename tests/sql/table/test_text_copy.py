"""COPY FROM in the text and CSV formats gives heap's values and errors, though most lines go by the vector."""

import random

import psycopg
import pytest

from support.files import copy_in
from support.writes import contents, copied_by_vector, is_sound

# For each type: common spellings, rare ones, and wrong ones.
VALUES = {
    "smallint": (["0", "-7", "32767", "007"], ["-32768", " 5", "+5", "0x1f", "1_000"], ["32768", "1.0", "-", ""]),
    "bigint": (["9223372036854775807", "-1"], ["-9223372036854775808"], ["9223372036854775808", "1" * 21]),
    "real": (["1.5", "-0", "1e-3", "16777217", ".5", "5."], ["NaN", "-inf", "1e-40", "+1"], ["1e39", "1e-60", "1e"]),
    "float8": (["0.1", "1E300", "2.2250738585072011e-308"], ["Infinity", "0x10", "1 "], ["1e309", "1,5"]),
    "numeric": (["1.50", "-0.00", "12", ".5", "5."], ["NaN", "1e5", "0." + "3" * 30, "9" * 19], [".", "1.2.3"]),
    "numeric(5, 2)": (["999.99", "-1", "0.5", "0001.1"], ["1.005", "NaN"], ["1000", "999.995"]),
    "numeric(3, -1)": (["120", "5"], ["9990"], ["9995"]),
    "boolean": (["t", "false", "TRUE", "0"], ["yes", " f", "on"], ["2", "tr ue"]),
    "date": (
        ["2024-02-29", "0001-01-01", "9999-12-31"],
        ["infinity", "1/2/2003", "2024-2-3"],
        ["2023-02-29", "0000-01-01"],
    ),
    "timestamp(3)": (
        ["2024-03-31 01:30:00", "1999-12-31T23:59:59.125"],
        [
            "2024-01-01 24:00:00",
            "2024-01-01 00:00:60",
            "2024-01-01 00:00:00.0005",
            "2024-01-01 01:02:03+05",
            "2024-01-01",
        ],
        ["2024-01-01 25:00:00", "2024-13-01 00:00:00"],
    ),
    "timestamptz": (
        ["2024-03-31 01:30:00", "2024-10-27 01:30:00.5", "1800-01-01T00:00:00Z", "2024-01-01 00:00:00-03:30"],
        ["2024-01-01 00:00:00+0530", "2024-01-01 00:00:00 EST", "epoch"],
        ["2024-01-01 00:00:00+16"],
    ),
    "text": (
        ["", "plain", "a,b;c\td", 'say "so"', "two\nlines\r\n", "\\N", "back\\", "größe"],
        ["\\.", "x" * 9000],
        [],
    ),
    "varchar(3)": (["abc", ""], ["äöü", "ab   "], ["abcd"]),
    "jsonb": (['{"a": [1, "b"]}'], ["null"], ["{"]),
    "positive": (["1", "2"], [" 3"], ["0"]),
}
COLUMNS = ", ".join(f"c{number} {name}" for number, name in enumerate(VALUES))


def csv_field(value, rng, delimiter=",", escape='"', null=""):
    if value is None:
        return null
    if value != null and not set(value) & {delimiter, '"', "\n", "\r", "\\"} and rng.random() < 0.8:
        return value
    return '"' + "".join(escape + letter if letter in ('"', escape) else letter for letter in value) + '"'


def text_field(value, rng):
    if value is None:
        return "\\N"
    for letter, escape in (("\\", "\\\\"), ("\n", "\\n"), ("\r", "\\r"), ("\t", rng.choice(["\\t", "\\\t"]))):
        value = value.replace(letter, escape)
    return value.replace("p", "\\160") if rng.random() < 0.01 else value


# The options, the delimiter, the end of a line, the encoding, and what writes a field.
DIALECTS = {
    "text": ("FORMAT text", "\t", "\n", "utf-8", text_field),
    "CSV": ("FORMAT csv", ",", "\n", "utf-8", csv_field),
    "spreadsheet": ("FORMAT csv, HEADER", ",", "\r\n", "utf-8-sig", csv_field),
    "Windows": (
        "FORMAT csv, HEADER, DELIMITER ';', ENCODING 'win1252'",
        ";",
        "\r\n",
        "cp1252",
        lambda value, rng: csv_field(value, rng, ";"),
    ),
    "old Mac": (
        "FORMAT csv, ESCAPE '\\', NULL 'NA'",
        ",",
        "\r",
        "utf-8",
        lambda value, rng: csv_field(value, rng, escape="\\", null="NA"),
    ),
}


def random_file(dialect, rng, wrong_share=0.0, rows=3000):
    options, delimiter, line_end, encoding, write_field = DIALECTS[dialect]

    def value(common, rare, wrong):
        draw = rng.random()
        if wrong and draw < wrong_share:
            return rng.choice(wrong)
        return rng.choice(rare if draw > 0.999 else [*common, None])

    lines = [delimiter.join(write_field(value(*kinds), rng) for kinds in VALUES.values()) for _ in range(rows)]
    text = line_end.join(["header"] * ("HEADER" in options) + lines) + rng.choice([line_end, ""])
    return options, text.encode(encoding)


def outcome(session, statement, data, piece=1 << 20):
    try:
        return copy_in(session, statement, data, piece)
    except psycopg.Error as error:
        facts = error.diag
        return facts.sqlstate, facts.message_primary, facts.message_detail, facts.context


def compare(twin, statement, data, piece=1 << 20):
    """Returns the outcome, and how many rows went by the vector."""
    with copied_by_vector(twin.colonnade) as counts:
        actual = outcome(twin.colonnade, statement, data, piece)
    assert actual == outcome(twin.heap, statement, data, piece)
    twin.execute(contents())
    # PostgreSQL 17 reads every line itself.
    return actual, sum(counts) if twin.colonnade.info.server_version >= 180000 else float("inf")


@pytest.fixture
def typed(twin):
    twin.execute(f"CREATE DOMAIN positive AS int CHECK (VALUE > 0); CREATE TABLE t (id serial, {COLUMNS})")
    twin.set(timezone="Europe/Lisbon", datestyle="ISO, DMY")
    return twin


TARGET = f"t ({', '.join(f'c{number}' for number in range(len(VALUES)))})"


@pytest.mark.parametrize("dialect", DIALECTS)
def test_values(typed, dialect):
    rng = random.Random(dialect)
    for piece in (1 << 20, 8191):
        options, data = random_file(dialect, rng)
        rows, by_vector = compare(typed, f"COPY {TARGET} FROM STDIN ({options})", data, piece)
        assert rows == 3000
        assert by_vector > 2000
    assert is_sound(typed.colonnade)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_wrong_values(typed, dialect):
    rng = random.Random(dialect)
    for _ in range(6):
        options, data = random_file(dialect, rng, wrong_share=0.0001, rows=2000)
        compare(typed, f"COPY {TARGET} FROM STDIN ({options})", data)
        typed.execute("SELECT setval('t_id_seq', 1)")
    options, data = random_file(dialect, rng, wrong_share=0.0003)
    rows, by_vector = compare(typed, f"COPY {TARGET} FROM STDIN ({options}, ON_ERROR ignore)", data)
    assert rows < 3000
    assert by_vector > 1000


@pytest.mark.parametrize(
    "line",
    ["7,x", "5000,", "5000,x,y", "5000", '5000,"x', "5000,x\r", "5000,\xff", "5000,\0", "-1,x", "100000,x", "", "\\."],
    ids=repr,
)
def test_a_wrong_line_is_named_by_its_number(twin, line):
    twin.execute("""CREATE TABLE t (id int PRIMARY KEY CHECK (id >= 0), note text NOT NULL) PARTITION BY RANGE (id);
                    CREATE TABLE low PARTITION OF t FOR VALUES FROM (MINVALUE) TO (1000);
                    CREATE TABLE high PARTITION OF t FOR VALUES FROM (1000) TO (100000)""")
    lines = [f'{n},"a\nb"' if n % 9 == 0 else f"{n},a" for n in range(3000)]
    lines[2500] = line
    result, _ = compare(twin, "COPY t FROM STDIN (FORMAT csv)", "\n".join([*lines, ""]).encode("latin-1"))
    assert result == 2500 if line == "\\." and twin.heap.info.server_version < 180000 else "line" in result[3]


def test_forced_nulls_defaults_and_the_end_marker(twin):
    twin.execute("CREATE TABLE t (a text, b text, gone int, fixed int DEFAULT 4, day date DEFAULT now(), nothing int)")
    twin.execute("ALTER TABLE t DROP gone")
    options = "FORMAT csv, FORCE_NULL (a), FORCE_NOT_NULL (b)"
    assert compare(twin, f"COPY t (b, a) FROM STDIN ({options})", b',\n"",""\nx"y,"z,"a"b\n' * 1000)[1] > 2000
    assert compare(twin, "COPY t (a) FROM STDIN", b"x\n" * 1000 + b"\\.\nlater\n")[0] == 1000


def test_rows_keep_their_order_around_those_left_to_postgresql(db):
    db.execute("CREATE TABLE t (id int, note text) USING colonnade")
    lines = (f"{n}\t{'x' * 9000 if n % 700 == 0 else ''}\n" for n in range(5000))
    copy_in(db, "COPY t FROM STDIN", "".join(lines).encode())
    assert db.column("SELECT id FROM t ORDER BY ctid") == list(range(5000))


def test_small_batches_write_little_more_wal_than_on_heap(twin):
    def wal_bytes(session):
        start = session.value("SELECT pg_current_wal_insert_lsn()")
        for batch in range(200):
            copy_in(session, "COPY t FROM STDIN", "".join(f"{batch * 20 + n}\tv{n}\n" for n in range(20)).encode())
        return session.value("SELECT pg_current_wal_insert_lsn() - %s", [start])

    twin.execute("CREATE TABLE t (id int, note text)")
    assert wal_bytes(twin.colonnade) < 2 * wal_bytes(twin.heap)
    twin.execute(contents())


@pytest.mark.parametrize("kind", ["text", "parquet"])
@pytest.mark.parametrize(
    "watcher",
    [
        "ALTER TABLE rest ADD CHECK (id = currval('t_id_seq'))",
        """CREATE FUNCTION test() RETURNS trigger LANGUAGE plpgsql
               AS $$BEGIN ASSERT NEW.id = currval('t_id_seq'); RETURN NEW; END$$;
           CREATE TRIGGER testing BEFORE INSERT ON rest FOR EACH ROW EXECUTE FUNCTION test()""",
    ],
    ids=["check", "trigger"],
)
def test_a_partition_sees_the_sequence_at_its_own_row(db, watcher, kind):
    db.execute(f"""CREATE TABLE t (id serial, n int) PARTITION BY LIST (n) USING colonnade;
                   CREATE TABLE rest PARTITION OF t DEFAULT; {watcher}""")
    with db.cursor().copy(f"COPY (SELECT generate_series(1, 3000) AS n) TO STDOUT (FORMAT {kind})") as copy:
        data = b"".join(copy)
    assert copy_in(db, f"COPY t (n) FROM STDIN (FORMAT {kind})", data) == 3000


def test_an_error_in_a_default_shows_its_line(twin):
    twin.execute("CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY (MAXVALUE 500), n int)")
    result, _ = compare(twin, "COPY t (n) FROM STDIN", b"1\n" * 1000)
    assert result[3] == 'COPY t, line 501: "1"'


def test_a_foreign_partition_still_gets_batches(db):
    db.execute(f"""
        CREATE EXTENSION postgres_fdw;
        CREATE SERVER here FOREIGN DATA WRAPPER postgres_fdw
            OPTIONS (host '{db.info.host}', port '{db.info.port}', dbname '{db.info.dbname}', batch_size '1000');
        CREATE USER MAPPING FOR CURRENT_USER SERVER here OPTIONS (user '{db.info.user}');
        CREATE TABLE far (id int, kind int) USING heap;
        CREATE TABLE t (id int, kind int) PARTITION BY LIST (kind) USING colonnade;
        CREATE TABLE rest PARTITION OF t DEFAULT;
        CREATE FOREIGN TABLE away PARTITION OF t FOR VALUES IN (0) SERVER here OPTIONS (table_name 'far')""")
    copy_in(db, "COPY t FROM STDIN", "".join(f"{n}\t{n % 100}\n" for n in range(100000)).encode())
    rows, statements = db.rows("SELECT count(*), count(DISTINCT cmin::text) FROM far")[0]
    assert rows == 1000
    assert statements < 150
