"""Cursors, system columns, TID scans, samples and parallel scans."""

import random

import pytest

from support import blocked, raises
from support.faults import count_hits
from support.process_memory import measures_process_memory
from support.scans import allow_parallel_plans, compare_by, only_scan
from support.shapes import create_items, every_shape, items


@pytest.fixture
def db(db):
    db.set(default_table_access_method="colonnade")
    return db


def create_mixed_table(session):
    """Several row groups and leaves, with rows deleted, updated and rolled back, and a long stretch with none."""
    create_items(session, "sealed", rows=2500)
    session.execute(f"BEGIN; INSERT INTO t {items(3001, 8000)}; ROLLBACK")
    session.execute(f"INSERT INTO t {items(3001, 5500)}")
    session.execute("DELETE FROM t WHERE id % 17 = 0 OR id BETWEEN 4000 AND 5200")
    session.execute("UPDATE t SET v = -1 WHERE id % 5 = 0")
    session.execute("UPDATE t SET id = -id WHERE id % 11 = 0")


@pytest.mark.parametrize("query", ["TABLE t", "SELECT * FROM t ORDER BY id", "SELECT * FROM t WHERE ctid > '(3,7)'"])
def test_a_scroll_cursor_finds_each_row_at_its_place(db, connect, query):
    create_mixed_table(db)
    db.execute(f"BEGIN; DECLARE c SCROLL CURSOR FOR {query}")
    rows = db.rows("FETCH ALL c")
    assert sorted(rows) == sorted(db.rows(query))
    assert db.rows("FETCH BACKWARD ALL c") == rows[::-1]
    other = connect()
    other.execute("DELETE FROM t WHERE id % 2 = 0")
    place, moves = 0, random.Random(1)
    for step in range(200):
        if step == 100:
            other.execute("VACUUM t")
        distance = moves.choice([-1, 1]) * moves.choice([1, 2, 64, 700, 1500])
        place = min(max(place + distance, 0), len(rows) + 1)
        assert db.rows(f"FETCH RELATIVE {distance} c") == (rows[place - 1 : place] if place else [])


@pytest.mark.parametrize("work_mem", ["64kB", "4MB"])
def test_a_repeated_scan_keeps_its_unsealed_rows(twin, work_mem):
    twin.execute("CREATE TABLE t AS SELECT n AS id, n % 7 AS v, 'x' || n AS note FROM generate_series(1, 1500) n")
    for first in range(1501, 2000, 50):
        twin.execute(f"INSERT INTO t SELECT n, nullif(n % 7, 3), n FROM generate_series({first}, {first} + 49) n")
    twin.execute(
        "DELETE FROM t WHERE id % 13 = 0; UPDATE t SET v = -v WHERE id % 11 = 0; ALTER TABLE t ADD late int DEFAULT 4"
    )
    twin.set(work_mem=work_mem, **{"colonnade.vectorize": "off"})
    query = """
        SELECT k, (SELECT sum(v * late) + count(note) FROM t WHERE id % 20 = k),
               (SELECT note FROM t WHERE id = 1950 - 9 * k LIMIT 1)
        FROM generate_series(0, 19) k"""
    twin.execute(query)
    assert count_hits(twin.colonnade, "kept window", query) > 0
    twin.execute("UPDATE t a SET v = (SELECT sum(v) FROM t WHERE id > a.id) WHERE id > 1980; TABLE t")


def test_the_repeated_scans_of_many_partitions_keep_rows_within_work_mem(db):
    db.execute("CREATE TABLE p (id int, note text) PARTITION BY HASH (id) USING colonnade")
    for part in range(40):
        db.execute(f"CREATE TABLE p{part} PARTITION OF p FOR VALUES WITH (MODULUS 40, REMAINDER {part})")
    for first in range(0, 40_000, 1000):
        db.execute(f"INSERT INTO p SELECT n, md5(n::text) FROM generate_series({first}, {first} + 999) n")
    db.set(work_mem="1MB", **{"colonnade.vectorize": "off"})
    query = "SELECT (SELECT count(*) FROM p WHERE id % 5 = k) FROM generate_series(0, 4) k"
    in_use = "SELECT sum(total_bytes) FROM pg_backend_memory_contexts"
    db.execute(f"BEGIN; DECLARE c CURSOR FOR {query}; FETCH c")
    before = db.value(in_use)
    assert db.rows("FETCH 3 c") == [(8000,)] * 3
    assert 500_000 < db.value(in_use) - before < 1_500_000
    with raises("division_by_zero"):
        db.execute("SELECT 1 / 0")
    db.execute("ROLLBACK")
    assert count_hits(db, "kept window", query) > 0, "the failed transaction has given its share back"


