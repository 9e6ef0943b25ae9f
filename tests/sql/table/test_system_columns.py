"""What policies and RETURNING see in the system columns of a row that is being written."""

import pytest

from support import raises
from support.errors import check_errors
from support.scans import compare_every_way
from support.shapes import create_items, items

ADD_ONE = "CREATE FUNCTION add_one() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.v = NEW.v + 1; RETURN NEW; END'"
UNDER_POLICY = """ALTER TABLE t ENABLE ROW LEVEL SECURITY;
                  CREATE POLICY p ON t USING (true) WITH CHECK (xmin::text <> '1' AND v > 0);
                  GRANT ALL ON t TO pg_monitor; SET ROLE pg_monitor"""


@pytest.mark.parametrize("trigger", [False, True])
@pytest.mark.parametrize("policy", ["xmin::text <> '0' AND cmin::text <> '99'", "xmax::text = '0'"])
def test_a_policy_that_reads_system_columns(twin, policy, trigger):
    create_items(twin, "sealed")
    if trigger:
        twin.execute("""
            CREATE FUNCTION sign_row() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.note = TG_OP; RETURN NEW; END';
            CREATE TRIGGER sign_row BEFORE INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION sign_row()""")
    twin.execute(f"""ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON t USING (true) WITH CHECK ({policy});
                     GRANT ALL ON t TO pg_monitor; SET ROLE pg_monitor""")
    statements = [
        "INSERT INTO t VALUES (100001, 1)",
        f"INSERT INTO t {items(110_001, 115_000)}",
        "INSERT INTO t VALUES (2, 1), (100002, 1) ON CONFLICT (id) DO UPDATE SET v = 1",
        "UPDATE t SET v = 2 WHERE id = 1",
        "UPDATE t SET v = v + 1",
        """MERGE INTO t USING (VALUES (3), (100003)) s (id) ON t.id = s.id WHEN MATCHED THEN UPDATE SET v = 7
           WHEN NOT MATCHED THEN INSERT VALUES (s.id, 7)""",
    ]
    check_errors(twin, [(statement, "42501" if "xmax" in policy else None) for statement in statements])
    twin.execute(f"RESET ROLE; CREATE TABLE source (LIKE t); INSERT INTO source {items(120_001, 125_000)}")
    twin.execute("ANALYZE source; GRANT ALL ON source TO pg_monitor; SET ROLE pg_monitor")
    twin.compare("INSERT INTO t SELECT * FROM source WHERE v = 1")
    twin.compare("INSERT INTO t SELECT * FROM source WHERE v = 2 ORDER BY note")
    twin.execute("RESET ROLE; ALTER TABLE source SET ACCESS METHOD heap; SET ROLE pg_monitor")
    twin.compare("INSERT INTO t SELECT * FROM source WHERE v = 3")
    twin.execute("RESET ROLE")
    compare_every_way(twin)


@pytest.mark.parametrize("partitioned", [False, True])
def test_a_policy_reads_the_system_columns_of_the_row_that_a_trigger_returns(twin, partitioned):
    twin.execute(f"CREATE TABLE t (id int PRIMARY KEY, v int) {'PARTITION BY RANGE (id)' if partitioned else ''}")
    if partitioned:
        # With its columns in another order, a partition gets slots of its own when the first row comes to it.
        twin.execute("CREATE TABLE p (v int, id int NOT NULL); ALTER TABLE t ATTACH PARTITION p DEFAULT")
    twin.execute("""
        INSERT INTO t VALUES (1, 1);
        CREATE FUNCTION choose() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$ BEGIN
            CASE NEW.v WHEN 2 THEN RETURN OLD; WHEN 3 THEN NEW = OLD; WHEN 4 THEN NEW.v = OLD.v; ELSE END CASE;
            RETURN NEW;
        END $$;
        CREATE TRIGGER choose BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION choose();
        CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN coalesce(NEW, OLD); END';
        CREATE TRIGGER pass BEFORE DELETE OR INSERT ON t FOR EACH ROW EXECUTE FUNCTION pass();
        ALTER TABLE t ENABLE ROW LEVEL SECURITY;
        CREATE POLICY others ON t USING (true) WITH CHECK (true);
        CREATE POLICY stored ON t AS RESTRICTIVE FOR UPDATE WITH CHECK (xmax::text <> '4294967295');
        GRANT ALL ON t TO pg_monitor; SET ROLE pg_monitor""")
    for statement in [
        "UPDATE t SET v = {}",
        "WITH u AS (UPDATE t SET v = {} RETURNING v) TABLE u",
        "INSERT INTO t VALUES (1, 0) ON CONFLICT (id) DO UPDATE SET v = {}",
        "MERGE INTO t USING (VALUES (1)) s (id) ON t.id = s.id WHEN MATCHED THEN UPDATE SET v = {}",
    ]:
        check_errors(twin, [(statement.format(v), None if v < 4 else "42501") for v in (2, 3, 4, 5)])
    twin.execute("MERGE INTO t USING (VALUES (1)) s (id) ON t.id = s.id WHEN MATCHED THEN DELETE RETURNING t.*")


