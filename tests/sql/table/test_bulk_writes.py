"""A command buffers its rows after the first 64, and makes a row group of 256 or more. None of that may show."""

import pytest

from support import BlockedTwin, blocked
from support.scans import allow_parallel_plans, compare_every_way
from support.shapes import create_items, items

CREATE = "CREATE TABLE t (id int PRIMARY KEY, v int, note text)"

# Lets a test hold a load in the middle, with rows in its buffer: `pause(n)` waits for advisory lock `n`.
PAUSE = """
    CREATE FUNCTION pause(n int) RETURNS bool LANGUAGE plpgsql AS
    'BEGIN PERFORM pg_advisory_lock_shared(n), pg_advisory_unlock_shared(n); RETURN true; END'"""


def copy(twin, first, last, options=""):
    for session in (twin.heap, twin.colonnade):
        with session.cursor().copy(f"COPY t FROM STDIN {options}") as stream:
            stream.write("".join(f"{i}\t{i % 10}\tcopied {i}\n" for i in range(first, last + 1)))


def test_sizes_around_each_threshold(twin):
    twin.execute(CREATE)
    twin.colonnade.execute("ALTER TABLE t SET (stripe_row_limit = 1024)")
    first = 1
    for rows in (1, 63, 64, 65, 1, 255, 256, 257, 2, 319, 320, 321, 1023, 1024, 1025, 1, 1088, 1089, 2049):
        twin.execute(f"BEGIN; INSERT INTO t {items(first, first + rows - 1)}; ROLLBACK")
        twin.execute(f"INSERT INTO t {items(first, first + rows - 1)} RETURNING id")
        copy(twin, first + rows, first + 2 * rows - 1)
        first += 2 * rows
    compare_every_way(twin)
    twin.execute("VACUUM t")
    compare_every_way(twin)


def test_copy_freeze(twin):
    twin.execute(CREATE)
    reader = twin.another()
    reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    twin.execute("BEGIN; TRUNCATE t")
    copy(twin, 1, 1000, "(FREEZE)")
    copy(twin, 1001, 1010, "(FREEZE)")
    twin.execute("DELETE FROM t WHERE id % 5 = 0; COMMIT")
    assert reader.execute("SELECT count(*) FROM t") == [("1010",)]
    compare_every_way(twin)


def test_a_duplicate_of_a_buffered_row(twin):
    twin.execute(CREATE)
    for rows in (70, 300, 400, 3000):
        assert twin.compare(f"INSERT INTO t {items(1, rows)} UNION ALL {items(rows - 2, rows)}").sqlstate == "23505"
    twin.execute(f"INSERT INTO t {items(1, 3000)}")
    compare_every_way(twin)


@pytest.mark.parametrize(
    "action",
    [
        "NEW.v = (SELECT count(*) FROM t)",
        "NEW.note = (SELECT note || '!' FROM t WHERE id = NEW.id - 1)",
        "UPDATE t SET v = -1 WHERE id = NEW.id - 1; DELETE FROM t WHERE id = NEW.id - 2",
        "INSERT INTO t SELECT -1000 * NEW.id - n FROM generate_series(1, NEW.id % 400) n",
        "BEGIN INSERT INTO t SELECT -n FROM generate_series(1, 400) n; NEW.v = (SELECT count(*) FROM t); "
        "PERFORM 1 / 0; EXCEPTION WHEN division_by_zero THEN END",
        "CREATE TEMP TABLE scratch AS SELECT * FROM t; NEW.v = (SELECT sum(id) FROM scratch); DROP TABLE scratch",
    ],
    ids=["scan", "fetch", "change", "nested load", "failed subtransaction", "utility"],
)
def test_a_trigger_uses_the_table_that_is_being_loaded(twin, action):
    twin.execute(f"""
        {CREATE};
        CREATE FUNCTION act() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {action}; RETURN NEW; END $$;
        CREATE TRIGGER act BEFORE INSERT ON t FOR EACH ROW
        WHEN (NEW.id > 0 AND NEW.id % 1000 IN (70, 100, 500, 501, 900)) EXECUTE FUNCTION act()""")
    twin.execute(f"INSERT INTO t {items(1, 2000)}")
    copy(twin, 2001, 4000)
    compare_every_way(twin)


def test_a_parallel_query_inside_a_load_sees_its_rows(twin):
    allow_parallel_plans(twin)
    twin.execute(f"""
        {CREATE};
        CREATE FUNCTION rows_so_far() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT count(*) FROM t); END'""")
    twin.execute("INSERT INTO t SELECT i, CASE WHEN i % 400 = 0 THEN rows_so_far() END FROM generate_series(1, 900) i")
    assert twin.execute("SELECT v FROM t WHERE v > 0") == [("399",), ("799",)]


def test_one_statement_loads_several_tables(twin):
    twin.execute(f"{CREATE}; CREATE TABLE u (LIKE t INCLUDING ALL, FOREIGN KEY (id) REFERENCES t)")
    twin.execute(f"""
        WITH a AS (INSERT INTO t {items(1, 1000)} RETURNING *), b AS (INSERT INTO t {items(1001, 2000)}),
             c AS (INSERT INTO t SELECT -id FROM a)
        INSERT INTO u SELECT * FROM a""")
    compare_every_way(twin, "t")
    compare_every_way(twin, "u")


