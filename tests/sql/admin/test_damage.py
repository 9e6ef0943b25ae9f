"""A page that is zeroed or out of its place gives an error. With checksums off, other damage gives an error or wrong
values, and never a crash or a hang.
"""

import os
import random

import psycopg
import pytest

from support import ON_17, Pending, raises
from support.compact import needs_compact

PAGE = 8192
PAGE_HEADER = 24
TABLES = 40
SEED = int(os.environ.get("DAMAGE_SEED", "1"))
# Types whose functions can take any bytes. Those of others, such as numeric, trust them on heap too.
SETUP = """
    CREATE TABLE {0} (id int PRIMARY KEY, n bigint, f float8, word text, noise bytea) USING colonnade
      WITH (stripe_row_limit = 1024);
    INSERT INTO {0} SELECT i, nullif(i % 9, 3), i / 4.0, 'word ' || i % 40, substr(sha256(i::text::bytea), 1, i % 9)
      FROM generate_series(1, 3000) i;
    UPDATE {0} SET n = 100 WHERE id % 20 = 0;
    DELETE FROM {0} WHERE id % 13 = 0"""
MORE_CHANGES = "UPDATE {0} SET word = 'changed' WHERE id % 10 = 1; DELETE FROM {0} WHERE id BETWEEN 100 AND 300"
QUERIES = [
    "SELECT count(*), sum(n), max(f), max(word COLLATE ucs_basic), sum(length(noise)) FROM {0}",
    "SELECT word, count(*) FROM {0} WHERE n < 5 GROUP BY 1",
    "SELECT sum(pg_column_size(t)) FROM {0} t",
    "SET enable_seqscan = off; SELECT sum(n), sum(length(noise)) FROM {0} WHERE id % 3 = 0 AND id > 5; RESET ALL",
    "SELECT count(*) FROM colonnade.segments('{0}')",
    "UPDATE {0} SET n = 1 WHERE id % 50 = 0",
    "INSERT INTO {0} SELECT -i FROM generate_series(1, 500) i",
    "VACUUM {0}",
]


@pytest.fixture
def damaged(new_cluster):
    """Makes tables, lets `damage(bytes, number)` change each one's file, and returns a session."""

    def make(count, damage, setup=(SETUP, "VACUUM {0}", MORE_CHANGES), checksums=False, relation="t{}"):
        cluster = new_cluster(statement_timeout="20s")
        with cluster.connect() as db:
            for number in range(count):
                for statement in setup:
                    db.execute(statement.format(f"t{number}"))
            names = [relation.format(number) for number in range(count)]
            files = [cluster.data / db.value("SELECT pg_relation_filepath(%s)", [name]) for name in names]
        cluster.stop()
        if checksums == ON_17:  # There they are off to begin with.
            switch = "--enable" if checksums else "--disable"
            cluster.installation.run("pg_checksums", switch, "--no-sync", "-D", cluster.data)
        for number, file in enumerate(files):
            contents = bytearray(file.read_bytes())
            damage(contents, number)
            file.write_bytes(contents)
        cluster.start()
        return cluster.connect()

    return make


def run_to_its_end(session, query):
    """Any error will do but the timeout. `Pending` gives up on a hang that does not even notice that."""
    try:
        Pending(session, query).result()
    except psycopg.errors.QueryCanceled:
        pytest.fail(f"hangs: {query}")
    except psycopg.errors.DatabaseError:
        assert not session.broken, query


COMPACT_KEY = """
    CREATE INDEX {0}_key ON {0} USING colonnade_index (id, n DESC, noise) INCLUDE (f);
    ALTER TABLE {0} DROP CONSTRAINT {0}_pkey"""