@pytest.mark.parametrize("rows", [20, 400])
@pytest.mark.parametrize("deleter", ["own", "other"])
@pytest.mark.parametrize("place", ["ABSOLUTE 0", "ABSOLUTE 1"])
def test_a_cursor_shows_the_xmax_of_a_later_delete(db, connect, rows, deleter, place):
    create_items(db, "single", rows=rows)
    db.execute("BEGIN; DECLARE c SCROLL CURSOR FOR SELECT xmax <> 0 FROM t")
    for _ in range(3):
        assert set(db.rows("FETCH ALL c")) == {(False,)}
        db.execute(f"MOVE {place} c")
    (db if deleter == "own" else connect()).execute("DELETE FROM t")
    assert set(db.rows("FETCH ALL c")) == {(True,)}


@pytest.mark.parametrize("rows", [20, 400])
def test_a_repeated_scan_shows_the_xmax_of_its_own_statement(twin, rows):
    twin.execute("CREATE TABLE t (id int, v int)")
    for first in range(0, rows, 20):
        twin.execute(f"INSERT INTO t SELECT generate_series({first}, {first} + 19)")
    twin.execute("UPDATE t a SET v = (SELECT count(*) FROM t WHERE xmax <> 0 AND id <> a.id)")
    twin.execute("SELECT sum(v) FROM t")


@every_shape
def test_a_scan_shows_the_xmax_that_its_statement_sets_meanwhile(db, shape):
    create_items(db, shape, rows=2000)
    query = """WITH gone AS (DELETE FROM t RETURNING id)
               SELECT count(*) FILTER (WHERE xmax <> 0) FROM t WHERE id IN (TABLE gone) OR id < 0"""
    assert db.value(query) == 2000


@every_shape
@pytest.mark.parametrize("scan", ["Index Scan", "Bitmap Heap Scan", "Sample Scan", "Tid Scan"])
def test_every_scan_shows_the_xmax_set_since_it_came_to_the_row(db, shape, scan):
    create_items(db, shape)
    db.execute("CREATE FUNCTION remove(int) RETURNS int AS 'DELETE FROM t WHERE id = $1; SELECT 1' LANGUAGE sql")
    tid = db.value("SELECT ctid FROM t WHERE id = 3")
    rows = {"Sample Scan": "TABLESAMPLE BERNOULLI (100) WHERE id = 3", "Tid Scan": f"WHERE ctid = '{tid}'"}
    query = f"SELECT xmax <> 0, remove(id), xmax <> 0 FROM t {rows.get(scan, 'WHERE id = 3')}"
    with only_scan(db, scan):
        assert scan in db.plan(query)
        assert db.rows(query) == [(False, 1, True)]


def test_reading_xmax_costs_no_page_for_each_row(db):
    create_items(db, "single", rows=400)
    plan = db.value("""EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON)
                       SELECT (SELECT count(xmax) + count(cmin) FROM t WHERE v > -k) FROM generate_series(1, 10) k""")
    assert plan[0]["Plan"]["Shared Hit Blocks"] < 400


@pytest.mark.parametrize("vectorize", ["on", "off"])
@pytest.mark.parametrize("rows", [20, 400])
def test_a_repeated_scan_stops_a_doomed_transaction(db, connect, rows, vectorize):
    create_items(db, "single", rows=rows)
    db.set(**{"colonnade.vectorize": vectorize})
    db.execute("""BEGIN ISOLATION LEVEL SERIALIZABLE;
                  DECLARE c CURSOR FOR SELECT (SELECT count(*) FROM t WHERE v > -k) FROM generate_series(1, 9) k;
                  FETCH 3 c""")
    other = connect()
    other.execute("BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM t; DELETE FROM t WHERE id = 5")
    db.execute("DELETE FROM t WHERE id = 15; FETCH c")
    other.execute("COMMIT")
    with raises("serialization_failure"):
        db.execute("FETCH c")


