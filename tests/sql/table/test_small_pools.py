"""Tables work with as few buffers as heap's do."""

import pytest

from support.scans import only_scan
from support.shapes import create_items

PARTITIONS = 150


def check_many_partitions(db, kind):
    db.execute(f"CREATE {kind} TABLE p (id int PRIMARY KEY, v int) PARTITION BY RANGE (id)")
    for n in range(PARTITIONS):
        db.execute(f"CREATE {kind} TABLE p{n} PARTITION OF p FOR VALUES FROM ({n * 400}) TO ({n * 400 + 400})")
    rows = PARTITIONS * 400
    db.execute(f"INSERT INTO p SELECT i, 1 FROM generate_series(0, {rows - 1}) i")
    assert db.value("SELECT sum(v) FROM p") == rows
    assert db.value("SELECT count(p.*) FROM p") == rows
    assert db.value("SELECT sum(v) FROM p TABLESAMPLE BERNOULLI (100)") == rows
    for node in ("Index Scan", "Bitmap Heap Scan"):
        with only_scan(db, node):
            assert db.value("SELECT sum(v) FROM p WHERE id >= 0") == rows
    assert db.execute("DELETE FROM p WHERE id % 400 = 399").rowcount == PARTITIONS


def check_wide_rows(db, kind):
    columns = ", ".join(f"hashint8(i * 1000 + {n}) AS c{n}" for n in range(120))
    db.execute(f"CREATE {kind} TABLE wide AS SELECT i AS id, {columns} FROM generate_series(1, 4000) i")
    db.execute("ALTER TABLE wide ADD PRIMARY KEY (id)")
    joins = " ".join(f"JOIN wide w{n} ON w{n}.id = w.id AND w{n} *= w" for n in range(6))
    db.set(enable_hashjoin=False, enable_mergejoin=False)
    assert db.value(f"SELECT count(*) FROM wide w {joins} WHERE w.id % 100 = 0") == 40
    db.execute("UPDATE wide SET c0 = 0 WHERE id % 20 = 0")
    db.execute("VACUUM wide")
    assert db.value("SELECT count(*) FROM wide WHERE c0 = 0") == 200


def test_smallest_temp_buffers(db):
    db.set(temp_buffers="800kB", default_table_access_method="colonnade")
    check_wide_rows(db, "TEMP")
    check_many_partitions(db, "TEMP")


def test_small_shared_buffers(new_cluster):
    with new_cluster(shared_buffers="1MB", default_table_access_method="colonnade").connect() as db:
        create_items(db, "sealed", rows=5000)
        assert db.value("SELECT count(note) FROM t") == 5000
        check_wide_rows(db, "")
        check_many_partitions(db, "")


# A BRIN scan pins two pages of its index, as on heap.
@pytest.mark.parametrize(("index", "partitions"), [("btree", 110), ("brin", 40)])
def test_a_bitmap_scan_that_starts_over_drops_its_pins(db, index, partitions):
    """Each partition's scan stops at its first row, and is not reached again."""
    db.set(temp_buffers="800kB", enable_hashjoin=False, enable_mergejoin=False)
    db.set(enable_material=False, enable_hashagg=False, enable_sort=False)
    db.execute("CREATE TEMP TABLE t (k int, id int) PARTITION BY LIST (k)")
    for k in range(partitions):
        db.execute(f"CREATE TEMP TABLE t{k} PARTITION OF t FOR VALUES IN ({k}) USING colonnade")
        db.execute(f"INSERT INTO t{k} SELECT {k}, generate_series(1, 2000)")
    db.execute(f"CREATE INDEX ON t USING {index} (id); ANALYZE t")
    query = f"""SELECT count(*) FROM generate_series({partitions - 1}, 0, -1) g
                WHERE EXISTS (SELECT FROM t WHERE id < 50 AND k + 0 = g)"""
    with only_scan(db, "Bitmap Heap Scan"):
        assert "Bitmap Heap Scan" in db.plan(query)
        assert db.value(query) == partitions
