"""Files that are not what they should be get an error that names the cause, and load nothing."""

import base64
import gzip
import io
import random
import struct
from functools import partial
from pathlib import Path

import psycopg
import pyarrow as pa
import pyarrow.parquet as pq
import pyarrow.parquet.encryption as encryption
import pytest

from support import raises
from support.files import copy_in, copy_out, encode, format_of

FUZZ_SEEDS = Path(__file__).parents[2] / "unit/fuzz/corpus/file"
KINDS = ["parquet", "stream", "file"]
TABLE = pa.table(
    {
        "id": range(60),
        "name": [None if i % 7 == 0 else f"name {i % 9}" for i in range(60)],
        "code": pa.array([f"c{i % 3}" for i in range(60)]).dictionary_encode(),
        "long": pa.array([f"a value of more than twelve bytes {i}" for i in range(60)], pa.string_view()),
        "tags": [[i] * (i % 3) for i in range(60)],
        "doc": [{"a": i, "b": [str(i)]} for i in range(60)],
    }
)


@pytest.fixture
def load(db):
    """Imports bytes into a table with TABLE's columns, which must stay empty."""
    db.execute("CREATE TABLE t (id int8, name text, code text, long text, tags int8[], doc jsonb) USING colonnade")
    yield lambda data, kind: copy_in(db, f"COPY t FROM STDIN (FORMAT {format_of(kind)})", data)
    assert db.value("SELECT count(*) FROM t") == 0


@pytest.mark.parametrize(
    ("data", "kind", "cause"),
    [
        (b"", "parquet", "empty"),
        (b"id,name\n1,a\n", "parquet", "not in Parquet format"),
        (b"id,name\n1,a\n", "stream", "not in Arrow format"),
        (encode(TABLE, "file"), "parquet", "It is in Arrow format"),
        (encode(TABLE), "stream", "It is in Parquet format"),
        (gzip.compress(encode(TABLE), mtime=0), "parquet", "compressed as a whole"),
        (b"FEA1\0\0\0\0", "file", "version 1 of Feather"),
        (encode(TABLE, "stream") * 2, "stream", "More data follows"),
    ],
    ids=range(8),
)
def test_wrong_format(db, files, load, data, kind, cause):
    with raises("bad_copy_file_format", match=cause):
        db.execute(f"SELECT colonnade.import_{format_of(kind)}('t', %s)", [files.save(data)])


@pytest.mark.parametrize("kind", KINDS)
def test_truncated(load, kind):
    data = encode(TABLE, kind)
    for length in [*range(8, len(data), 97), *range(len(data) - 12, len(data))]:
        with raises("bad_copy_file_format", match="is truncated"):
            load(data[:length], kind)


class PlainKeys(encryption.KmsClient):
    def wrap_key(self, key, _):
        return base64.b64encode(key)


@pytest.mark.parametrize("plaintext_footer", [False, True])
def test_encrypted(db, files, load, plaintext_footer):
    settings = encryption.EncryptionConfiguration("key", column_keys={"key": ["id"]}, plaintext_footer=plaintext_footer)
    factory = encryption.CryptoFactory(lambda _: PlainKeys())
    sink = io.BytesIO()
    properties = factory.file_encryption_properties(encryption.KmsConnectionConfig(), settings)
    pq.write_table(TABLE.select(["id", "name"]), sink, encryption_properties=properties)
    with raises("feature_not_supported", match="is encrypted"):
        load(sink.getvalue(), "parquet")
    if plaintext_footer:
        names = db.column("SELECT * FROM colonnade.read_parquet(%s) AS (name text)", [files.save(sink.getvalue())])
        assert names == TABLE["name"].to_pylist()


def test_our_parquet_pages_have_checksums(db, load):
    data = copy_out(db, "COPY (SELECT 123456789::int8 AS id) TO STDOUT (FORMAT parquet, COMPRESSION none)")
    with raises("bad_copy_file_format", match="(?s)is damaged.*checksum"):
        load(data.replace(struct.pack("<q", 123456789), struct.pack("<q", 123456780), 1), "parquet")


def test_an_offset_that_leads_astray(load):
    data = encode({"name": ["aaaaa", "bbbbbb", "c"]}, "stream")
    with raises("bad_copy_file_format", match='(?s)is damaged.*column "name", row 1'):
        load(data.replace(struct.pack("<4i", 0, 5, 11, 12), struct.pack("<4i", 0, 1 << 30, 11, 12)), "stream")


def damaged(sound, rng):
    data = bytearray(sound)
    for _ in range(rng.randint(1, 3)):
        data[rng.randrange(len(data))] = rng.choice([0, 0x7F, 0xFF, rng.randrange(256)])
    return data