@pytest.mark.parametrize(
    "what",
    [{}, pytest.param({"setup": (SETUP, COMPACT_KEY, MORE_CHANGES), "relation": "t{}_key"}, marks=needs_compact)],
    ids=["table", "compact index"],
)
def test_random_damage_never_crashes(damaged, db, what):
    if db.value("SHOW debug_assertions") == "on":
        pytest.skip("PostgreSQL's own assertions refuse a damaged row header")
    rng = random.Random(SEED)

    def scribble(contents, _):
        for _ in range(rng.choice([1, 4, 30])):
            # Headers and the first items are at a page's ends.
            offset = rng.choice(
                [rng.randrange(PAGE_HEADER, 200), rng.randrange(PAGE_HEADER, PAGE), PAGE - rng.randrange(1, 300)]
            )
            contents[rng.randrange(len(contents) // PAGE) * PAGE + offset] = rng.randrange(256)

    session = damaged(TABLES, scribble, **what)
    found = 0
    for number in range(TABLES):
        found += bool(Pending(session, f"SELECT * FROM colonnade.verify('t{number}')").result().rowcount)
        for query in QUERIES:
            run_to_its_end(session, query.format(f"t{number}"))
    assert found >= TABLES // 4


FIRST_SLOT = PAGE_HEADER + 32


def overcount_pages(contents, _):
    contents[PAGE_HEADER + 6] = 3  # About 1.5 GB.


def overlap_items(contents, _):
    slots = 2 * PAGE + FIRST_SLOT
    contents[slots : slots + 4] = contents[slots + 4 : slots + 8]


def misdirect_last_downlink(contents, _):
    slots_end = PAGE + int.from_bytes(contents[PAGE + 12 : PAGE + 14], "little")
    contents[PAGE + int.from_bytes(contents[slots_end - 4 : slots_end - 2], "little") + 3] = 1


@pytest.mark.parametrize("damage", [overcount_pages, overlap_items, misdirect_last_downlink])
def test_a_writer_stops_at_damage_that_would_crash_it_or_keep_it_busy(damaged, damage):
    setup = "CREATE TABLE {0} (id int) USING colonnade; INSERT INTO {0} SELECT generate_series(1, 250)"
    with damaged(1, damage, [setup]) as db, raises("data_corrupted"):
        db.execute("DO $$ BEGIN FOR i IN 1..500 LOOP INSERT INTO t0 VALUES (i); END LOOP; END $$")


def test_a_parallel_scan_leaps_over_row_numbers_that_no_row_has(damaged):
    def overcount_rows(contents, _):
        contents[2 * PAGE + PAGE_HEADER + 16 + 4] = 8  # Over 30 billion.

    with damaged(1, overcount_rows, [SETUP]) as db:
        db.set(parallel_setup_cost=0, parallel_tuple_cost=0, min_parallel_table_scan_size=0, jit=False)
        plan = db.plan("SELECT sum(n) FROM t0", analyze=True)
        assert "Gather" in plan and plan.nodes[0]["Shared Hit Blocks"] < 10_000
        assert db.value("SELECT count(f) FROM t0") == 3000 - 3000 // 13


# Every page is in use: the fixed ones, a leaf, and a row group that ends with a bloom filter.
NO_FREE_PAGE = """
    CREATE TABLE {0} (id int, v bigint) USING colonnade WITH (bloom_filter = 'v');
    INSERT INTO {0} SELECT i, hashint8extended(i, 0) FROM generate_series(1, 8000) i;
    UPDATE {0} SET v = v WHERE id % 50 = 0"""
MOST_PAGES = 18


def zero_page(contents, block):
    contents[block * PAGE : (block + 1) * PAGE] = bytes(PAGE)


def zero_up_to_page(contents, block):
    contents[: (block + 1) * PAGE] = bytes((block + 1) * PAGE)


def copy_earlier_page(contents, block):
    source = (block - 1) % (len(contents) // PAGE)
    contents[block * PAGE : (block + 1) * PAGE] = contents[source * PAGE : (source + 1) * PAGE]


@pytest.mark.parametrize(
    ("damage", "checksums"), [(zero_page, True), (zero_up_to_page, True), (copy_earlier_page, False)]
)
def test_a_lost_page_is_never_read_as_rows(damaged, damage, checksums):
    blocks = []

    def damage_one_page(contents, number):
        assert len(contents) // PAGE <= MOST_PAGES
        # A file with nothing but zeros is an empty table.
        if number < len(contents) // PAGE - (damage is zero_up_to_page):
            blocks.append(number)
            damage(contents, number)

    with damaged(MOST_PAGES, damage_one_page, [NO_FREE_PAGE], checksums) as db:
        for block in blocks:
            assert db.rows(f"SELECT * FROM colonnade.verify('t{block}')"), block
            for vectorize in ("on", "off"):
                db.set(**{"colonnade.vectorize": vectorize})
                try:
                    right = db.value(f"SELECT count(*) FILTER (WHERE v = hashint8extended(id, 0)) FROM t{block}")
                except psycopg.errors.DataCorrupted:
                    continue
                assert right == 8000, block
        with raises("data_corrupted"):
            db.execute("INSERT INTO t0 VALUES (0, 0)")


def test_verify_finds_a_stale_visibility_map(new_cluster):
    cluster = new_cluster()
    with cluster.connect() as db:
        db.execute(SETUP.format("t"))
        db.execute("VACUUM t")
        db.execute("CHECKPOINT")
        file = cluster.data / db.value("SELECT pg_relation_filepath('t') || '_vm'")
        stale = file.read_bytes()
        db.execute("DELETE FROM t WHERE id = 2000")
    cluster.stop()
    file.write_bytes(stale)
    cluster.start()
    with cluster.connect() as db:
        assert "visibility map" in db.value("SELECT problem FROM colonnade.verify('t')")
        db.execute("VACUUM FULL t")
        assert db.rows("SELECT * FROM colonnade.verify('t')") == []


def test_a_toast_pointer_is_never_taken_for_an_address(damaged):
    on_disk, in_memory = b"\x01\x12" + (20004).to_bytes(4, "little"), b"\x01\x01" + (20004).to_bytes(4, "little")
    setup = """
        CREATE TABLE {0} (body text STORAGE EXTERNAL) USING colonnade WITH (compression = none);
        INSERT INTO {0} SELECT CASE i WHEN 2007 THEN repeat('x', 20000) END FROM generate_series(1, 3000) i"""

    def change_tag(contents, _):
        assert on_disk in contents
        contents[:] = contents.replace(on_disk, in_memory)

    with damaged(1, change_tag, [setup]) as db:
        search = "SELECT count(*) FROM t0 WHERE body LIKE '%y%'"
        assert "ColonnadeScan" in db.plan(search).names
        for query in (search, "SELECT t0 FROM t0"):
            with raises("data_corrupted", "toasted value"):
                db.execute(query)


def test_verify_names_the_damaged_block(damaged):
    blocks = [None, 0, 1, 2, 3]

    def wipe_trailer(contents, number):
        if (block := blocks[number]) is not None:
            contents[block * PAGE + PAGE - 8 : (block + 1) * PAGE] = bytes(8)

    with damaged(len(blocks), wipe_trailer) as db:
        for number, block in enumerate(blocks):
            reported = db.column(f"SELECT block FROM colonnade.verify('t{number}')")
            assert (block in reported) if block is not None else not reported


def test_verify_refuses_to_run_in_a_parallel_query(db):
    db.execute("""
        CREATE TABLE t (id int) USING colonnade;
        CREATE FUNCTION problems() RETURNS int PARALLEL SAFE LANGUAGE plpgsql
        AS $$ BEGIN RETURN (SELECT count(*) FROM colonnade.verify('t')); END $$;
        SET debug_parallel_query = on""")
    with raises("invalid_transaction_state", "parallel"):
        db.execute("SELECT problems()")
