"""INSERT ... SELECT moves vectors, also with indexes, checks, partitions and ON CONFLICT."""

import pytest

from support.blocking import blocked
from support.faults import Paused
from support.twin_waits import BlockedTwin
from support.vectors import SERIAL, check
from support.writes import LONG_TEXT, ROWS, contents, is_sound, rows_by_vector

COLUMNS = "id int NOT NULL, kind int, level int, note text"
TABLES = {
    "indexes": f"""CREATE TABLE t ({COLUMNS}, PRIMARY KEY (id)); CREATE INDEX ON t (lower(note)) WHERE level > 2;
                   CREATE INDEX ON t USING hash (kind)""",
    "checks": f"CREATE TABLE t ({COLUMNS}, CHECK (kind < 100), CHECK (nullif(level, 3) >= 0 AND note LIKE 'n%'))",
    "ranges": f"""
        CREATE TABLE t ({COLUMNS}, PRIMARY KEY (id)) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF t FOR VALUES FROM (MINVALUE) TO (10000);
        CREATE TABLE other (note text, gone int, level int, kind int, id int NOT NULL); ALTER TABLE other DROP gone;
        ALTER TABLE t ATTACH PARTITION other FOR VALUES FROM (10000) TO (20000);
        CREATE TABLE rest PARTITION OF t DEFAULT""",
    "lists of hashes": f"""
        CREATE TABLE t ({COLUMNS}) PARTITION BY LIST (level);
        CREATE TABLE few PARTITION OF t FOR VALUES IN (0, 5, NULL);
        CREATE TABLE many PARTITION OF t FOR VALUES IN (1, 2, 3, 4, 6) PARTITION BY HASH (note, kind);
        CREATE TABLE even PARTITION OF many FOR VALUES WITH (MODULUS 2, REMAINDER 0);
        CREATE TABLE odd PARTITION OF many FOR VALUES WITH (MODULUS 2, REMAINDER 1)""",
    "ranges of text": f"""
        CREATE TABLE t ({COLUMNS}) PARTITION BY RANGE (note, kind);
        CREATE TABLE early PARTITION OF t FOR VALUES FROM ('', 0) TO ('note 2', 50);
        CREATE TABLE late PARTITION OF t FOR VALUES FROM ('note 2', 50) TO (MAXVALUE, MAXVALUE)""",
}


@pytest.fixture
def source(twin):
    twin.execute(f"CREATE TABLE source AS {ROWS}; ANALYZE source")
    twin.set(**SERIAL)
    return twin


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_rows_go_where_they_do_on_heap(source, table):
    source.execute(table)
    assert rows_by_vector(source, "INSERT INTO t TABLE source") == 30000
    source.execute("INSERT INTO t TABLE source")
    source.execute(contents())
    source.set(enable_seqscan=False)
    source.execute("SELECT * FROM t WHERE id IN (1, 1024, 10000, 29999) OR (lower(note) = 'note 6' AND level > 2)")
    assert is_sound(source.colonnade)


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_the_first_bad_row_fails(source, table):
    source.execute(table)
    faults = ["nullif(id, {})", "CASE WHEN id = {} THEN 7 ELSE id END"]
    for at, other_at in ((20001, 20002), (20002, 20001)):
        for fault in faults:
            odd = f"CASE WHEN id = {other_at} THEN 100 ELSE {{}} END"
            rows = f"SELECT {fault.format(at)}, {odd.format('kind')}, {odd.format('level')}, note FROM source"
            source.execute("BEGIN")
            source.compare(f"INSERT INTO t {rows}")
            source.execute("ROLLBACK")
    source.execute("VACUUM t")
    assert is_sound(source.colonnade)


def test_only_the_rows_that_need_it_are_left_to_postgresql(source):
    source.execute(f"""
        UPDATE source SET note = {LONG_TEXT} WHERE id = 77;
        CREATE TABLE t ({COLUMNS}) PARTITION BY LIST (kind);
        CREATE TABLE on_heap PARTITION OF t FOR VALUES IN (1) USING heap;
        CREATE TABLE watched PARTITION OF t FOR VALUES IN (50);
        CREATE TABLE rest PARTITION OF t DEFAULT;
        CREATE FUNCTION mark() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.level = -1; RETURN NEW; END';
        CREATE TRIGGER marking BEFORE INSERT ON watched FOR EACH ROW EXECUTE FUNCTION mark()""")
    assert 29000 < rows_by_vector(source, "INSERT INTO t TABLE source") < 30000 - 600
    source.execute("INSERT INTO t TABLE source; DROP TABLE source")
    source.execute(contents())


