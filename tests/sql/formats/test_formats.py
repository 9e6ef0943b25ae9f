"""Files of every format version open, whole. A released version's file is never changed or removed.

To store one for a new version, run this test once with WRITE_FORMAT=its number.
"""

import gzip
import os
import re
import struct
from pathlib import Path

import pytest

from support import raises
from support.compact import choose_scan, needs_compact

FOLDER = Path(__file__).parent
VERSIONS = [1, 2]
PAGE = 8192
PAGE_HEADER = 24
META, DELTA, DIRECTORY, DATA, UNLINKED, KEYS = range(1, 7)
SLOTS = 56
FOLLOWED, SCATTERED = 6, 7
PATCH = 16
ENCODINGS = {"scaled numeric", "mixed numeric", "plain", "dictionary", "word dictionary", "ALP", "numbered", "alphabet"}
ENCODINGS |= {"FSST", "LZ4", "zstd"}
ENCODINGS |= {"constant", "linear", "stairs", "bit packing", "run length", "run marks", "patched", "delta"}
# Hint bits say how each transaction in a file ended, but a snapshot must not take their ids for the future's.
LATER_XID = 10000
# Only a serializable scan judges every header anew.
SET_HINT_BITS = "SET default_transaction_isolation = serializable; SELECT count(*) FROM t"


def build(cluster, method, name):
    """Runs a script in a schema named after the access method. Returns the file that is stored."""
    script = (FOLDER / f"{name}.sql").read_text()
    if method == "colonnade":
        script = script.replace("-- colonnade only: ", "")
    setup = f"CREATE SCHEMA on_{method}; SET search_path = on_{method}; SET default_table_access_method = {method};"
    cluster.client("psql", "-X", "-v", "ON_ERROR_STOP=1", stdin=f"{setup}\n{script}\n{SET_HINT_BITS}")
    with cluster.connect() as db:
        stored = "t_key" if name == "keys" and method == "colonnade" else "t"
        return cluster.data / db.value(f"SELECT pg_relation_filepath('on_{method}.{stored}')")


def open_stored_file(new_cluster, version, damage=None, script="table"):
    """Returns a running cluster in which `on_colonnade.t` is the stored file, and the path of that table."""
    cluster = new_cluster()
    build(cluster, "heap", script)
    file = build(cluster, "colonnade", script)
    cluster.stop()
    stored = FOLDER / (f"version_{version}.gz" if script == "table" else f"version_{version}_{script}.gz")
    if not stored.exists() and "WRITE_FORMAT" in os.environ:
        stored.write_bytes(gzip.compress(file.read_bytes(), mtime=0))

    contents = bytearray(gzip.decompress(stored.read_bytes()))
    if damage:
        damage(contents)
    file.write_bytes(contents)
    for fork in ("vm", "fsm"):
        Path(f"{file}_{fork}").write_bytes(b"")
    cluster.start()

    with cluster.connect() as db:
        db.execute(f"DO $$ BEGIN WHILE pg_current_xact_id() < '{LATER_XID}' LOOP COMMIT; END LOOP; END $$")
    return cluster, file


def check_contents(db):
    expected = db.rows("SELECT t::text FROM on_heap.t ORDER BY 1")
    for change in ("SELECT", "VACUUM on_colonnade.t", "SELECT colonnade.compact('on_colonnade.t')"):
        db.execute(change)
        assert db.rows("SELECT t::text FROM on_colonnade.t ORDER BY 1") == expected
        assert db.rows("SELECT * FROM colonnade.verify('on_colonnade.t')") == []


def leaf_items(file, kind):
    """The bytes of each item in the leaves of one tree."""
    contents = file.read_bytes()
    for page in (contents[start : start + PAGE] for start in range(0, len(contents), PAGE)):
        if page[-8] == kind and page[SLOTS - 4] == 0:
            slots = struct.iter_unpack("<HH", page[SLOTS : struct.unpack_from("<H", page, 12)[0]])
            yield from (page[offset : offset + length] for offset, length in slots)


def version_of(file):
    return file.read_bytes()[PAGE_HEADER]


