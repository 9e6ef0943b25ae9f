"""Row locks conflict, wait and follow updates as heap's do."""

from itertools import product

from support import BlockedTwin
from support.scans import compare_every_way
from support.shapes import create_items, every_shape

MODES = ["KEY SHARE", "SHARE", "NO KEY UPDATE", "UPDATE"]
CONFLICTS = {
    "KEY SHARE": {"UPDATE"},
    "SHARE": {"NO KEY UPDATE", "UPDATE"},
    "NO KEY UPDATE": {"SHARE", "NO KEY UPDATE", "UPDATE"},
    "UPDATE": set(MODES),
}
# Each way to take a row, and the lock that it implies.
CLAIMS = {f"SELECT * FROM t WHERE id = {{}} FOR {mode}": mode for mode in MODES} | {
    "UPDATE t SET v = 1 WHERE id = {}": "NO KEY UPDATE",
    "UPDATE t SET note = repeat('long', 9000) WHERE id = {}": "NO KEY UPDATE",
    "UPDATE t SET id = -id WHERE id = {}": "UPDATE",
    "DELETE FROM t WHERE id = {}": "UPDATE",
}


@every_shape
def test_conflicts_of_every_pair(twin, shape):
    create_items(twin, shape, rows=400)
    other = twin.another()
    for key, ((first, held), (second, wanted)) in enumerate(product(CLAIMS.items(), repeat=2), start=1):
        conflicts = wanted in CONFLICTS[held]
        twin.execute(f"BEGIN; {first.format(key)}")
        other.set(lock_timeout="1ms" if conflicts else 0)
        if second.startswith("SELECT"):
            assert bool(other.compare(f"{second.format(key)} NOWAIT").error) == conflicts, (first, second)
            other.set(lock_timeout=0)
            assert bool(other.execute(f"{second.format(key)} SKIP LOCKED")) != conflicts, (first, second)
        else:
            assert other.compare(second.format(key)).sqlstate == ("55P03" if conflicts else None), (first, second)
        twin.execute("COMMIT")
    compare_every_way(twin)


@every_shape
def test_shared_locks_and_upgrades(twin, shape):
    create_items(twin, shape, rows=400)
    second, third = twin.another(), twin.another()
    twin.execute("BEGIN; SELECT 1 FROM t WHERE id <= 200 FOR SHARE")
    second.execute("BEGIN; SELECT 1 FROM t WHERE id BETWEEN 100 AND 300 FOR KEY SHARE")
    third.execute("VACUUM FREEZE t")
    for mode in MODES:
        third.execute(f"SELECT id FROM t FOR {mode} SKIP LOCKED")

    # A holder that upgrades goes past those who queue for the row.
    delete = BlockedTwin(third, "DELETE FROM t WHERE id = 150 RETURNING v")
    twin.execute("UPDATE t SET v = 42 WHERE id = 150; COMMIT")
    assert delete.still_waits()
    second.execute("COMMIT")
    assert delete.outcome() == [(42,)]


@every_shape
def test_locks_of_subtransactions(twin, shape):
    create_items(twin, shape, rows=400)
    other = twin.another()
    for step in [
        "BEGIN; SELECT 1 FROM t WHERE id <= 100 FOR KEY SHARE",
        "SAVEPOINT a; SELECT 1 FROM t WHERE id BETWEEN 50 AND 150 FOR NO KEY UPDATE",
        "SAVEPOINT b; DELETE FROM t WHERE id % 3 = 0",
        "ROLLBACK TO b; UPDATE t SET v = 0 WHERE id % 2 = 0",
        "RELEASE b; SELECT 1 FROM t WHERE id % 4 = 1 FOR UPDATE",
        "ROLLBACK TO a",
        "COMMIT",
    ]:
        twin.execute(step)
        for mode in MODES:
            other.execute(f"SELECT * FROM t FOR {mode} SKIP LOCKED")


@every_shape
def test_a_key_share_lock_holds_on_later_versions(twin, shape):
    create_items(twin, shape, rows=400)
    twin.execute("CREATE INDEX ON t (note)")
    locker, other = twin.another(), twin.another()
    locker.execute("BEGIN; SELECT 1 FROM t WHERE id <= 10 FOR KEY SHARE")
    twin.execute("BEGIN; UPDATE t SET v = 0 WHERE id <= 20; UPDATE t SET note = 'new' WHERE id <= 20")
    locker.execute("SELECT * FROM t WHERE id BETWEEN 11 AND 15 FOR KEY SHARE")
    twin.execute("UPDATE t SET v = 1 WHERE id <= 20; COMMIT")
    other.execute("VACUUM FREEZE t")
    assert other.execute("SELECT min(id) FROM (SELECT id FROM t FOR UPDATE SKIP LOCKED) free") == [("16",)]


def test_waiters_are_served_in_order(twin):
    create_items(twin)
    twin.execute("BEGIN; SELECT 1 FROM t WHERE id = 1 FOR UPDATE")
    first = twin.another()
    first.execute("BEGIN")
    lock = BlockedTwin(first, "SELECT v FROM t WHERE id = 1 FOR UPDATE")
    update = BlockedTwin(twin.another(), "UPDATE t SET v = v * 10 WHERE id = 1 RETURNING v")
    twin.execute("COMMIT")
    assert lock.outcome() == [(1,)]
    first.execute("UPDATE t SET v = 2 WHERE id = 1; COMMIT")
    assert update.outcome() == [(20,)]


def test_a_deadlock_is_found(twin):
    create_items(twin)
    other = twin.another()
    other.set(deadlock_timeout="1h")
    twin.set(deadlock_timeout="10ms")
    twin.execute("BEGIN; DELETE FROM t WHERE id = 1")
    other.execute("BEGIN; DELETE FROM t WHERE id = 2")
    delete = BlockedTwin(other, "DELETE FROM t WHERE id = 1")
    assert twin.compare("DELETE FROM t WHERE id = 2").sqlstate == "40P01"
    assert delete.outcome() == "DELETE 1"


@every_shape
def test_writers_of_different_rows_never_wait_and_hold_few_locks(twin, shape):
    create_items(twin, shape)
    other = twin.another()
    other.set(lock_timeout="10s")
    for session, parity in ((twin, 0), (other, 1)):
        session.execute(f"BEGIN; UPDATE t SET v = 0 WHERE id % 2 = {parity}")
    for session, parity in ((twin, 0), (other, 1)):
        session.execute(f"DELETE FROM t WHERE id % 4 = {parity}")
        session.execute(f"INSERT INTO t SELECT 2000 + 2 * i + {parity} FROM generate_series(1, 500) i")
        session.execute("""
            SELECT locktype, mode FROM pg_locks
            WHERE pid = pg_backend_pid() AND (relation IS NULL OR relation = 't'::regclass)""")
    twin.execute("COMMIT")
    other.execute("COMMIT")
    compare_every_way(twin)
