"""Files and byte-limited FETCH beside extensions that use the same hooks."""

import re
from pathlib import Path

import pytest

from support import ON_17, raises
from support.files import copy_in, copy_out, encode

STAMP = re.compile(rb"(?<=\0)[0-9a-f]{64}(?=\0)")
QUERY = "SELECT repeat('x', 1000) FROM generate_series(1, 500)"


def counted(db, pattern):
    return db.rows("SELECT calls, rows FROM pg_stat_statements WHERE query LIKE %s", [pattern])


def test_the_second_library_refuses_another_build_of_the_first(new_cluster):
    cluster = new_cluster()
    with cluster.connect() as db:
        folder = Path(db.value("SELECT setting FROM pg_config WHERE name = 'PKGLIBDIR'"))
    library = (folder / "colonnade.so").read_bytes()
    (stamp,) = set(STAMP.findall(library)) & set(STAMP.findall((folder / "colonnade_interchange.so").read_bytes()))
    other = cluster.make_folder("other") / "colonnade.so"
    other.write_bytes(library.replace(stamp, stamp[::-1]))
    other.chmod(0o755)
    cluster.restart(shared_preload_libraries=other)
    db = cluster.connect()
    for _ in range(2):
        with raises("object_not_in_prerequisite_state", match="(?s)another build.*Restart"):
            copy_out(db, "COPY (SELECT 1) TO STDOUT (FORMAT parquet)")


@pytest.mark.parametrize("is_first", [True, False])
def test_statements_are_counted_and_explained(new_cluster, is_first):
    others = "pg_stat_statements, auto_explain"
    cluster = new_cluster(
        shared_preload_libraries=f"colonnade, {others}" if is_first else f"{others}, colonnade",
        **{"auto_explain.log_min_duration": 0, "auto_explain.log_analyze": "on"},
    )
    db = cluster.connect()
    db.execute("CREATE EXTENSION pg_stat_statements")
    path = cluster.make_folder("files") / "t.parquet"
    db.execute("CREATE TABLE t (repeat text) USING colonnade")
    if is_first:
        copy_in(db, "COPY t FROM STDIN (FORMAT arrow)", copy_out(db, f"COPY ({QUERY}) TO STDOUT (FORMAT arrow)"))
        db.execute(f"COPY t TO '{path}' (FORMAT parquet)")
        assert counted(db, "COPY t %") == [(1, 500)] * 2
    else:
        path.write_bytes(encode({"repeat": ["x"] * 500}))
        path.chmod(0o644)
        for statement in (
            f"COPY t FROM '{path}' (FORMAT parquet)",
            f"COPY t TO '{path}' (FORMAT arrow)",
            f"SELECT colonnade.export_parquet('t', '{path}')",
            f"SELECT colonnade.create_table_from('made', '{path}')",
        ):
            with raises("object_not_in_prerequisite_state", match="List colonnade first"):
                db.execute(statement)
    assert ("List colonnade first" in cluster.log.read_text()) != is_first
    assert db.value(f"SELECT count(repeat) FROM colonnade.read_parquet('{path}') AS (repeat text)") == 500
    assert "ColonnadeFileScan" in cluster.log.read_text()

    db.execute("SELECT pg_stat_statements_reset()")
    db.execute("SET colonnade.fetch_bytes = 10000; SET pg_stat_statements.track = 'all'")
    with db.transaction():
        db.execute(f"DECLARE c1 CURSOR FOR {QUERY}")
        assert sum(iter(lambda: db.execute("FETCH 1 FROM c1").rowcount, 0)) == 500
        db.execute("CLOSE c1")
    assert [rows for _, rows in counted(db, "FETCH %")] == [500]
    if not ON_17:  # There pg_stat_statements does not follow a cursor's query.
        assert (1, 500) in counted(db, "DECLARE %")


def test_workers_do_not_load_the_second_library(db):
    db.execute("""CREATE FUNCTION has_arrow() RETURNS bool PARALLEL SAFE LANGUAGE plpgsql
                  AS $$ BEGIN RETURN pg_read_file('/proc/self/maps') LIKE '%libarrow%'; END $$""")
    copy_out(db, "COPY (SELECT 1) TO STDOUT (FORMAT parquet)")
    assert db.value("SELECT has_arrow()")
    db.execute("SET debug_parallel_query = on")
    assert not db.value("SELECT has_arrow()")
