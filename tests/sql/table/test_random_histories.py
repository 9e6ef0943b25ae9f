"""Seeded histories of changes, savepoints, upkeep and old snapshots, each compared with heap's."""

import os
import random

import pytest

from support.faults import count_hits
from support.scans import SCAN_SETTINGS, allow_parallel_plans, compare_by, compare_every_way, only_scan
from support.shapes import create_items, items

KEYS = 6000
SEEDS = int(os.environ.get("HISTORY_SEEDS", "3"))
DIGEST = "SELECT count(*), sum(hashtext(t::text)) FROM t WHERE id >= 0"


def random_change(choose):
    first = choose.randrange(KEYS)
    last = first + choose.choice([0, 0, 5, 63, 64, 200, 330, 1100])
    some = f"id BETWEEN {first} AND {last} AND id % {choose.choice([1, 1, 2, 7, 70])} = 0"
    return choose.choice(
        [
            f"INSERT INTO t {items(first, last)} WHERE i NOT IN (SELECT id FROM t)",
            f"DELETE FROM t WHERE id BETWEEN {first} AND {last}; INSERT INTO t {items(first, last)}",
            f"INSERT INTO t {items(first, last)} ON CONFLICT (id) DO UPDATE SET v = t.v + 1",
            f"UPDATE t SET v = {first} WHERE {some}",
            f"UPDATE t SET note = repeat(md5(id::text), {choose.choice([0, 1, 9, 50, 300])}) WHERE {some}",
            f"UPDATE t SET id = id + {KEYS * 2} WHERE {some} AND id + {KEYS * 2} NOT IN (SELECT id FROM t)",
            f"DELETE FROM t WHERE {some}",
            f"DELETE FROM t WHERE id > {KEYS * 2 + first}",
            f"SELECT id FROM t WHERE {some} FOR {choose.choice(['KEY SHARE', 'UPDATE'])}",
        ]
    )


def run_transaction(twin, bystander, choose):
    twin.execute("BEGIN; SAVEPOINT s")
    for _ in range(choose.randint(1, 5)):
        twin.execute(random_change(choose))
        twin.execute(choose.choice(["SAVEPOINT s", "SAVEPOINT s", "ROLLBACK TO s", DIGEST]))
    if choose.random() < 0.2:
        bystander.colonnade.execute("VACUUM t")
    twin.execute(choose.choice(["COMMIT", "COMMIT", "COMMIT", "ROLLBACK"]))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_history(twin, seed):
    choose = random.Random(seed)
    create_items(twin, rows=choose.choice([0, 3000]))
    twin.colonnade.execute("ALTER TABLE t SET (stripe_row_limit = 1024)")
    bystander, readers = twin.another(), []
    for _ in range(40):
        run_transaction(twin, bystander, choose)
        if choose.random() < 0.15:
            readers.append(twin.another())
            readers[-1].execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        if choose.random() < 0.4:
            upkeep = ["VACUUM t"] * 4 + ["VACUUM (INDEX_CLEANUP off) t", "VACUUM FULL t", "CLUSTER t USING t_pkey"]
            twin.colonnade.execute(choose.choice(upkeep))
        if readers and choose.random() < 0.25:
            reader = readers.pop(choose.randrange(len(readers)))
            compare_every_way(reader)
            reader.execute("COMMIT")
        with only_scan(bystander, choose.choice(list(SCAN_SETTINGS))):
            bystander.execute(DIGEST)
            bystander.execute("SELECT count(*), sum(id) FROM t WHERE id >= 0")
    compare_every_way(twin)
    assert twin.colonnade.rows("SELECT * FROM colonnade.verify('t')") == []


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_history_through_lossy_blocks(twin, seed):
    """Apart from the other histories, since a table with a BRIN index is loaded row by row."""
    choose = random.Random(seed)
    create_items(twin, rows=3000)
    twin.colonnade.execute("ALTER TABLE t SET (stripe_row_limit = 1024)")
    twin.execute("CREATE INDEX ON t USING brin (v) WITH (pages_per_range = 1)")
    bystander, parallel = twin.another(), twin.another()
    allow_parallel_plans(parallel.colonnade)
    parallel.colonnade.set(work_mem="64kB")
    for _ in range(15):
        run_transaction(twin, bystander, choose)
        twin.execute(f"UPDATE t SET v = NULL WHERE id % 97 = {choose.randrange(97)}")
        if choose.random() < 0.4:
            twin.colonnade.execute("VACUUM t")
        query = f"SELECT * FROM t WHERE v < {choose.choice([1, 5, KEYS])} OR v IS NULL"
        compare_by(bystander, "Bitmap Heap Scan", query)
        compare_by(parallel, "Bitmap Heap Scan", query)
    with only_scan(bystander, "Bitmap Heap Scan"):
        assert count_hits(bystander.colonnade, "lossy block", query) > 0
    with only_scan(parallel, "Bitmap Heap Scan"):
        assert parallel.colonnade.plan(query, analyze=True)["Gather"]["Workers Launched"] > 0