@pytest.mark.parametrize("vectorize", ["on", "off"])
@pytest.mark.parametrize("source", ["empty", "file"])
def test_a_repeated_scan_that_reads_no_table_row_leaves_the_failure_to_commit(db, connect, files, source, vectorize):
    create_items(db, "single", rows=20)
    path = files.write({"v": list(range(400))})
    db.execute(f"""CREATE TABLE empty (v int) USING colonnade;
                   CREATE FOREIGN TABLE file (v bigint) SERVER colonnade_local OPTIONS (path '{path}')""")
    db.set(**{"colonnade.vectorize": vectorize})
    db.execute(f"""BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM t;
                   DECLARE c CURSOR FOR SELECT (SELECT count(*) FROM {source} WHERE v > -k)
                                          FROM generate_series(1, 9) k;
                   FETCH 3 c""")
    other = connect()
    other.execute("BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM t; DELETE FROM t WHERE id = 5")
    db.execute("DELETE FROM t WHERE id = 15")
    other.execute("COMMIT")
    assert len(db.rows("FETCH ALL c")) == 6
    with raises("serialization_failure"):
        db.execute("COMMIT")


@pytest.mark.parametrize("change", ["grows", "shrinks"])
def test_a_cursor_keeps_its_order_while_a_small_table_changes(db, connect, change):
    create_items(db, "single", rows=100 if change == "grows" else 200)
    db.execute("DELETE FROM t WHERE id > 100; UPDATE t SET v = 0 WHERE id <= 10")
    db.execute("BEGIN; DECLARE c SCROLL CURSOR WITH HOLD FOR SELECT id FROM t")
    rows = db.rows("FETCH ALL c")
    other = connect()
    other.execute(f"INSERT INTO t {items(1001, 1500)}" if change == "grows" else "VACUUM t")
    assert db.rows("FETCH BACKWARD ALL c") == rows[::-1]
    assert db.rows("FETCH 50 c") == rows[:50]
    db.execute("COMMIT")  # Runs the scan again, and skips 50 rows.
    assert db.rows("FETCH ALL c") == rows[50:]


@pytest.mark.parametrize("rows", [50, 3000])
def test_current_of_after_an_index_only_scan(db, rows):
    create_items(db, rows=rows)
    db.execute("UPDATE t SET v = 1")
    db.execute("VACUUM t")
    with only_scan(db, "Index Only Scan"):
        assert "Index Only Scan" in db.plan("SELECT id FROM t WHERE id > 10")
        db.execute("BEGIN; DECLARE c CURSOR FOR SELECT id FROM t WHERE id > 10; FETCH c")
    for v in (2, 3):
        assert db.rows("UPDATE t SET v = v + 1 WHERE CURRENT OF c RETURNING id, v") == [(11, v)]
    db.execute("FETCH c")
    assert db.rows("DELETE FROM t WHERE CURRENT OF c RETURNING id") == [(12,)]


@every_shape
def test_cursors_and_the_changes_of_their_own_transaction(twin, shape):
    create_items(twin, shape, rows=400)
    twin.execute("BEGIN; UPDATE t SET v = -1 WHERE id % 2 = 0; DECLARE held CURSOR WITH HOLD FOR TABLE t")
    for key, clause in enumerate(["", "FOR UPDATE"] * 2, start=300):
        with only_scan(twin, "Seq Scan" if key < 302 else "Index Scan"):
            twin.execute(f"DECLARE c CURSOR FOR SELECT id FROM t WHERE id = {key} {clause}; FETCH c")
        twin.execute("UPDATE t SET v = 7 WHERE CURRENT OF c RETURNING *")
        twin.execute("UPDATE t SET id = -id WHERE CURRENT OF c RETURNING *")
        assert twin.execute("DELETE FROM t WHERE CURRENT OF c RETURNING id") == [(f"-{key}",)]
        twin.execute("CLOSE c")
    twin.execute("DECLARE c CURSOR FOR SELECT * FROM t ORDER BY id; SAVEPOINT a; FETCH 100 c")
    twin.execute("DELETE FROM t; ROLLBACK TO a; UPDATE t SET note = NULL; FETCH ALL c")
    twin.execute("COMMIT; TRUNCATE t")
    assert len(twin.execute("FETCH ALL held")) == 400


