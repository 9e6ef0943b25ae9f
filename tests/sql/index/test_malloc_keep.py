"""A short query on many partitions must not fault its memory in again each time."""

import platform
from pathlib import Path

import pytest

from support.process_memory import measures_process_memory

pytestmark = [
    measures_process_memory,
    pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the setting tunes glibc's allocator"),
]

NO_ROWS = "SELECT count(*) FROM accounts WHERE branch = 0"


def make_partitions(db, method):
    db.execute(f"CREATE TABLE accounts (id int, branch int, note text) PARTITION BY HASH (id) USING {method}")
    for number in range(100):
        db.execute(f"CREATE TABLE p{number} PARTITION OF accounts FOR VALUES WITH (MODULUS 100, REMAINDER {number})")
    db.execute("INSERT INTO accounts SELECT i, i, 'note' FROM generate_series(1, 20000) i")
    db.execute("CREATE INDEX ON accounts (branch)")
    db.execute("VACUUM ANALYZE accounts")


def process_figure(db, field):
    """A field of the backend's /proc/PID/stat, by its number in proc(5)."""
    return int(Path(f"/proc/{db.info.backend_pid}/stat").read_text().rpartition(")")[2].split()[field - 3])


def faults_per_query(db):
    db.set(enable_seqscan="off")
    for _ in range(50):  # On PostgreSQL 17, the heap takes dozens of queries to stop growing.
        db.execute(NO_ROWS)
    before = process_figure(db, 10)
    for _ in range(20):
        db.execute(NO_ROWS)
    return (process_figure(db, 10) - before) / 20


def test_default_ends_the_churn(db, connect):
    make_partitions(db, "colonnade")
    assert faults_per_query(connect()) < 5
    assert faults_per_query(connect(options="-c colonnade.malloc_keep=0")) > 100


def test_scan_that_finds_nothing_costs_what_heaps_does(new_database):
    def costs(method):
        db = new_database()()
        make_partitions(db, method)
        db.set(enable_seqscan="off", enable_bitmapscan="off")
        db.execute(sql := "SELECT note FROM accounts WHERE branch = 0")
        pages = db.plan(sql, analyze=True).nodes[0]["Shared Hit Blocks"]
        with db.transaction():
            db.execute(f"DECLARE c CURSOR FOR {sql}; FETCH ALL FROM c")
            return pages, db.value(
                "SELECT sum(used_bytes) FROM pg_backend_memory_contexts WHERE name = 'ExecutorState'"
            )

    (heap_pages, heap_bytes), (pages, used_bytes) = costs("heap"), costs("colonnade")
    assert pages <= heap_pages
    assert used_bytes < 1.1 * float(heap_bytes)


def test_memory_beyond_the_limit_goes_back(db):
    db.set(work_mem="200MB", **{"colonnade.malloc_keep": "4MB"})
    resident_pages = process_figure(db, 24)
    db.execute("SELECT count(*) FROM (SELECT repeat('x', 500) || i FROM generate_series(1, 100000) i ORDER BY 1) s")
    assert (process_figure(db, 24) - resident_pages) * 4096 < 16 << 20


def test_large_blocks_are_kept_up_to_the_limit(db):
    db.execute(
        "CREATE TABLE t USING colonnade AS SELECT hashint8extended(i, 0) AS key FROM generate_series(1, 999999) i"
    )
    db.set(work_mem="200MB", max_parallel_workers_per_gather=0)

    def megabytes_after_grouping(limit):
        db.set(**{"colonnade.malloc_keep": limit})
        assert db.value("SELECT count(*) FROM (SELECT DISTINCT key FROM t) s") == 999999
        return process_figure(db, 24) * 4096 >> 20

    without = megabytes_after_grouping("0")
    assert without + 12 < megabytes_after_grouping("16MB") < without + 32
    assert megabytes_after_grouping("0") < without + 4