@pytest.mark.parametrize("guarded", [False, True])
@pytest.mark.parametrize(("source", "target"), [("", ""), ("", "USING heap"), ("USING heap", "")])
def test_a_row_that_moves_to_another_partition(twin, source, target, guarded):
    twin.execute(f"""
        CREATE TABLE t (id int, v int) PARTITION BY LIST (id);
        CREATE TABLE source PARTITION OF t FOR VALUES IN (1, 2) {source};
        CREATE TABLE target PARTITION OF t DEFAULT {target};
        INSERT INTO t VALUES (1, 1), (2, 2)""")
    if guarded:
        twin.execute(f"""
            {ADD_ONE}; CREATE TRIGGER one BEFORE INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION add_one();
            {UNDER_POLICY}""")
    returning = "RETURNING t.*, t.xmin = pg_current_xact_id()::xid, t.xmax, t.cmin"
    twin.execute(f"UPDATE t SET id = 3 WHERE id = 1 {returning}")
    twin.execute(f"MERGE INTO t USING (VALUES (2)) s (n) ON id = n WHEN MATCHED THEN UPDATE SET id = 4 {returning}")


def test_a_new_row_does_not_name_the_table_of_the_one_before(twin):
    twin.execute("""
        CREATE TABLE t AS SELECT generate_series(1, 3) AS v;
        CREATE FUNCTION name_table() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.v = NEW.tableoid; RETURN NEW; END';
        CREATE TRIGGER name_table BEFORE INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION name_table()""")
    twin.execute("UPDATE t SET v = v RETURNING v")
    twin.execute("INSERT INTO t VALUES (1), (2) RETURNING v")


def test_a_trigger_sees_the_system_columns_of_the_row_that_the_one_before_returned(twin):
    twin.execute("""
        CREATE TABLE t AS SELECT generate_series(1, 4) AS v, '' AS seen;
        CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN IF NEW.v % 2 = 0 THEN RETURN OLD; END IF; NEW.v = 0; RETURN NEW; END';
        CREATE FUNCTION look() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            NEW.seen = (NEW.tableoid = TG_RELID, NEW.ctid = OLD.ctid, NEW.xmin = OLD.xmin); RETURN NEW;
        END $$;
        CREATE TRIGGER keep BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION keep();
        CREATE TRIGGER look BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION look()""")
    assert set(twin.execute("UPDATE t SET v = v RETURNING seen")) == {("(f,f,f)",), ("(t,t,t)",)}


def test_a_write_that_failed_in_a_cursor_is_left_alone(twin):
    twin.execute(f"""
        CREATE TABLE t AS SELECT 1 AS v; {ADD_ONE};
        CREATE TRIGGER one BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION add_one();
        CREATE FUNCTION put(int) RETURNS int LANGUAGE sql AS 'UPDATE t SET v = $1 RETURNING v'; {UNDER_POLICY}""")
    twin.execute("BEGIN; DECLARE c CURSOR FOR SELECT put(-9); SAVEPOINT s")
    check_errors(twin, [("FETCH c", "42501")])
    twin.execute("ROLLBACK TO s; DISCARD PLANS")
    assert twin.execute("SELECT put(n) FROM generate_series(1, 20) n ORDER BY 1 DESC LIMIT 1") == [("21",)]


def test_triggers_under_a_policy_are_counted_and_loaded_only_when_they_fire(twin):
    twin.execute(f"""
        CREATE TABLE t AS SELECT generate_series(1, 5) AS v; {ADD_ONE};
        CREATE TRIGGER one BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION add_one();
        SET track_functions = 'all';
        CREATE FUNCTION missing() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN END';
        CREATE TRIGGER missing BEFORE UPDATE ON t FOR EACH ROW WHEN (NEW.v < 0) EXECUTE FUNCTION missing();
        UPDATE pg_proc SET prolang = (SELECT oid FROM pg_language WHERE lanname = 'c'),
            probin = 'no_such_library' WHERE proname = 'missing'; {UNDER_POLICY}""")
    twin.execute("BEGIN; UPDATE t SET v = v")
    assert twin.execute("SELECT funcname, calls FROM pg_stat_xact_user_functions") == [("add_one", "5")]
    with raises("undefined_file", "no_such_library"):
        twin.execute("UPDATE t SET v = -5")


def test_a_row_that_moves_to_a_node_has_no_header(moved):
    statement = "UPDATE t SET k = 1 WHERE k = 0 AND n = 5 RETURNING n, concat(xmin, xmax, cmin)"
    assert moved.colonnade.rows(statement) == [(5, "000")]  # As postgres_fdw gives it to a heap partition's slot.
