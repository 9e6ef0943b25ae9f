"""A dense update writes its versions into row groups, and does to other sessions what it does on heap."""

from contextlib import nullcontext

import pytest

from support import raises
from support.faults import Paused, count_hits
from support.twin_waits import BlockedTwin
from support.vectors import SERIAL, check
from support.writes import LONG_TEXT, ROWS, contents, is_sound, rows_by_vector

UPDATES = {
    "by vector": "UPDATE t SET level = level + 1",
    "by row": "UPDATE t SET level = level + 1 RETURNING id % 2",
    "by MERGE": """MERGE INTO t USING generate_series(1, 60000) n ON n = 2 * id
                   WHEN MATCHED THEN UPDATE SET level = level + 1 WHEN NOT MATCHED THEN INSERT VALUES (-n)""",
}
every_way = pytest.mark.parametrize("update", UPDATES.values(), ids=UPDATES)


@pytest.fixture
def table(twin):
    twin.execute(f"CREATE TABLE t AS {ROWS}; ANALYZE t")
    twin.set(**SERIAL)
    return twin


def shape(twin):
    return twin.colonnade.rows(
        "SELECT row_groups, unsealed_rows FROM colonnade.tables WHERE table_name = 't'::regclass"
    )[0]


@pytest.mark.parametrize("update", list(UPDATES.values())[:2])
def test_versions_go_to_row_groups(table, update):
    for _ in range(2):
        table.execute(update)
        table.execute(contents())
    groups, unsealed = shape(table)
    assert groups <= 4
    assert unsealed < 7000
    table.execute("VACUUM t")
    table.execute(contents())
    assert is_sound(table.colonnade)


def test_a_merge_keeps_one_buffer_for_its_inserts_and_updates(table):
    table.set(enable_hashjoin=False, enable_nestloop=False)
    table.execute(UPDATES["by MERGE"])
    table.execute(contents())
    assert shape(table)[0] < 10


def test_a_scattered_update_or_one_of_no_indexed_column_keeps_its_rows_in_place(table):
    table.execute("UPDATE t SET level = 0 WHERE id % 10 = 0")
    assert shape(table) == (1, 3000)
    table.execute("CREATE INDEX ON t (kind); ALTER TABLE t ADD PRIMARY KEY (id)")
    table.execute("VACUUM t")
    assert "ColonnadeUpdate" not in table.plan("UPDATE t SET level = 1")
    assert "ColonnadeUpdate" not in table.plan("UPDATE t SET kind = 1, id = id + 1")
    assert rows_by_vector(table, "UPDATE t SET kind = kind + 1") > 25000
    table.execute("UPDATE t SET kind = kind + 1")
    assert table.compare("UPDATE t SET id = id + 1").sqlstate == "23505"
    table.set(enable_seqscan=False)
    table.execute("SELECT * FROM t WHERE kind = 7 OR id = 20000")


@pytest.mark.parametrize("change", ["DELETE FROM t", "UPDATE t SET level = -1"])
@pytest.mark.parametrize(
    "before",
    [
        "BEGIN; DELETE FROM t WHERE {}; ROLLBACK",
        "BEGIN; UPDATE t SET level = 9 WHERE {}; ROLLBACK",
        "SELECT FROM t WHERE {} FOR KEY SHARE",
    ],
)
def test_ended_locks_and_undone_changes_do_not_hold_up_a_large_change(table, before, change):
    table.execute("DELETE FROM t WHERE id % 1000 = 17 AND id > 15000")
    table.colonnade.execute("VACUUM t")
    table.execute(before.format("kind % 3 > 0"))
    earlier = table.another()
    earlier.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    statement = f"{change} WHERE level IN (0, 2, 4, 6) AND id BETWEEN 30 AND 29000"
    assert 20 < count_hits(table.colonnade, "idle states dropped", statement) < 500
    table.heap.execute(statement)
    for twin in (table, earlier):
        twin.execute(contents())
    earlier.execute("COMMIT")
    table.colonnade.execute("VACUUM t")
    table.execute(contents())
    assert is_sound(table.colonnade)


@pytest.mark.parametrize("change", ["DELETE FROM t", "UPDATE t SET level = -1"])
def test_a_large_change_keeps_recent_rows_of_a_rewritten_table_from_older_snapshots(table, change):
    earlier = table.another()
    earlier.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    table.execute("INSERT INTO t SELECT -id, kind, level, note FROM t")
    table.execute("VACUUM FULL t")
    table.execute("BEGIN; DELETE FROM t; ROLLBACK")
    statement = f"{change} WHERE kind < 60"
    assert count_hits(table.colonnade, "rows of one item", statement) > 300
    table.heap.execute(statement)
    for twin in (table, earlier):
        twin.execute(contents())
    table.execute("SELECT count(DISTINCT xmin::text) FROM t")


def test_rows_that_were_locked_together_are_deleted_together(table):
    table.execute("BEGIN; SELECT FROM t WHERE kind <> 5 FOR UPDATE")
    statement = "DELETE FROM t WHERE kind NOT IN (5, 40, 42) AND id BETWEEN 30 AND 29000"
    assert 300 < count_hits(table.colonnade, "rows of one item", statement) < 3000
    table.heap.execute(statement)
    assert table.another().execute("SELECT count(*) FROM (SELECT FROM t FOR UPDATE SKIP LOCKED) r") == [("300",)]
    table.execute(f"COMMIT; {contents()}")
    assert is_sound(table.colonnade)