def test_an_expression_may_be_as_deep_as_on_heap(twin):
    twin.execute("CREATE TABLE t AS SELECT i AS id, i % 1000 AS k FROM generate_series(1, 20000) i; ANALYZE t")
    twin.set(jit="off")
    twin.execute(f"SELECT sum(id{' + k' * 4000}) FROM t WHERE id < 3")


def test_system_columns(db, connect):
    db.execute("CREATE TABLE t (id int PRIMARY KEY, v int, note text)")
    xid = "pg_current_xact_id()::xid"
    creators = {}
    for first, last in ((1, 1), (2, 1000), (1001, 1200)):
        creators |= db.rows(f"INSERT INTO t {items(first, last)} RETURNING id, {xid}")
    creators |= db.rows(f"UPDATE t SET v = 0 WHERE id % 7 = 0 RETURNING id, {xid}")
    places = dict(db.rows("SELECT id, ctid FROM t"))
    for upkeep in ("ANALYZE t", "VACUUM t", "VACUUM FULL t"):
        assert dict(db.rows("SELECT id, ctid FROM t")) == places
        db.execute(upkeep)
        assert dict(db.rows("SELECT id, xmin FROM t")) == creators
        assert db.rows("SELECT DISTINCT xmax::text, tableoid::regclass::text FROM t") == [("0", "t")]

    db.execute(f"BEGIN; INSERT INTO t {items(2001, 2500)}; INSERT INTO t {items(3001, 3500)}")
    assert db.rows("SELECT DISTINCT id / 1000, cmin::text FROM t WHERE id > 2000 ORDER BY 1") == [(2, "0"), (3, "1")]
    assert db.value(f"UPDATE t SET v = 1 WHERE id = 500 RETURNING xmin = {xid}")
    assert db.value(f"DELETE FROM t WHERE id = 501 RETURNING xmax = {xid}")
    assert connect().column("SELECT id FROM t WHERE xmax = %s ORDER BY id", [db.value(f"SELECT {xid}")]) == [500, 501]


def test_an_index_scan_that_reorders_its_rows(twin):
    twin.execute("""
        CREATE TABLE t AS SELECT i AS id, circle(point(i % 40, i / 40), sqrt(i % 7)) AS c
        FROM generate_series(1, 900) i;
        CREATE INDEX ON t USING gist (c)""")
    compare_by(twin, "Index Scan", "SELECT id FROM t ORDER BY c <-> point(-50.1, -70.2) LIMIT 50", ordered=True)


@pytest.mark.parametrize("key", ["c", "circle(point(x, x), 2)"])
def test_rows_keep_their_system_columns_while_they_wait_for_their_turn(db, key):
    db.execute(f"CREATE TABLE t (x int, c circle) USING colonnade; CREATE INDEX ON t USING gist (({key}))")
    for rows in (3000, 900, 40):  # Many rows are alike in all but their system columns.
        db.execute(f"""INSERT INTO t SELECT nullif(i % 40, 7),
                         CASE WHEN i % 9 > 0 THEN circle(point(i % 40, i % 3), sqrt(i % 7)) END
                       FROM generate_series(1, {rows}) i""")
    db.execute("DELETE FROM t WHERE x = 3; BEGIN; SELECT FROM t WHERE x = 5 FOR SHARE; UPDATE t SET x = 1 WHERE x = 9")
    first_load = db.value("SELECT xmin FROM t ORDER BY ctid LIMIT 1")
    system = "ctid::text, xmin::text, xmax::text, cmin::text"
    everything = sorted(db.rows(f"SELECT {system} FROM t"))
    of_first_load = db.value(f"SELECT count(*) FROM t WHERE xmin = '{first_load}'")
    by_distance = f"ORDER BY {key} <-> point(-50.1, -70.2)"
    with only_scan(db, "Index Scan"):
        assert "Order By" in db.plan(f"SELECT {system} FROM t {by_distance}")["Index Scan"]
        assert sorted(db.rows(f"SELECT {system} FROM t {by_distance}")) == everything
        db.execute(f"CREATE TABLE copy USING heap AS SELECT * FROM t WHERE xmin = '{first_load}' {by_distance}")
        nearest = db.rows(f"""SELECT DISTINCT k, n.* FROM generate_series(1, 30) k,
                              LATERAL (SELECT {system} FROM t ORDER BY {key} <-> point(k % 4, -9) LIMIT 50) n""")
        locked = db.column(f"SELECT ctid::text FROM t {by_distance} LIMIT 70 FOR UPDATE")
    assert db.value("SELECT count(*) FROM copy") == of_first_load
    assert len(nearest) == 30 * 50
    assert {row[1:] for row in nearest} <= set(everything)
    assert len(set(locked)) == 70