@pytest.mark.parametrize("version", [int(os.environ["WRITE_FORMAT"])] if "WRITE_FORMAT" in os.environ else VERSIONS)
def test_stored_file_opens(new_cluster, version):
    cluster, file = open_stored_file(new_cluster, version)
    assert version_of(file) == version
    assert set(file.read_bytes()[PAGE - 8 :: PAGE]) == {META, DELTA, DIRECTORY, DATA, UNLINKED}
    with cluster.connect() as db:
        names = db.column("SELECT DISTINCT unnest(encodings) FROM colonnade.columns")
        assert {part for name in names for part in re.split(r" \+ ", name)} >= ENCODINGS
        check_contents(db)
    cluster.stop()
    assert version_of(file) == VERSIONS[-1], "an older library must refuse a table that has newer pages"


def test_stored_patches_and_successors_open(new_cluster):
    cluster, file = open_stored_file(new_cluster, 2, script="changes")
    assert {item[7] for item in leaf_items(file, DELTA)} >= {FOLLOWED, SCATTERED}
    assert any(item[62] & PATCH for item in leaf_items(file, DIRECTORY))
    with cluster.connect() as db:
        check_contents(db)


def test_stored_documents_open(new_cluster):
    cluster, _ = open_stored_file(new_cluster, 2, script="documents")
    with cluster.connect() as db:
        assert len(db.value("SELECT paths FROM colonnade.columns")) == 7
        check_contents(db)


def test_compact_splits_the_documents_of_an_older_group(db):
    db.execute("""CREATE CAST (bytea AS jsonb) WITHOUT FUNCTION; CREATE CAST (jsonb AS bytea) WITHOUT FUNCTION;
                  CREATE TABLE t USING colonnade AS SELECT jsonb_build_object('a', n)::bytea AS doc
                    FROM generate_series(1, 3000) n;
                  ALTER TABLE t ALTER doc TYPE jsonb USING doc::jsonb""")
    assert db.value("SELECT paths FROM colonnade.columns") is None
    db.execute("SELECT colonnade.compact('t')")
    assert set(db.value("SELECT paths FROM colonnade.columns")) == {"{}", "{a}"}
    assert db.value("SELECT sum((doc -> 'a')::int) FROM t") == 3000 * 3001 / 2


@needs_compact
def test_a_stored_compact_index_opens(new_cluster):
    cluster, file = open_stored_file(new_cluster, 2, script="keys")
    assert set(file.read_bytes()[PAGE - 8 :: PAGE]) == {KEYS, UNLINKED}
    with cluster.connect() as db:
        choose_scan(db)
        query = "SELECT kind, id, note, price FROM on_{}.t WHERE kind IS NULL OR kind >= 0 ORDER BY kind, id DESC, note"
        assert "Index Only Scan" in db.plan(query.format("colonnade"))
        assert db.rows(query.format("colonnade")) == db.rows(query.format("heap"))
        check_contents(db)


def test_a_zeroed_page_of_the_first_format_is_an_error(new_cluster):
    def zero_every_third_data_page(contents):
        blocks = [block for block, kind in enumerate(contents[PAGE - 8 :: PAGE]) if kind == DATA]
        for block in blocks[2::3]:
            contents[block * PAGE : (block + 1) * PAGE] = bytes(PAGE)

    cluster, _ = open_stored_file(new_cluster, 1, zero_every_third_data_page)
    with cluster.connect() as db, raises("data_corrupted", "not the data page"):
        db.execute("SELECT t::text FROM on_colonnade.t")


def test_pg_visibility_leaves_the_first_format_alone(new_cluster):
    cluster, _ = open_stored_file(new_cluster, 1)
    with cluster.connect() as db:
        db.execute("CREATE EXTENSION pg_visibility")
        db.execute("VACUUM on_colonnade.t")
        with raises("feature_not_supported"):
            db.execute("SELECT pg_check_visible('on_colonnade.t')")
        assert db.rows("TABLE on_heap.t EXCEPT ALL TABLE on_colonnade.t") == []
