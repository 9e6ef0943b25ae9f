"""VACUUM moves values from old row groups to new ones as vectors, and unchanged columns as bytes."""

import pytest

from support.files import copy_in

COLUMNS = {
    "id": "i",
    "counter": "0",
    "small": "nullif(i % 7, 0)::int2",
    "ratio": "(i / 8.0)::float4",
    "price": "(i / 4.0)::numeric(10, 2)",
    "mixed": "CASE i % 5 WHEN 0 THEN NULL WHEN 1 THEN i / 3.0 ELSE round(i / 7.0, i % 4) END",
    "few": "(ARRAY[1.5, 2.25, NULL, 'NaN'])[1 + i % 4]",
    "kind": "(ARRAY['air', 'rail', NULL])[1 + i % 3]",
    "key": "md5(i::text)::uuid",
    "body": "CASE WHEN i % 500 = 0 THEN (SELECT string_agg(md5((i + j)::text), '') FROM generate_series(1, 400) j) "
    "WHEN i % 501 = 0 THEN repeat('long', 5000) ELSE i::text END",
}
CHANGES = {
    "one column": "UPDATE t SET counter = id WHERE id % 10 = 0",
    "late rows": "UPDATE t SET kind = NULL, mixed = -mixed, ratio = '-0', body = 'short' WHERE id > 2500",
    "equal but not the same": "UPDATE t SET few = few + 0.000, ratio = -ratio * 0 WHERE id % 10 = 0",
    "no value": "UPDATE t SET id = id",
    "last row deleted": "UPDATE t SET counter = 1 WHERE id % 10 = 0; DELETE FROM t WHERE id = 3000",
    "rows deleted": "DELETE FROM t WHERE id % 3 = 0",
    "columns changed": "ALTER TABLE t DROP body, DROP small, ADD later float4 DEFAULT 1.5, ADD empty text; "
    "UPDATE t SET counter = 1 WHERE id % 7 = 0",
}


def create(session, options=""):
    columns = ", ".join(f"{value} AS {name}" for name, value in COLUMNS.items())
    session.execute(f"CREATE TABLE t {options} AS SELECT {columns} FROM generate_series(1, 3000) i")
    session.execute("VACUUM t")


@pytest.mark.parametrize("change", CHANGES)
def test_sealing_keeps_every_value(twin, change):
    create(twin)
    twin.execute(CHANGES[change])
    twin.execute("VACUUM (FREEZE) t")
    assert twin.colonnade.rows("SELECT row_groups, unsealed_rows, dead_rows FROM colonnade.tables") == [(1, 0, 0)]
    twin.compare("SELECT md5(t::text) FROM t")
    assert twin.colonnade.rows("SELECT * FROM colonnade.verify('t')") == []

    twin.execute("DELETE FROM t")
    toast = twin.colonnade.value("SELECT reltoastrelid::regclass::text FROM pg_class WHERE oid = 't'::regclass")
    assert twin.colonnade.value(f"SELECT count(*) FROM {toast}") == 0


def test_a_column_that_no_update_changed_is_not_encoded_again(db):
    def sizes():
        return dict(db.rows("SELECT column_name::text, bytes FROM colonnade.columns"))

    rows = "SELECT i, repeat(md5(i::text), 4), repeat(md5(i::text), 4) FROM generate_series(1, 3000) i"
    db.execute(f"CREATE TABLE t (id, kept, changed) USING colonnade WITH (compression = none) AS {rows}")
    db.execute("VACUUM t")
    before = sizes()
    db.execute("ALTER TABLE t SET (compression = zstd); UPDATE t SET changed = reverse(changed) WHERE id % 10 = 0")
    db.execute("VACUUM t")
    assert sizes()["kept"] == before["kept"]
    assert sizes()["changed"] < before["changed"]
    db.execute("SELECT colonnade.compact('t')")
    assert sizes()["kept"] < before["kept"]


def test_a_float_keeps_its_bits(db):
    bits = [0x7F800001, 0xFFA00000, 0x7FC00000, 0xFF800000, 0x80000000, 0x00000001]
    db.execute("CREATE TABLE t (id serial, x float4) USING colonnade")
    rows = b"".join(b"\0\1\0\0\0\4" + value.to_bytes(4) for value in bits * 200)
    copy_in(db, "COPY t (x) FROM STDIN (FORMAT binary)", b"PGCOPY\n\xff\r\n\0" + bytes(8) + rows + b"\xff\xff")
    db.execute("SELECT colonnade.compact('t')")
    assert [int.from_bytes(value) for value in db.column("SELECT float4send(x) FROM t ORDER BY id")] == bits * 200
