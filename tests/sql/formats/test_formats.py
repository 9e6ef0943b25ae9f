"""Files of every format version open, whole. A released version's file is never changed or removed.

To store one for a new version, run this test once with WRITE_FORMAT=its number.
"""

import gzip
import os
import re
from pathlib import Path

import pytest

from support import raises

FOLDER = Path(__file__).parent
VERSIONS = [1, 2]
PAGE = 8192
PAGE_HEADER = 24
META, DELTA, DIRECTORY, DATA, UNLINKED = range(1, 6)
ENCODINGS = {"scaled numeric", "mixed numeric", "plain", "dictionary", "word dictionary", "ALP", "numbered", "alphabet"}
ENCODINGS |= {"FSST", "LZ4", "zstd"}
ENCODINGS |= {"constant", "linear", "stairs", "bit packing", "run length", "run marks", "patched", "delta"}
# Hint bits say how each transaction in a file ended, but a snapshot must not take their ids for the future's.
LATER_XID = 10000
# Only a serializable scan judges every header anew.
SET_HINT_BITS = "SET default_transaction_isolation = serializable; SELECT count(*) FROM t"


def build(cluster, method):
    """Runs table.sql in a schema named after the access method. Returns the table's file."""
    script = (FOLDER / "table.sql").read_text()
    if method == "colonnade":
        script = script.replace("-- colonnade only: ", "")
    setup = f"CREATE SCHEMA on_{method}; SET search_path = on_{method}; SET default_table_access_method = {method};"
    cluster.client("psql", "-X", "-v", "ON_ERROR_STOP=1", stdin=f"{setup}\n{script}\n{SET_HINT_BITS}")
    with cluster.connect() as db:
        return cluster.data / db.value(f"SELECT pg_relation_filepath('on_{method}.t')")


def open_stored_file(new_cluster, version, damage=None):
    """Returns a running cluster in which `on_colonnade.t` is the stored file, and the path of that table."""
    cluster = new_cluster()
    build(cluster, "heap")
    file = build(cluster, "colonnade")
    cluster.stop()
    stored = FOLDER / f"version_{version}.gz"
    if not stored.exists() and "WRITE_FORMAT" in os.environ:
        stored.write_bytes(gzip.compress(file.read_bytes(), mtime=0))

    contents = bytearray(gzip.decompress(stored.read_bytes()))
    assert set(contents[PAGE - 8 :: PAGE]) == {META, DELTA, DIRECTORY, DATA, UNLINKED}
    if damage:
        damage(contents)
    file.write_bytes(contents)
    Path(f"{file}_vm").write_bytes(b"")
    cluster.start()

    with cluster.connect() as db:
        db.execute(f"DO $$ BEGIN WHILE pg_current_xact_id() < '{LATER_XID}' LOOP COMMIT; END LOOP; END $$")
    return cluster, file


def version_of(file):
    return file.read_bytes()[PAGE_HEADER]


@pytest.mark.parametrize("version", [int(os.environ["WRITE_FORMAT"])] if "WRITE_FORMAT" in os.environ else VERSIONS)
def test_stored_file_opens(new_cluster, version):
    cluster, file = open_stored_file(new_cluster, version)
    assert version_of(file) == version
    with cluster.connect() as db:
        names = db.column("SELECT DISTINCT unnest(encodings) FROM colonnade.columns")
        assert {part for name in names for part in re.split(r" \+ ", name)} >= ENCODINGS
        expected = db.rows("SELECT t::text FROM on_heap.t ORDER BY id")
        for change in ("SELECT", "VACUUM on_colonnade.t", "SELECT colonnade.compact('on_colonnade.t')"):
            db.execute(change)
            assert db.rows("SELECT t::text FROM on_colonnade.t ORDER BY id") == expected
            assert db.rows("SELECT * FROM colonnade.verify('on_colonnade.t')") == []
    cluster.stop()
    assert version_of(file) == VERSIONS[-1], "an older library must refuse a table that has newer pages"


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
