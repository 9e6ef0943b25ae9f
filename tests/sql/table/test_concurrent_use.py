"""Writers, loaders, readers and VACUUM all at once. Every transaction keeps the count of accounts and their total."""

import os
import random
from concurrent.futures import ThreadPoolExecutor
from threading import Event

from support.scans import SCAN_SETTINGS, only_scan

ACCOUNTS = 3000
ROUNDS = int(os.environ.get("STRESS_ROUNDS", "150"))


def transfer(db, choose):
    payer, payee = sorted(choose.sample(range(choose.choice([5, ACCOUNTS])), 2))
    db.execute(f"""
        UPDATE t SET balance = balance - 1, note = repeat('x', {choose.choice([0, 30, 900])}) WHERE id = {payer};
        UPDATE t SET balance = balance + 1, indexed = indexed + {choose.choice([0, 1])} WHERE id = {payee}""")


def load(db, choose):
    """Replaces the rows with negative keys, which hold no money."""
    db.execute(f"""
        BEGIN; DELETE FROM t WHERE id < 0;
        INSERT INTO t SELECT -i, 0, 0, '' FROM generate_series(1, {choose.choice([1, 100, 400, 1500])}) i;
        {choose.choice(["COMMIT", "ROLLBACK"])}""")


def audit(db, choose):
    with only_scan(db, choose.choice(list(SCAN_SETTINGS))):
        assert db.rows("SELECT count(*), sum(balance) FROM t WHERE id >= 0") == [(ACCOUNTS, 0)]
        assert db.rows("SELECT count(*) - count(DISTINCT id) FROM t WHERE id > -9999") == [(0,)]


def vacuum(db, _):
    db.execute("VACUUM t")


def test_totals_hold(db, connect):
    db.execute("""
        CREATE TABLE t (id int PRIMARY KEY, balance int, indexed int, note text)
        USING colonnade WITH (stripe_row_limit = 1024); CREATE INDEX ON t (indexed)""")
    db.execute(f"INSERT INTO t SELECT i, 0, 0, '' FROM generate_series(0, {ACCOUNTS - 1}) i")
    done = Event()

    def repeat(work, session, seed):
        choose = random.Random(seed)
        while not done.is_set():
            work(session, choose)

    with ThreadPoolExecutor(5) as pool:
        jobs = [transfer, transfer, load, vacuum]
        running = [pool.submit(repeat, work, connect(), seed) for seed, work in enumerate(jobs)]
        try:
            choose = random.Random(0)
            for _ in range(ROUNDS):
                audit(db, choose)
        finally:
            done.set()
        for job in running:
            job.result()
    assert db.value("SELECT count(*) FROM t WHERE balance <> 0") > 0
    assert db.rows("SELECT * FROM colonnade.verify('t')") == []
    db.execute(
        "CREATE EXTENSION amcheck; SELECT bt_index_parent_check('t_pkey', true), bt_index_check('t_indexed_idx', true)"
    )