def test_toasted_added_and_dropped_columns(table):
    table.execute(f"""
        ALTER TABLE t ADD gone text;
        INSERT INTO t SELECT n, 0, 0, CASE WHEN n % 5000 = 0 THEN {LONG_TEXT} END,
                             CASE WHEN n % 7000 = 0 THEN {LONG_TEXT} END
        FROM generate_series(30001, 50000) n;
        ALTER TABLE t DROP gone, ADD later numeric DEFAULT 1.50""")
    assert rows_by_vector(table, "UPDATE t SET level = 1") > 40000
    for change in ("level = 1", "note = NULL, later = later * 2"):
        check(table, f"UPDATE t SET {change}", "Update")
        table.execute("VACUUM t")
        table.execute(contents())
    toast = table.colonnade.value("SELECT reltoastrelid::regclass::text FROM pg_class WHERE relname = 't'")
    assert table.colonnade.value(f"SELECT count(*) FROM {toast}") == 0


def test_constraints_and_moves_between_partitions(twin):
    twin.execute(f"""
        CREATE TABLE t (id int NOT NULL, kind int CHECK (kind < 200), level int, note text) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (30000);
        CREATE TABLE high (level int, note text, kind int CONSTRAINT t_kind_check CHECK (kind < 200), id int NOT NULL);
        ALTER TABLE t ATTACH PARTITION high DEFAULT;
        INSERT INTO t {ROWS}; INSERT INTO t SELECT id + 30000, kind, level, note FROM t; ANALYZE t""")
    assert rows_by_vector(twin, "UPDATE t SET id = id + 100") > 50000
    twin.execute("UPDATE t SET id = id + 100")
    twin.execute(contents())
    assert twin.compare("UPDATE t SET kind = id / 200").sqlstate == "23514"
    assert twin.compare("UPDATE t SET id = nullif(id, 50000)").sqlstate == "23502"


@every_way
@pytest.mark.parametrize("ending", ["COMMIT", "ROLLBACK"])
def test_others_wait_and_follow_the_row(table, update, ending):
    table.execute("BEGIN")
    table.execute(update)
    waiting = [
        BlockedTwin(table.another(), statement)
        for statement in (
            "UPDATE t SET note = level WHERE id = 20000 RETURNING *",
            "SELECT * FROM t WHERE id = 20001 FOR SHARE",
            "DELETE FROM t WHERE id = 20063 AND level = 1",
        )
    ]
    table.another().execute("SELECT * FROM t WHERE id = 20002 FOR KEY SHARE")
    table.execute(ending)
    for statement in waiting:
        statement.outcome()
    table.execute(contents())


@every_way
def test_a_lock_passes_to_the_new_version(table, update):
    locker = table.another()
    locker.execute("BEGIN; SELECT FROM t WHERE id = 20000 FOR KEY SHARE")
    table.execute(update)
    assert table.compare("SELECT FROM t WHERE id = 20000 FOR UPDATE NOWAIT").sqlstate == "55P03"


@pytest.mark.parametrize("fails", [False, True])
def test_a_lock_follows_an_update_whose_versions_are_still_in_memory(db, connect, fails):
    db.execute(f"CREATE TABLE t USING colonnade AS {ROWS}; ANALYZE t")
    locker = connect()
    update = f"UPDATE t SET level = 100 / (id - {29000 if fails else -1}) RETURNING id"
    with raises("division_by_zero") if fails else nullcontext(), Paused(connect, "versions linked", update, skip=1500):
        locker.execute("BEGIN; SELECT FROM t WHERE id = 2500 FOR KEY SHARE")
        db.execute("ANALYZE t")
        assert is_sound(db)
    assert db.rows("SELECT id FROM t WHERE id IN (2500, 2501) FOR UPDATE SKIP LOCKED") == [(2501,)]
    locker.execute("COMMIT")
    db.execute("CREATE INDEX ON t (id)")
    db.execute("VACUUM FULL t")
    assert db.value("SELECT count(*) FROM t") == 30000


def test_an_older_snapshot_follows_versions_through_a_rewrite(table):
    old = table.another()
    old.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    table.execute(UPDATES["by vector"])
    table.execute("VACUUM FULL t")
    old.execute(contents())
    assert old.compare("UPDATE t SET level = 0 WHERE id = 20000").sqlstate == "40001"


def test_a_trigger_that_reads_the_table_makes_few_groups(table):
    table.execute("""
        CREATE FUNCTION look() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN
            IF NEW.id % 50 = 0 THEN NEW.kind = (SELECT sum(level) FROM t WHERE id > NEW.id - 9); END IF; RETURN NEW;
            END';
        CREATE TRIGGER looking BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION look()""")
    table.execute("UPDATE t SET level = level + 1 WHERE id < 6000")
    table.execute(contents())
    assert shape(table)[0] < 5


@pytest.mark.parametrize("storage", ["EXTERNAL", "PLAIN"])
def test_a_long_indexed_value_is_kept_after_its_storage_has_changed(table, storage):
    table.execute("UPDATE t SET note = repeat('ab', 2500) WHERE id = 15000")
    table.execute("VACUUM FULL t")
    table.execute(
        f"CREATE INDEX ON t (level); CREATE INDEX ON t (note); ALTER TABLE t ALTER note SET STORAGE {storage}"
    )
    assert rows_by_vector(table, UPDATES["by vector"]) > 20000
    table.execute(UPDATES["by vector"])
    table.execute(contents())