def test_scans_by_distance_that_start_late_keep_system_columns(db, connect):
    db.execute("""CREATE TABLE t USING colonnade AS SELECT circle(point(i, i), 1) AS c FROM generate_series(1, 999) i;
                  CREATE INDEX ON t USING gist (c); CREATE TABLE u USING heap AS SELECT 1 AS k""")
    db.set(enable_seqscan="off")
    xmin = db.value("SELECT xmin FROM t LIMIT 1")
    nearest = "(SELECT xmin FROM t ORDER BY c <-> point(-k, -9) LIMIT 1)"
    assert db.column(f"""WITH RECURSIVE z (k, x) AS (SELECT 1, NULL::xid UNION ALL
                           SELECT k + 1, {nearest} FROM z WHERE k < 3) SELECT x FROM z""") == [None, xmin, xmin]
    other = connect()
    for statement in (
        f"SELECT {nearest} FROM u FOR UPDATE",
        f"DELETE FROM u WHERE {nearest} = '{xmin}' RETURNING '{xmin}'",
    ):
        other.execute("BEGIN; UPDATE u SET k = k + 1")
        rechecking = blocked(db, statement)
        other.execute("COMMIT")
        assert rechecking.result().fetchall() == [(xmin,)]


def test_tid_scans(db):
    create_mixed_table(db)
    db.execute("CREATE TABLE places USING heap AS SELECT ctid AS place, id FROM t")
    db.set(enable_seqscan=False)
    by_tid = "SELECT id FROM t WHERE ctid = ANY (ARRAY(SELECT place FROM places))"
    assert "Tid Scan" in db.plan(by_tid)
    assert sorted(db.column(by_tid)) == db.column("SELECT id FROM places ORDER BY id")
    assert (
        db.rows("SELECT id FROM t WHERE ctid IN ('(0,0)', '(0,65535)', '(0,60000)', '(9999,1)', '(4294967295,1)')")
        == []
    )
    for condition in [
        "{0} < '(3,0)'",
        "{0} > '(2,100)' AND {0} <= '(9,300)'",
        "{0} >= '(5,257)' AND {0} < '(6,0)'",
        "{0} > '(9,1)' AND {0} < '(3,1)'",
        "{0} > '(20,65535)' AND {0} <= '(4294967295,65535)'",
    ]:
        query = f"SELECT id FROM t WHERE {condition.format('ctid')}"
        assert "Tid Range Scan" in db.plan(query)
        assert sorted(db.column(query)) == db.column(
            f"SELECT id FROM places WHERE {condition.format('place')} ORDER BY id"
        )

    old = db.value("SELECT ctid FROM t WHERE id = 1")
    new = db.value("UPDATE t SET v = 0 WHERE id = 1 RETURNING ctid")
    assert db.value("SELECT currtid2('t', %s)", [old]) == new
    assert db.rows("SELECT id FROM t WHERE ctid = %s", [old]) == []
    with raises("invalid_parameter_value"):
        db.execute("SELECT currtid2('t', '(9999,1)')")


