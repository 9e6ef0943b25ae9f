"""Constraints, triggers, row-level security and generated columns."""

from support import BlockedTwin, needs_18
from support.errors import check_errors
from support.scans import compare_every_way, only_scan
from support.shapes import create_items, every_shape, fill, items


@every_shape
def test_foreign_keys(twin, shape):
    create_items(twin, shape, rows=500)
    twin.execute("""
        CREATE TABLE child (
            id int PRIMARY KEY, follows int REFERENCES t ON UPDATE CASCADE ON DELETE CASCADE,
            forgets int REFERENCES t ON UPDATE SET NULL ON DELETE SET NULL, insists int REFERENCES t DEFERRABLE);
        CREATE INDEX ON child (follows); CREATE INDEX ON child (forgets); CREATE INDEX ON child (insists)""")
    fill(twin, "child", "SELECT i, i % 100 + 1, i % 100 + 101, i % 100 + 201 FROM generate_series(1, 500) i", shape)
    check_errors(
        twin,
        [
            ("INSERT INTO child SELECT i, i - 1000 FROM generate_series(1001, 1501) i", "23503"),
            ("UPDATE child SET follows = 0 WHERE id = 400", "23503"),
            ("DELETE FROM t WHERE id = 250", "23503"),
            ("UPDATE t SET id = -id WHERE id <= 200 AND id % 2 = 0", None),
            ("DELETE FROM t WHERE id <= 200 AND id % 3 = 0", None),
            ("SET CONSTRAINTS ALL DEFERRED; DELETE FROM t WHERE id = 250; INSERT INTO t VALUES (250)", None),
            (
                "SET CONSTRAINTS ALL DEFERRED; INSERT INTO child (id, insists) VALUES (0, 0); UPDATE child SET id = id",
                "23503",
            ),
            ("ALTER TABLE child ADD FOREIGN KEY (id) REFERENCES t", "23503"),
        ],
    )
    compare_every_way(twin, "child")

    other = twin.another()
    twin.execute("BEGIN; INSERT INTO child (id, insists) VALUES (-1, 400)")
    other.execute("UPDATE t SET v = 0 WHERE id = 400")
    delete = BlockedTwin(other, "DELETE FROM t WHERE id = 400")
    twin.execute("COMMIT")
    assert delete.outcome() == "ForeignKeyViolation"

    # A cascade must not miss a row that its snapshot can't see.
    other.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    twin.execute("INSERT INTO child SELECT i, 450 FROM generate_series(2001, 2400) i")
    assert other.compare("DELETE FROM t WHERE id = 450").sqlstate == "40001"


@every_shape
def test_unique_exclusion_and_check_constraints(twin, shape):
    twin.execute("""
        CREATE TABLE t (
            id int PRIMARY KEY DEFERRABLE, code int UNIQUE NULLS NOT DISTINCT, v int NOT NULL CHECK (v >= 0),
            span int4range, EXCLUDE USING gist (span WITH &&) DEFERRABLE)""")
    fill(twin, "t", "SELECT i, nullif(i, 1), 0, int4range(i, i + 1) FROM generate_series(1, 500) i", shape)
    deferred = "SET CONSTRAINTS ALL DEFERRED; "
    check_errors(
        twin,
        [
            ("UPDATE t SET id = id + 1", None),
            ("UPDATE t SET id = 5 WHERE id = 400", "23505"),
            ("UPDATE t SET code = NULL WHERE id = 400", "23505"),
            ("UPDATE t SET v = NULL WHERE id = 400", "23502"),
            ("UPDATE t SET v = -1 WHERE id = 400", "23514"),
            ("UPDATE t SET span = '[1,3)' WHERE id = 400", "23P01"),
            ("UPDATE t SET span = int4range(lower(span) + 1, upper(span) + 1)", None),
            (deferred + "INSERT INTO t VALUES (7, -7, 0); UPDATE t SET v = 1 WHERE code = -7", "23505"),
            (deferred + "INSERT INTO t VALUES (7, -7, 0); UPDATE t SET v = 1; DELETE FROM t WHERE code = 6", None),
            (deferred + "INSERT INTO t VALUES (0, 0, 0, '[5,6)'); UPDATE t SET v = 2 WHERE id = 0", "23P01"),
            (deferred + "INSERT INTO t VALUES (0, 0, 0, '[-5,-4)'); UPDATE t SET v = 2 WHERE id = 0", None),
            ("ALTER TABLE t ADD CHECK (id <> 450)", "23514"),
            ("ALTER TABLE t ALTER code SET NOT NULL", "23502"),
            ("ALTER TABLE t ADD UNIQUE (v)", "23505"),
            ("ALTER TABLE t ADD EXCLUDE (v WITH =)", "23P01"),
            ("ALTER TABLE t ADD EXCLUDE (code WITH =)", None),
        ],
    )
    compare_every_way(twin)


def test_a_deferred_unique_check_of_buffered_rows(twin):
    twin.execute("CREATE TABLE t (id int PRIMARY KEY DEFERRABLE INITIALLY DEFERRED, v int, note text)")
    twice = f"INSERT INTO t {items(1, 600)} UNION ALL SELECT i, -1, '' FROM generate_series(300, 900) i"
    check_errors(twin, [(twice, "23505"), (f"{twice}; DELETE FROM t WHERE v = -1 AND id <= 600", None)])
    compare_every_way(twin)