@pytest.mark.parametrize("ending", ["COMMIT", "ROLLBACK"])
def test_others_wait_for_rows_that_are_still_buffered(twin, ending):
    twin.execute(f"{CREATE}; {PAUSE}")
    loader, inserter, upserter = twin.another(), twin.another(), twin.another()
    twin.execute("SELECT pg_advisory_lock(1)")
    loader.execute("BEGIN")
    load = BlockedTwin(loader, f"INSERT INTO t {items(1, 1000)} WHERE i <> 900 OR pause(1)")
    insert = BlockedTwin(inserter, "INSERT INTO t VALUES (500)")
    upsert = BlockedTwin(upserter, "INSERT INTO t VALUES (600, 1) ON CONFLICT (id) DO UPDATE SET v = 2 RETURNING *")
    twin.execute("INSERT INTO t VALUES (5000)")
    twin.execute("VACUUM ANALYZE t")
    compare_every_way(twin)
    twin.execute("SELECT pg_advisory_unlock(1)")
    load.outcome()
    loader.execute(ending)
    assert insert.outcome() == ("UniqueViolation" if ending == "COMMIT" else "INSERT 0 1")
    upsert.outcome()
    compare_every_way(twin)


@pytest.mark.parametrize(
    "definition",
    ["ALTER TABLE t ADD EXCLUDE USING gist (int4range(id, id + 1) WITH &&)", "CREATE UNIQUE INDEX ON t (abs(id))"],
    ids=["exclusion", "expression"],
)
def test_indexes_that_read_a_loads_values(twin, definition):
    twin.execute(f"CREATE TABLE t (id int, v int, note text); {definition}; {PAUSE}; SELECT pg_advisory_lock(1)")
    load = BlockedTwin(twin.another(), f"INSERT INTO t {items(1, 1000)} WHERE i <> 900 OR pause(1)")
    insert = BlockedTwin(twin.another(), "INSERT INTO t VALUES (500) ON CONFLICT DO NOTHING")
    twin.execute("SELECT pg_advisory_unlock(1)")
    assert (load.outcome(), insert.outcome()) == ("INSERT 0 1000", "INSERT 0 0")


def test_interleaved_loads(twin):
    create_items(twin, rows=500)
    twin.execute(f"{PAUSE}; SELECT pg_advisory_lock(n) FROM generate_series(0, 8) n")
    loaders = [twin.another() for _ in range(3)]
    loads = []
    for n, loader in enumerate(loaders):
        loader.execute("BEGIN")
        rows = items(10000 * (n + 1), 10000 * (n + 1) + 3999)
        pauses = f"i % 10000 NOT IN (100, 1200, 3000) OR pause(i % 10000 / 1100 * 3 + {n})"
        loads.append(BlockedTwin(loader, f"INSERT INTO t {rows} WHERE {pauses}"))
    for step in range(9):
        twin.execute(f"INSERT INTO t VALUES ({-step}); SELECT pg_advisory_unlock({step})")
        assert step >= 6 or loads[step % 3].still_waits()
        twin.execute("VACUUM t")
    for load, loader, ending in zip(loads, loaders, ["COMMIT", "ROLLBACK", "COMMIT"], strict=True):
        load.outcome()
        loader.execute(ending)
    compare_every_way(twin)
    twin.execute("VACUUM t")
    compare_every_way(twin)


def test_a_load_that_is_cancelled_leaves_nothing(db, connect):
    db.execute(f"{CREATE} USING colonnade; {PAUSE}; SELECT pg_advisory_lock(1)")
    loader = connect()
    load = blocked(loader, f"INSERT INTO t {items(1, 1000)} WHERE i <> 900 OR pause(1)")
    loader.cancel()
    with pytest.raises(Exception, match="canceling statement"):
        load.result()
    loader.execute(f"INSERT INTO t {items(401, 800)}")
    assert db.rows("SELECT count(*), min(id) FROM t") == [(400, 401)]


@pytest.mark.parametrize("interruption", ["PERFORM FROM t WHERE id = new.id - 1", "SET LOCAL work_mem = '5MB'"])
def test_a_load_that_is_flushed_for_each_row_uses_few_numbers(db, interruption):
    db.execute(f"""
        {CREATE} USING colonnade; INSERT INTO t {items(5001, 9000)};
        CREATE FUNCTION mirror() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN INSERT INTO t VALUES (-new.id); {interruption}; RETURN new; END $$;
        CREATE TRIGGER mirror BEFORE INSERT ON t FOR EACH ROW WHEN (new.id > 0) EXECUTE FUNCTION mirror()""")
    db.execute("COPY t (id) FROM PROGRAM 'seq 1000'")
    rows, last_block = db.rows("SELECT count(*), (max(ctid)::text::point)[0] FROM t")[0]
    assert rows == 6000
    assert last_block * 256 < 3 * rows