def test_table_samples(db):
    create_mixed_table(db)
    rows = set(db.rows("TABLE t"))
    for method, spread in (("BERNOULLI", 0.05), ("SYSTEM", 0.35)):
        sample = f"SELECT * FROM t TABLESAMPLE {method} ({{}}) REPEATABLE (1)"
        assert sorted(db.rows(sample.format(100))) == sorted(rows)
        assert db.rows(sample.format(0)) == []
        half = db.rows(sample.format(50))
        assert set(half) < rows
        assert len(half) / len(rows) == pytest.approx(0.5, abs=spread)
        assert db.rows(sample.format(50)) == half
    rescanned = "SELECT (SELECT count(*) FROM t TABLESAMPLE SYSTEM (share)) FROM unnest('{100,0,100}'::int[]) share"
    assert db.column(rescanned) == [len(rows), 0, len(rows)]


def test_parallel_scans(twin):
    create_mixed_table(twin)
    twin.execute(f"INSERT INTO t {items(10001, 40000)}")
    allow_parallel_plans(twin)
    twin.execute("BEGIN; DELETE FROM t WHERE id % 1000 = 1; INSERT INTO t VALUES (0, 0, '')")
    for node in ("Seq Scan", "Index Scan", "Bitmap Heap Scan"):
        query = "SELECT count(*), sum(hashtext(t::text)) FROM t WHERE id > -100000"
        with only_scan(twin, node):
            assert "Gather" in twin.plan(query)
            twin.execute(query)
    twin.execute("CREATE TABLE u AS SELECT * FROM t WHERE v = 1; COMMIT; TABLE u")


def test_joins_rescan_and_restore_positions(twin):
    create_mixed_table(twin)
    for join in ("nestloop", "mergejoin", "hashjoin"):
        twin.set(**{f"enable_{name}": name == join for name in ("nestloop", "mergejoin", "hashjoin")})
        twin.execute("SELECT a.note, b.note, b.v FROM t a LEFT JOIN t b ON b.id = a.id / 3")
    twin.execute("SELECT (SELECT max(note) FROM t WHERE v = i) FROM generate_series(-1, 10) i")


@measures_process_memory
def test_a_finished_partition_keeps_no_decoded_values(db, connect):
    reader = connect()

    def private_kb():
        return reader.value(r"SELECT substring(pg_read_file('/proc/self/status'), 'RssAnon:\s+(\d+)')::int")

    columns = ", ".join(f"c{n} int DEFAULT {n}" for n in range(100))
    db.execute(f"CREATE TABLE t (id int, {columns}) PARTITION BY HASH (id)")
    for n in range(40):
        db.execute(f"CREATE TABLE t{n} PARTITION OF t FOR VALUES WITH (MODULUS 40, REMAINDER {n})")
    db.execute("INSERT INTO t (id) SELECT generate_series(1, 20000)")
    assert db.value("SELECT sum(row_groups) FROM colonnade.tables") >= 40
    reader.execute("BEGIN; DECLARE c CURSOR FOR SELECT t::text FROM t; MOVE 1 c")
    before = private_kb()
    reader.execute("MOVE ALL c")
    assert private_kb() - before < 8000  # A vector for each column of each partition would be 32 MB.


@pytest.mark.parametrize(("order", "vectorize"), [("", "on"), ("", "off"), ("ORDER BY md5(note), id", "off")])
def test_workers_follow_a_limit_that_grows(db, order, vectorize):
    create_items(db, rows=40_000)
    allow_parallel_plans(db)
    db.set(parallel_leader_participation="off", **{"colonnade.vectorize": vectorize})
    rows = f"SELECT id, note FROM t WHERE md5(id::text) > '' {order}"
    for query in (
        f"SELECT (SELECT count(note || id) FROM ({rows} LIMIT k) r) FROM unnest('{{2, 900, NULL}}'::int[]) k",
        f"SELECT count(r) FROM unnest('{{2, 900, NULL}}'::int[]) k, LATERAL ({rows} LIMIT k) r GROUP BY k ORDER BY k",
        f"""WITH RECURSIVE z (k, n) AS (SELECT 2, 0::bigint UNION ALL
              SELECT CASE k WHEN 2 THEN 900 WHEN 900 THEN 99_999 END, (SELECT count(r) FROM ({rows} LIMIT k) r)
              FROM z WHERE k > 0)
            SELECT n FROM z OFFSET 1""",
    ):
        assert any(node["Node Type"].startswith("Gather") for node in db.plan(query, analyze=True).nodes), query
        assert db.column(query) == [2, 900, 40_000]