def test_a_partition_checks_its_own_bounds_and_keeps_a_few_rows_unsealed(source):
    source.execute(TABLES["ranges"])
    for name in ("low", "rest"):
        assert source.compare(f"INSERT INTO {name} TABLE source").sqlstate == "23514"
    source.execute("VACUUM t")
    check(source, "INSERT INTO t SELECT * FROM source WHERE id < 20010", "Insert")
    shapes = "SELECT row_groups, unsealed_rows FROM colonnade.tables WHERE table_name = 'rest'::regclass"
    assert source.colonnade.rows(shapes) == [(0, 10)]


@pytest.mark.parametrize("table", ["indexes", "ranges"])
@pytest.mark.parametrize(
    ("rows", "action", "least_by_vector"),
    [
        ("TABLE source", "DO NOTHING", 20000),
        ("SELECT id / 3, kind, level, note FROM source", "(id) DO NOTHING", 5000),
        ("TABLE source", "(id) DO UPDATE SET level = t.level + excluded.kind WHERE t.id > 10", 15000),
        ("SELECT least(id, 29000), kind, level, note FROM source", "(id) DO UPDATE SET level = 0", None),
    ],
)
def test_upserts(source, table, rows, action, least_by_vector):
    source.execute(f"{TABLES[table]}; INSERT INTO t SELECT * FROM source WHERE id % 11 = 0 OR id < 1000")
    statement = f"INSERT INTO t {rows} ON CONFLICT {action}"
    if least_by_vector is None:
        assert source.compare(statement).sqlstate == "21000"
    else:
        assert rows_by_vector(source, statement) > least_by_vector
        source.execute(statement)
    source.execute(contents())
    assert is_sound(source.colonnade)


def test_nulls_and_conditions_in_arbiters(source):
    source.execute(f"""CREATE TABLE t ({COLUMNS});
                   CREATE UNIQUE INDEX ON t (kind, level) NULLS NOT DISTINCT WHERE id > 9000;
                       CREATE UNIQUE INDEX ON t (note)""")
    rows = "SELECT id, nullif(kind, 4), nullif(level, 2), CASE WHEN id % 5 > 0 THEN note END FROM source"
    check(source, f"INSERT INTO t {rows} ON CONFLICT DO NOTHING", "Insert")
    source.execute(contents())
    other_key = f"INSERT INTO t {rows} ON CONFLICT (kind, level) WHERE id > 9000 DO NOTHING"
    assert source.compare(other_key).sqlstate == "23505"


def test_an_upsert_of_single_rows_fills_row_groups_too(twin):
    twin.execute("CREATE TABLE t (id int PRIMARY KEY, n int)")
    twin.execute("INSERT INTO t SELECT n / 2, n FROM generate_series(1, 20000) n ON CONFLICT DO NOTHING RETURNING *")
    shape = "SELECT row_groups, unsealed_rows FROM colonnade.tables WHERE table_name = 't'::regclass"
    assert twin.colonnade.rows(shape) == [(1, 64)]


@pytest.mark.parametrize("ending", ["COMMIT", "ROLLBACK"])
@pytest.mark.parametrize("isolation", ["READ COMMITTED", "REPEATABLE READ"])
@pytest.mark.parametrize("action", ["", "ON CONFLICT DO NOTHING", "ON CONFLICT (id) DO UPDATE SET level = -1"])
def test_waits_for_a_rival(source, action, isolation, ending):
    source.execute(TABLES["ranges"])
    first = source.another()
    first.execute("BEGIN; INSERT INTO t VALUES (15000)")
    source.execute(f"BEGIN ISOLATION LEVEL {isolation}")
    waiting = BlockedTwin(source, f"INSERT INTO t TABLE source {action}")
    first.execute("INSERT INTO t VALUES (15001)")  # The waiting statement has not got there.
    first.execute(ending)
    waiting.outcome()
    source.compare(contents())


@pytest.mark.parametrize("rows", ["TABLE source", ROWS], ids=["vectors", "rows"])
def test_a_row_that_loses_its_key_is_taken_back(db, connect, rows):
    db.execute(f"CREATE TABLE source USING colonnade AS {ROWS}; ANALYZE source")
    db.execute(f"CREATE TABLE t ({COLUMNS}, PRIMARY KEY (id)) USING colonnade")
    with Paused(connect, "row tentative", f"INSERT INTO t {rows} ON CONFLICT (id) DO UPDATE SET note = 'second'", 4999):
        db.execute("INSERT INTO t VALUES (5000, 0, 0, 'first')")
    assert db.rows("SELECT * FROM t WHERE id = 5000") == [(5000, 0, 0, "second")]
    db.execute("VACUUM t")
    assert db.rows("SELECT count(*), count(DISTINCT id) FROM t") == [(30000, 30000)]
    assert is_sound(db)


