"""One table that uses every feature, its heap twin, and what is done to both."""

from collections.abc import Callable
from datetime import datetime, timedelta
from random import Random

from harness import Session

COLUMNS = "device int, ts timestamptz, bytes bigint, cpu numeric(5, 2), doc jsonb"
DEVICES_PER_WRITER = 10
# The policy and the jobs that trim the copies leave these rows alone.
RECENT = "SELECT now() - interval '90 s'"
SCHEMA = f"""
    CREATE TABLE readings ({COLUMNS}, PRIMARY KEY (device, ts) WITH (compact)) PARTITION BY RANGE (ts)
      USING colonnade WITH (order_by = 'device, ts', stripe_row_limit = 8192);
    CREATE INDEX ON readings USING colonnade_rollup (device, date_bin('10 s', ts, '2026-01-01+00'))
      INCLUDE (bytes, cpu);
    SELECT colonnade.partition_by_time('readings', every => '20 s', keep => '2 min', sort_after => '20 s');
    CREATE TABLE twin ({COLUMNS}, PRIMARY KEY (device, ts));
    CREATE PUBLICATION readings FOR TABLE readings WITH (publish_via_partition_root)"""
COPY_SCHEMA = f"CREATE TABLE readings ({COLUMNS}, PRIMARY KEY (device, ts) WITH (compact)) USING colonnade"

DIGEST = "SELECT count(*), sum(hashtext(t::text)) FROM {table} t WHERE ts > %(since)s"
BY_ROLLUP = """SELECT device, count(*), sum(bytes), avg(cpu), min(cpu), colonnade.last(bytes, ts) FROM {table}
               WHERE ts > %(since)s GROUP BY 1 ORDER BY 1"""
QUERIES = [
    BY_ROLLUP,
    """SELECT doc ->> 'kind', sum((doc #>> '{{net, drops}}')::int), count(*) FILTER (WHERE doc ? 'late') FROM {table}
       WHERE ts > %(since)s GROUP BY 1 ORDER BY 1""",
    "SELECT DISTINCT ON (device) * FROM {table} WHERE ts > %(since)s ORDER BY device, ts DESC",
    "SELECT * FROM {table} WHERE device = 3 AND ts > %(since)s ORDER BY ts LIMIT 50",
    DIGEST,
]

# A statement for either table, given the writer's first device and the time.
Write = Callable[[Random, int, datetime], str]


def _new_rows(random: Random, first_device: int, now: datetime, count: int) -> str:
    seed = random.randrange(10**6)
    newest = now - timedelta(seconds=random.choice([0, 0, 0, 50]))
    return f"""
        INSERT INTO {{table}}
        SELECT {first_device} + n % {DEVICES_PER_WRITER}, timestamptz '{newest}' - n * interval '1 ms',
               nullif(hashint4(n + {seed}) % 1000, 0), (n + {seed}) % 9973 / 100.0,
               jsonb_build_object('kind', 'kind ' || n % 7, 'net', jsonb_build_object('drops', (n + {seed}) % 50),
                                  'key ' || (n + {seed}) % 300, md5((n + {seed})::text))
        FROM generate_series(1, {count}) n"""


def _some_rows(random: Random, first_device: int, now: datetime) -> str:
    """Those of one device in a stretch of time, which may be a cold partition's."""
    start = f"timestamptz '{now}' - interval '{random.uniform(0, 80):.3f} s'"
    length = random.choice(["20 ms", "20 ms", "5 s"])
    device = first_device + random.randrange(DEVICES_PER_WRITER)
    return f"device = {device} AND ts BETWEEN {start} AND {start} + '{length}'"


def load(random: Random, first_device: int, now: datetime) -> str:
    return _new_rows(random, first_device, now, 3000) + " ON CONFLICT DO NOTHING"


def upsert(random: Random, first_device: int, now: datetime) -> str:
    rows = _new_rows(random, first_device, now.replace(microsecond=0), random.choice([1, 1, 20]))
    return rows + " ON CONFLICT (device, ts) DO UPDATE SET cpu = excluded.cpu, doc = excluded.doc"


def update(random: Random, first_device: int, now: datetime) -> str:
    change = random.choice(["bytes = bytes + 1", "doc = doc || jsonb_build_object('late', cpu)"])
    return f"UPDATE {{table}} SET {change} WHERE {_some_rows(random, first_device, now)}"


def delete(random: Random, first_device: int, now: datetime) -> str:
    return f"DELETE FROM {{table}} WHERE {_some_rows(random, first_device, now)} AND bytes % 3 = 0"


WRITES: dict[Write, int] = {load: 1, upsert: 20, update: 6, delete: 3}  # With their weights.


def write(db: Session, random: Random, first_device: int) -> None:
    """No other writer has these devices, so both tables see the same history. One write in twenty is rolled back."""
    [kind] = random.choices(list(WRITES), list(WRITES.values()))
    with db.transaction(force_rollback=random.random() < 0.05):
        statement = kind(random, first_device, db.value("SELECT now()"))
        counts = [db.execute(statement.format(table=table)).rowcount for table in ("readings", "twin")]
        assert counts[0] == counts[1], f"{counts} rows: {statement}"


def answer(db: Session, query: str, table: str, since: datetime) -> list[tuple[object, ...]]:
    return db.rows(query.format(table=table), {"since": since})


def audit(db: Session, random: Random) -> None:
    query = random.choice(QUERIES)
    with db.transaction():
        db.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        since = db.value(RECENT)
        assert answer(db, query, "readings", since) == answer(db, query, "twin", since), f"{query} since {since}"


def rows_from_rollup(db: Session) -> int:
    plan = db.plan(BY_ROLLUP.format(table="readings"), {"since": db.value(RECENT)}, analyze=True)
    return sum(scan.get("Rows from Rollup", 0) for scan in plan.all("ColonnadeRollupScan"))