def is_refused(db, load):
    try:
        with db.transaction(force_rollback=True):
            load()
    except psycopg.Error as error:
        assert error.sqlstate not in (None, "XX000"), error
        return True
    return False


@pytest.mark.parametrize("kind", KINDS)
def test_random_damage_never_crashes(db, load, kind):
    rng = random.Random(kind)
    sound = encode(TABLE, kind, compression="none" if kind == "parquet" else None)
    db.set(**{"colonnade.file_memory_limit": "16MB"})
    assert sum(is_refused(db, partial(load, damaged(sound, rng), kind)) for _ in range(400)) > 100


@pytest.mark.parametrize(
    "seed", sorted(set(FUZZ_SEEDS.glob("*.*")) - set(FUZZ_SEEDS.glob("*.avro"))), ids=lambda path: path.name
)
def test_damaged_values_of_every_type_never_crash(db, files, seed):
    rng, sound = random.Random(seed.name), seed.read_bytes()
    db.set(**{"colonnade.file_memory_limit": "16MB", "colonnade.round_file_values": "on"})
    assert db.value("SELECT colonnade.create_table_from('t', %s)", [files.save(sound)]) in (3, 90)
    statement = f"COPY t FROM STDIN (FORMAT {format_of(seed.suffix[1:])})"
    assert sum(is_refused(db, partial(copy_in, db, statement, damaged(sound, rng))) for _ in range(150)) > 0
    db.execute("SELECT colonnade.create_foreign_table_from('scanned', %s)", [files.save(sound, "scanned")])

    def scan():
        files.save(damaged(sound, rng), "scanned")
        db.execute("SELECT count(t::text) FROM (TABLE scanned OFFSET 0) t")

    assert sum(is_refused(db, scan) for _ in range(60)) > 0


@pytest.mark.parametrize("kind", KINDS)
def test_a_small_file_cannot_take_much_memory(db, load, kind):
    data = encode({"name": ["x" * 20_000_000]}, kind, compression="zstd")
    db.set(**{"colonnade.file_memory_limit": "8MB"})
    with raises("program_limit_exceeded", match="(?s)too much memory.*8 MB"):
        load(data, kind)


def test_some_columns_of_an_arrow_file_count_against_the_memory_limit(db, files):
    source = f"colonnade.read_arrow('{files.write({'id': [1], 'name': ['x' * 10_000_000]}, 'file')}')"
    db.set(**{"colonnade.file_memory_limit": "8MB"})
    assert db.value(f"SELECT id FROM {source} AS (id int)") == 1
    with raises("program_limit_exceeded", match="too much memory"):
        db.execute(f"SELECT name FROM {source} AS (name text)")


def test_a_footer_counts_against_the_memory_limit(db, load):
    data = encode({"id": range(3000)}, row_group_size=1)
    db.set(**{"colonnade.file_memory_limit": "2MB"})
    with raises("program_limit_exceeded", match="too much memory"):
        load(data, "parquet")


def test_memory_follows_the_batch_and_not_the_row_group(db, files):
    path = files.write({"name": [f"{i:0>1000}" for i in range(100_000)]}, compression="zstd")
    db.set(**{"colonnade.file_memory_limit": "64MB"})
    assert db.value("SELECT sum(length(name)) FROM colonnade.read_parquet(%s) AS (name text)", [path]) == 10**8


def test_values_that_do_not_repeat_are_not_copied_into_a_dictionary(db, files):
    path = files.write({"name": [letter * 5_000_000 for letter in "abcd"]}, compression="zstd")
    db.set(**{"colonnade.file_memory_limit": "70MB"})
    assert db.value("SELECT sum(length(name)) FROM colonnade.read_parquet(%s) AS (name text)", [path]) == 2 * 10**7


def nested(depth):
    array = pa.array([1])
    for _ in range(depth):
        array = pa.StructArray.from_arrays([array], ["a"])
    return {"doc": array}


def parquet_with_groups(depth):
    """A footer whose schema is one chain of groups, written by hand since no writer goes so deep."""

    def varint(n):
        return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)

    group, leaf = b"\x35\x00\x18\x03doc\x15\x02\x00", b"\x15\x02\x25\x00\x18\x01a\x00"
    footer = b"\x15\x02\x19\xfc" + varint(depth + 2) + group * (depth + 1) + leaf + b"\x16\x00\x19\x0c\x00"
    return b"PAR1" + footer + struct.pack("<i", len(footer)) + b"PAR1"


def test_nesting_has_a_limit(db, load):
    for kind in KINDS:
        with db.transaction(force_rollback=True):
            assert load(encode(nested(60), kind), kind) == 1
        with raises("program_limit_exceeded", match="(?s)nested too deeply.*60 levels"):
            load(encode(nested(61), kind), kind)
    with raises("program_limit_exceeded", match="nested too deeply"):
        load(parquet_with_groups(200_000), "parquet")