def test_a_rival_waits_only_for_the_decision_on_a_tentative_row(db, connect):
    # The index's function holds the upsert between its two index entries for one row.
    db.execute("""
        CREATE FUNCTION gate(int) RETURNS int IMMUTABLE LANGUAGE plpgsql
          AS 'BEGIN IF $1 = 500 THEN PERFORM pg_advisory_xact_lock_shared(1); END IF; RETURN $1; END';
        CREATE TABLE t (a int PRIMARY KEY, b int) USING colonnade;
        CREATE INDEX ON t (gate(a)); CREATE UNIQUE INDEX ON t (b); SELECT pg_advisory_lock(1)""")
    loser = connect()
    upsert = blocked(loser, "BEGIN; INSERT INTO t SELECT n, n FROM generate_series(1, 500) n ON CONFLICT DO NOTHING")
    db.execute("INSERT INTO t VALUES (0, 500)")
    rival = blocked(connect(), "INSERT INTO t VALUES (500, 0)")
    db.execute("SELECT pg_advisory_unlock(1)")
    upsert.result()
    assert rival.result().rowcount == 1


def test_an_upsert_keeps_no_pin_in_a_partition_that_it_has_left(source):
    parts = (f"CREATE TEMP TABLE t{n} PARTITION OF t FOR VALUES IN ({n})" for n in range(100))
    source.set(temp_buffers=100)
    source.execute(f"CREATE TEMP TABLE t ({COLUMNS}, UNIQUE (id, kind)) PARTITION BY LIST (kind); {'; '.join(parts)}")
    for _ in range(2):
        check(source, "INSERT INTO t TABLE source ON CONFLICT DO NOTHING", "Insert")


def test_a_partition_is_locked_when_its_first_row_comes(source):
    source.execute(TABLES["ranges"])
    first = source.another()
    first.execute("BEGIN; TRUNCATE rest")
    waiting = BlockedTwin(source, "INSERT INTO t SELECT id + (id < 9)::int * 30000, kind, level, note FROM source")
    first.execute("LOCK low NOWAIT; COMMIT")
    waiting.outcome()
    source.execute(contents())


def test_a_domain_in_an_index_finds_the_rows_so_far(source):
    source.execute(f"""
        CREATE TABLE t ({COLUMNS});
        CREATE FUNCTION follows(n int) RETURNS bool LANGUAGE plpgsql
            AS 'BEGIN RETURN n <> 5000 OR (SELECT count(*) FROM t) = n; END';
        CREATE DOMAIN following AS int CHECK (follows(VALUE)); CREATE INDEX ON t ((id::following))""")
    source.execute("INSERT INTO t TABLE source")


def test_an_upsert_needs_a_replica_identity_in_each_partition(source):
    source.execute(f"CREATE TABLE t ({COLUMNS}, UNIQUE (id)) PARTITION BY RANGE (id)")
    source.execute("CREATE TABLE rest PARTITION OF t DEFAULT; CREATE PUBLICATION changes FOR TABLE rest")
    assert source.compare("INSERT INTO t TABLE source ON CONFLICT (id) DO UPDATE SET level = 0").sqlstate == "55000"


def test_explain_counts_the_conflicts(source):
    source.execute(f"{TABLES['indexes']}; INSERT INTO t SELECT * FROM source WHERE kind < 10")
    change = source.plan("INSERT INTO t TABLE source ON CONFLICT DO NOTHING", analyze=True).nodes[0]
    assert (change["Tuples Inserted"], change["Conflicting Tuples"]) == (27000, 3000)


def test_duplicates_in_a_repeatable_read_upsert_break_up_no_row_group(source):
    source.execute(f"{TABLES['indexes']}; INSERT INTO t VALUES (7)")
    source.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
    source.execute("INSERT INTO t SELECT id - (kind = 0)::int, kind, level, note FROM source ON CONFLICT DO NOTHING")
    source.execute(contents())
    assert source.colonnade.value("SELECT row_groups FROM colonnade.tables WHERE table_name = 't'::regclass") == 1
