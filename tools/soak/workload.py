"""The tables and what is done to them. Every transaction leaves both with a total of 0, which readers check."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from harness import Session

ACCOUNTS = 100_000
LOAD_ROWS = 2_000
KEPT_LOADS = 150

# Small row groups let a small table be rewritten piece by piece, as a large one is.
STORAGE = "USING colonnade WITH (stripe_row_limit = 32768)"
SCHEMA = f"""
    CREATE TABLE accounts (id int PRIMARY KEY, branch int, balance int8, note text) {STORAGE};
    INSERT INTO accounts SELECT i, i % 100, 0, md5(i::text) FROM generate_series(1, {ACCOUNTS}) i;
    CREATE INDEX ON accounts (branch);
    CREATE SEQUENCE batches;
    CREATE TABLE events (batch int8, line int, account int, amount int, at timestamptz, note text,
                         PRIMARY KEY (batch, line)) {STORAGE};
    CREATE TABLE statements (id int PRIMARY KEY, branch int, amount int8 CHECK (amount IS NOT NULL)) {STORAGE};
    CREATE INDEX ON statements (branch)"""
LOAD = f"""
    WITH batch AS (SELECT nextval('batches'))
    INSERT INTO events SELECT nextval, i, 1 + abs(hashint8(nextval + i) % {ACCOUNTS}), 2 * i - {LOAD_ROWS + 1},
                              clock_timestamp(), md5((nextval * i)::text)
    FROM batch, generate_series(1, {LOAD_ROWS}) i"""
TOTALS = "SELECT count(*), sum(balance), (SELECT sum(amount) FROM events) FROM accounts"


def create_tables(db: Session) -> None:
    db.execute(SCHEMA)
    if db.info.server_version >= 180000:
        db.execute("SELECT colonnade.compact_keys('events'), colonnade.compact_keys('statements')")
    for _ in range(KEPT_LOADS):
        db.execute(LOAD)
    db.execute("VACUUM ANALYZE")


def load(db: Session, random: Random) -> None:
    """New events push out the oldest. One load in ten is rolled back."""
    with db.transaction(force_rollback=random.random() < 0.1):
        db.execute(LOAD)
        db.execute(f"DELETE FROM events WHERE batch <= (SELECT currval('batches') - {KEPT_LOADS})")


def insert(db: Session, random: Random) -> None:
    db.execute(
        "INSERT INTO events SELECT last_value, %s, %s, 0, now(), 'single' FROM batches ON CONFLICT DO NOTHING",
        [-random.randrange(2**31), random.randint(1, ACCOUNTS)],
    )


def transfer(db: Session, random: Random) -> None:
    """Half are between a few hot accounts. One in four changes an indexed column."""
    payer, payee = sorted(random.sample(range(1, random.choice([20, ACCOUNTS])), 2))
    db.execute(f"""
        UPDATE accounts SET balance = balance - 1 WHERE id = {payer};
        UPDATE accounts SET balance = balance + 1, branch = (branch + {random.choice([0, 0, 0, 1])}) % 100
        WHERE id = {payee}""")


def upsert(db: Session, random: Random) -> None:
    first = random.randint(1, ACCOUNTS - 50)
    db.execute(f"""
        INSERT INTO accounts SELECT i, 0, 0, md5(random()::text) FROM generate_series({first}, {first + 49}) i
        ON CONFLICT (id) DO UPDATE SET note = excluded.note""")


def restate(db: Session, random: Random) -> None:
    """Large writes of each kind. One round in five is rolled back."""
    with db.transaction(force_rollback=random.random() < 0.2):
        db.execute(f"DELETE FROM statements WHERE id <= 0 OR id % 3 = {random.randrange(3)}")
        db.execute("INSERT INTO statements SELECT id, branch, 0 FROM accounts WHERE id < 20000 ON CONFLICT DO NOTHING")
        with db.cursor().copy("COPY statements FROM STDIN (FORMAT csv)") as copy:
            copy.write("".join(f"{-line},0,{line - 1000}\n" for line in range(2001)))
        db.execute("UPDATE statements SET branch = (branch + 1) % 100, amount = -amount")


def lock(db: Session, random: Random) -> None:
    mode = random.choice(["KEY SHARE", "SHARE", "UPDATE"])
    first = random.choice([1, random.randint(1, ACCOUNTS - 10)])
    db.execute(f"SELECT FROM accounts WHERE id BETWEEN {first} AND {first + 9} ORDER BY id FOR {mode}")


def look_up(db: Session, random: Random) -> None:
    key = random.randint(1, ACCOUNTS)
    assert [row[0] for row in db.rows("SELECT * FROM accounts WHERE id = %s", [key])] == [key]


def audit(db: Session, _: Random) -> None:
    assert db.rows(TOTALS) == [(ACCOUNTS, 0, 0)]
    assert db.rows("SELECT batch FROM events GROUP BY batch HAVING sum(amount) <> 0") == []
    assert db.rows("SELECT count(*), sum(amount) FROM statements") in ([(0, None)], [(22000, 0)])


@dataclass(frozen=True)
class Job:
    name: str
    run: Callable[[Session, Random], None]
    per_second: float
    on_standby: bool = False


JOBS = [
    Job("load", load, 1),
    Job("insert", insert, 20),
    Job("transfer", transfer, 40),
    Job("upsert", upsert, 5),
    Job("restate", restate, 0.2),
    Job("lock", lock, 10),
    Job("lookup", look_up, 40),
    Job("audit", audit, 1),
    Job("standby", audit, 0.5, on_standby=True),
]
