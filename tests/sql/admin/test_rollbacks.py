"""Maintenance inside transactions that change the table's definition, and then roll back or commit."""

import random

import pytest

from support import raises

LONG_TEXT = "(SELECT string_agg(md5((id + n)::text), '') FROM generate_series(1, 400) n)"
SCANS = ("enable_seqscan", "enable_indexscan", "enable_bitmapscan")


@pytest.fixture
def table(twin):
    twin.execute(f"""
        CREATE TABLE t (id int, k int, note text);
        INSERT INTO t SELECT id, hashint4(id) % 50, CASE WHEN id % 700 = 0 THEN {LONG_TEXT} ELSE 'n' || id % 9 END
        FROM generate_series(1, 2500) id;
        CREATE INDEX t_id ON t (id)""")
    twin.colonnade.execute("ALTER TABLE t SET (order_by = 'k', stripe_row_limit = 1024)")
    twin.execute("DELETE FROM t WHERE id <= 600")
    return twin


def check(twin):
    twin.execute("TABLE t")
    for chosen in SCANS:
        twin.set(**{scan: scan == chosen for scan in SCANS})
        twin.execute("SELECT count(*), sum(id) FROM t WHERE id < 1500")
    twin.set(**dict.fromkeys(SCANS, True))
    assert twin.colonnade.rows("SELECT * FROM colonnade.verify('t')") == []
    twin.colonnade.execute("TABLE colonnade.tables; TABLE colonnade.row_groups")


@pytest.mark.parametrize("end", ["ROLLBACK", "COMMIT"])
@pytest.mark.parametrize(
    "change",
    [
        "ALTER TABLE t DROP note",
        "ALTER TABLE t ADD x int DEFAULT 1",
        "ALTER TABLE t ALTER k TYPE oid",
        "DROP INDEX t_id",
        "REINDEX INDEX t_id",
    ],
)
def test_compact_shares_the_fate_of_a_change(table, change, end):
    table.execute(f"BEGIN; {change}")
    assert table.colonnade.value("SELECT colonnade.compact('t')") == 1900
    table.execute(end)
    table.execute("ALTER TABLE t ADD y text DEFAULT 'later'")
    check(table)


def test_compact_lets_readers_go_on_after_a_change_of_options(table):
    with table.colonnade.transaction():
        table.colonnade.execute("ALTER TABLE t SET (compression = none); SELECT colonnade.compact('t')")
        table.another().execute("SET lock_timeout = '10s'; TABLE t")


def test_verify_passes_over_rows_with_columns_that_were_rolled_back(table):
    table.execute("BEGIN; ALTER TABLE t ADD x int")
    table.execute("INSERT INTO t SELECT i, i, 'x', i FROM generate_series(1, 2000) i")
    table.execute("INSERT INTO t VALUES (1, 1, 'x', 2147483644); ROLLBACK")
    check(table)
    table.execute("ALTER TABLE t ADD y text")
    check(table)


@pytest.mark.parametrize("call", ["compact('t')", "recluster('t')", "vacuum_sorted('t')", "cluster('t', 'k')"])
def test_refused_where_vacuum_could_not_run(db, call):
    db.execute(f"""
        CREATE TABLE t USING colonnade WITH (order_by = 'k') AS SELECT -i AS k FROM generate_series(1, 2000) i;
        CREATE FUNCTION tidy(int) RETURNS int IMMUTABLE PARALLEL SAFE LANGUAGE plpgsql SET search_path = public
          AS $$ BEGIN PERFORM colonnade.{call}; RETURN $1; END $$;
        CREATE TABLE other AS SELECT 1 AS a""")
    with raises("insufficient_privilege", "security-restricted"):
        db.execute("CREATE INDEX ON other (tidy(a))")
    db.set(debug_parallel_query=True)
    with raises("invalid_transaction_state", "colonnade.* during a parallel operation"):
        db.execute("SELECT tidy(a) FROM other")


def random_change(rng):
    column, other = rng.sample(["a", "b", "note"], 2)
    kind, value = rng.choice(
        [("int", "7"), ("text", "'seven'"), ("numeric", "7.50"), ("float8", "0.5"), ("uuid", "md5('7')::uuid")]
    )
    some = f"id % {rng.choice([2, 7, 300])} = {rng.randrange(2)}"
    first = rng.randrange(3000)
    return rng.choice(
        [
            f"ALTER TABLE t ADD IF NOT EXISTS {column} {kind}",
            f"ALTER TABLE t ADD IF NOT EXISTS {column} {kind} DEFAULT {value}",
            f"ALTER TABLE t DROP IF EXISTS {column}",
            f"ALTER TABLE t ALTER {column} TYPE {rng.choice(['text', 'varchar'])}",
            f"ALTER TABLE t RENAME {column} TO {other}",
            f"ALTER TABLE t SET {rng.choice(['LOGGED', 'UNLOGGED'])}",
            "DROP INDEX IF EXISTS t_id",
            "CREATE INDEX IF NOT EXISTS t_id ON t (id)",
            "REINDEX TABLE t",
            "CLUSTER t USING t_id",
            "ANALYZE t",
            "TRUNCATE t; INSERT INTO t (id, k) SELECT i, i % 5 FROM generate_series(1, 1200) i",
            f"INSERT INTO t (id, k) SELECT i, -i % 50 FROM generate_series({first}, {first + rng.choice([3, 400])}) i",
            f"UPDATE t SET {column} = {value} WHERE {some}",
            f"UPDATE t SET {column} = {LONG_TEXT} WHERE id % 500 = 1",
            f"UPDATE t SET k = k + 1, id = id + {rng.randrange(2)} WHERE {some}",
            f"DELETE FROM t WHERE {some} AND id > {first}",
            f"SELECT FROM t WHERE {some} FOR KEY SHARE",
        ]
    )


def take_step(twin, rng, depth):
    choice = rng.random()
    if choice < (0.7, 0.2, 0.1, 0)[depth]:
        twin.execute("SAVEPOINT s" if depth else "BEGIN")
        for _ in range(rng.randint(2, 5)):
            take_step(twin, rng, depth + 1)
        ends = ["ROLLBACK TO s; RELEASE s", "RELEASE s"] if depth else ["ROLLBACK", "COMMIT"]
        twin.execute(rng.choices(ends, [2, 1])[0])
        check(twin)
    elif depth and choice > 0.65:
        calls = ["compact('t')"] * 3 + ["recluster('t')"] * 2 + ["vacuum_sorted('t')", "cluster('t', 'k, id')"]
        twin.colonnade.execute(f"SELECT colonnade.{rng.choice(calls)}")
    elif depth:
        twin.execute("SAVEPOINT change")
        failed = twin.compare(random_change(rng)).error
        twin.execute("ROLLBACK TO change; RELEASE change" if failed else "RELEASE change")
    else:
        twin.compare("VACUUM t" if choice > 0.9 else random_change(rng))


@pytest.mark.parametrize("seed", range(4))
def test_random_maintenance_changes_no_row(table, seed):
    rng = random.Random(seed)
    for _ in range(20):
        take_step(table, rng, 0)
    table.execute("VACUUM t")
    check(table)
