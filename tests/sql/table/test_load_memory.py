"""`colonnade.load_memory` bounds what a load holds back, over all of its tables."""

import pytest

from support import raises
from support.process_memory import measures_process_memory

NOISE = "SELECT i, sha512(int4send(i)) FROM generate_series(1, 60000) i"  # About 4 MB.


def group_bytes(db):
    return db.column("SELECT bytes FROM colonnade.row_groups WHERE table_name = 't'::regclass")


def test_a_group_ends_at_the_limit(db):
    db.execute(f"CREATE TABLE t (id, body) USING colonnade AS {NOISE}")
    assert len(group_bytes(db)) == 1
    db.execute(f"SET colonnade.load_memory = '1MB'; TRUNCATE t; INSERT INTO t {NOISE}")
    assert max(group_bytes(db)) < 1.5 * 2**20
    assert db.rows(f"(TABLE t EXCEPT ALL {NOISE}) UNION ALL ({NOISE} EXCEPT ALL TABLE t)") == []
    with raises("invalid_parameter_value"):
        db.execute("SET colonnade.load_memory = '1kB'")


def test_partitions_share_the_limit(db):
    db.execute("CREATE TABLE t (id int, body bytea) PARTITION BY HASH (id) USING colonnade")
    for n in range(5):
        db.execute(f"CREATE TABLE t{n} PARTITION OF t FOR VALUES WITH (MODULUS 5, REMAINDER {n})")
    db.execute(f"SET colonnade.load_memory = '1MB'; INSERT INTO t {NOISE}")
    assert len(group_bytes(db)) >= 10
    db.execute("RESET colonnade.load_memory")
    db.execute("VACUUM t")
    assert len(group_bytes(db)) == 5
    assert db.rows(f"(TABLE t EXCEPT ALL {NOISE}) UNION ALL ({NOISE} EXCEPT ALL TABLE t)") == []


@measures_process_memory
def test_vacuum_keeps_to_the_limit_when_a_column_changes_late_in_a_group(db, connect):
    db.execute(
        "CREATE TABLE t USING colonnade AS SELECT i, repeat(md5(i::text), 32) a FROM generate_series(1, 60000) i"
    )
    db.execute("VACUUM t")
    db.execute("UPDATE t SET a = 'z' WHERE i > 58000")
    db = connect()
    db.execute("SET colonnade.load_memory = '4MB'")
    peak = "SELECT substring(pg_read_file('/proc/self/status'), 'VmPeak:\\s*(\\d+)')::bigint / 1024"
    before = db.value(peak)
    db.execute("VACUUM t")
    assert db.value(peak) - before < 40
    assert db.value("SELECT count(*) FROM t WHERE a = 'z'") == 2000


@pytest.mark.parametrize(
    "statement",
    [
        "INSERT INTO t SELECT i, repeat('x', 1000) FROM generate_series(1, 5000) i",
        "UPDATE t SET id = id",
        "MERGE INTO t USING (SELECT) s ON true WHEN MATCHED THEN UPDATE SET id = id",
    ],
)
def test_the_rows_that_a_trigger_was_shown_are_freed(db, statement):
    db.execute("""
        CREATE TABLE t USING colonnade AS SELECT i AS id, repeat('x', 1000) AS body FROM generate_series(1, 5000) i;
        CREATE TABLE usage (bytes int8) USING heap;
        CREATE FUNCTION measure() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF NEW.id IN (1000, 5000) THEN
                INSERT INTO usage SELECT max(used_bytes) FROM pg_backend_memory_contexts WHERE name = 'ExecutorState';
            END IF;
            RETURN NEW;
        END $$;
        CREATE TRIGGER measure BEFORE INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION measure()""")
    db.execute(statement)
    early, late = db.column("TABLE usage")
    assert late - early < 20_000