TRIGGERS = """
    CREATE TABLE log (event text, old text, new text);
    CREATE FUNCTION edit_row() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF coalesce(NEW.id, OLD.id) % 13 = 0 THEN RETURN NULL; END IF;
        IF TG_OP = 'DELETE' THEN RETURN OLD; END IF;
        NEW.note = concat(OLD.note, '>', NEW.note);
        RETURN NEW;
    END $$;
    CREATE FUNCTION log_row() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO log VALUES (TG_NAME || TG_OP, OLD, NEW); RETURN NULL;
    END $$;
    CREATE FUNCTION log_tables() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF TG_OP <> 'INSERT' THEN INSERT INTO log SELECT TG_NAME, o, NULL FROM old_rows o; END IF;
        IF TG_OP <> 'DELETE' THEN INSERT INTO log SELECT TG_NAME, NULL, n FROM new_rows n; END IF;
        RETURN NULL;
    END $$;
    CREATE TRIGGER early BEFORE INSERT OR UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION edit_row();
    CREATE TRIGGER late AFTER INSERT OR UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION log_row();
    CREATE TRIGGER choosy AFTER UPDATE ON t FOR EACH ROW WHEN (OLD.v <> NEW.v) EXECUTE FUNCTION log_row();
    CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT OR UPDATE OR DELETE ON t INITIALLY DEFERRED
        FOR EACH ROW EXECUTE FUNCTION log_row();
    CREATE TRIGGER emptied AFTER TRUNCATE ON t EXECUTE FUNCTION log_row();
    CREATE TRIGGER inserted AFTER INSERT ON t REFERENCING NEW TABLE new_rows EXECUTE FUNCTION log_tables();
    CREATE TRIGGER deleted AFTER DELETE ON t REFERENCING OLD TABLE old_rows EXECUTE FUNCTION log_tables();
    CREATE TRIGGER updated AFTER UPDATE ON t REFERENCING OLD TABLE old_rows NEW TABLE new_rows
        EXECUTE FUNCTION log_tables()"""


@every_shape
def test_triggers_and_transition_tables(twin, shape):
    create_items(twin, shape, rows=400)
    twin.execute(
        "CREATE TRIGGER a BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()"
    )
    twin.execute(TRIGGERS)
    for change in [
        "UPDATE t SET v = 5 WHERE id % 3 = 0",
        f"INSERT INTO t {items(401, 800)}; UPDATE t SET id = -id WHERE id > 750; DELETE FROM t WHERE id % 9 = 0",
        f"INSERT INTO t {items(700, 850)} ON CONFLICT (id) DO UPDATE SET v = 0",
        "MERGE INTO t USING generate_series(1, 50) i ON id = i WHEN MATCHED AND v = 5 THEN DELETE "
        "WHEN MATCHED THEN UPDATE SET v = 1 WHEN NOT MATCHED THEN INSERT VALUES (i)",
        "TRUNCATE t",
    ]:
        twin.execute(change)
        twin.execute("SELECT * FROM t")
        assert twin.execute("DELETE FROM log RETURNING *")


def test_a_trigger_changes_the_row_that_is_being_changed(twin):
    create_items(twin)
    twin.execute("""
        CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN UPDATE t SET note = NULL WHERE id = OLD.id; RETURN OLD; END';
        CREATE TRIGGER meddle BEFORE UPDATE OF v OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION meddle()""")
    check_errors(twin, [("UPDATE t SET v = 0 WHERE id = 900", "27000"), ("DELETE FROM t WHERE id = 900", "27000")])


@every_shape
def test_row_level_security(twin, shape):
    create_items(twin, shape)
    twin.execute("""
        ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY odd ON t USING (v % 2 = 1);
        GRANT ALL ON t TO pg_monitor; SET ROLE pg_monitor""")
    for node in ("Seq Scan", "Index Scan", "Bitmap Heap Scan"):
        with only_scan(twin, node):
            twin.execute("SELECT note FROM t WHERE id > 100")
            twin.execute("SELECT count(*), sum(id) FROM t WHERE id > 100 AND 1 / (id % 2) = 1")
    check_errors(
        twin,
        [
            ("UPDATE t SET v = 2 WHERE id = 1", "42501"),
            ("INSERT INTO t VALUES (2, 1) ON CONFLICT (id) DO UPDATE SET v = 1", "42501"),
            ("UPDATE t SET note = 'mine' WHERE id < 500", None),
            ("DELETE FROM t WHERE id > 1000 RETURNING *", None),
        ],
    )
    twin.execute("RESET ROLE")
    compare_every_way(twin)


@needs_18("virtual generated columns")
def test_generated_and_identity_columns(twin):
    twin.execute("""
        CREATE TABLE t (
            id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, v int,
            stored text GENERATED ALWAYS AS ('v' || v::text) STORED, virtual int GENERATED ALWAYS AS (id + v) VIRTUAL);
        CREATE INDEX ON t (stored)""")
    for change in [
        "INSERT INTO t (v) SELECT nullif(i % 10, 0) FROM generate_series(1, 1000) i RETURNING *",
        "UPDATE t SET v = v * 2 WHERE virtual % 3 = 0 RETURNING old.virtual, new.*",
        "VACUUM t",
        "ALTER TABLE t ALTER stored SET EXPRESSION AS ('w' || v::text)",
        "ALTER TABLE t ADD later int GENERATED ALWAYS AS (-v) VIRTUAL NOT NULL",
        "ALTER TABLE t ADD later int GENERATED ALWAYS AS (-v) VIRTUAL",
    ]:
        twin.compare(change)
        twin.execute("SELECT *, t::text FROM t WHERE stored LIKE '_4' OR virtual < 100")
    assert twin.execute("SELECT stored, virtual, later FROM t WHERE id = 1") == [("w1", "2", "-1")]
