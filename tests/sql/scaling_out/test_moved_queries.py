"""Queries and writes give what they do on a table that is all local."""

import psycopg
import pytest

from support import Pending, raises, wait_until
from support.nodes import READINGS, add_node, make_like_version_0_1, move, remote_sql

LEAK = "make_date(n, CASE WHEN n > 30 THEN 13 ELSE 1 END, 1)"


@pytest.fixture
def clerk(moved, new_role):
    """Both sides run as a role from which a policy, made after the move, hides the rows with n > 30."""

    def become(condition):
        role = new_role()
        moved.execute(f"""ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON t USING ({condition});
                          GRANT ALL ON t TO {role}; SET ROLE {role}""")
        return moved

    return become


# The first can't be sent to the node. The second can, and costs more than the user's condition.
@pytest.mark.parametrize("policy", ["n <= 30 OR current_user = ''", "n + 0 + 0 + 0 + 0 + 0 + 0 + 0 + 0 <= 30"])
@pytest.mark.parametrize("estimates", [False, True])
def test_nothing_of_the_user_runs_on_hidden_rows(moved, clerk, policy, estimates):
    moved.colonnade.execute(f"ALTER SERVER n1 OPTIONS (use_remote_estimate '{estimates}')")
    twin = clerk(policy)
    twin.set(enable_partitionwise_join="on", enable_partitionwise_aggregate="on")
    for query in (
        f"SELECT * FROM t WHERE {LEAK} IS NOT NULL",
        f"SELECT * FROM t WHERE k = 1 ORDER BY {LEAK} LIMIT 3",
        f"SELECT k, max({LEAK}) FROM t GROUP BY k",
        f"SELECT k, n FROM t GROUP BY k, n HAVING {LEAK} IS NOT NULL OR ((SELECT false) AND count(*) > 0)",
        f"SELECT * FROM (SELECT k, n AS m FROM t) a LEFT JOIN t b ON a.k = b.k AND {LEAK} IS NOT NULL",
        f"SELECT * FROM generate_series(1, 2) g, LATERAL (SELECT g, n FROM t WHERE {LEAK} + g > '0001-01-01') s",
        f"UPDATE t SET note = 'x' WHERE {LEAK} IS NOT NULL",
        f"DELETE FROM t WHERE {LEAK} < '0010-01-01'",
    ):
        twin.execute(query)
    assert all("n = 7" in sql for sql in remote_sql(twin.colonnade, "SELECT * FROM t WHERE n = 7"))


def test_policies_check_new_rows(clerk):
    twin = clerk("n <= 30")
    for write in (
        "INSERT INTO t VALUES (1, 31)",
        "UPDATE t SET n = 31 WHERE k = 1",
        "UPDATE t SET k = 1, n = 31 WHERE k = 0",
    ):
        assert twin.compare(write).sqlstate == "42501"
    twin.execute("INSERT INTO t VALUES (1, 30); UPDATE t SET n = 1 WHERE k = 3; RESET ROLE; TABLE t")


@pytest.mark.parametrize("write", ["INSERT INTO rest VALUES (1)", "UPDATE rest SET k = 1", "UPDATE there SET k = 0"])
def test_a_row_stays_within_its_partition(moved, write):
    assert moved.compare(write).sqlstate == "23514"
    moved.execute("UPDATE t SET k = 2 WHERE k = 1; UPDATE t SET k = 9 WHERE k = 3; TABLE t")


def test_a_trigger_cannot_put_a_row_outside_its_partition(moved):
    moved.execute("""CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.k := 0; RETURN NEW; END';
                     CREATE TRIGGER f BEFORE INSERT ON rest FOR EACH ROW EXECUTE FUNCTION f()""")
    assert moved.compare("INSERT INTO t VALUES (8)").sqlstate == "23514"


def test_an_update_that_the_node_can_check_runs_there(moved):
    db = moved.colonnade
    assert remote_sql(db, "UPDATE there SET n = n + 1")[0].startswith("UPDATE")
    assert remote_sql(db, "UPDATE there SET k = 2")[0].startswith("SELECT")
    make_like_version_0_1(db, "there")
    assert remote_sql(db, "UPDATE there SET n = n + 1")[0].startswith("SELECT")
    assert remote_sql(db, "UPDATE there SET note = 'x'")[0].startswith("UPDATE")


def test_constraints_hold_though_the_node_lacks_them(moved):
    make_like_version_0_1(moved.colonnade, "there")
    moved.node.execute("ALTER TABLE there DROP CONSTRAINT t_n_check")
    for write in ("INSERT INTO t VALUES (1, -1)", "UPDATE t SET n = -1 WHERE k = 1"):
        assert moved.compare(write).sqlstate == "23514"
    with raises("check_violation"), moved.colonnade.cursor().copy("COPY t (k, n) FROM STDIN") as copy:
        copy.write("1\t-1\n")


@pytest.mark.parametrize(
    "statement",
    [
        "INSERT INTO t SELECT 3, n FROM t, generate_series(1, 100)",
        "INSERT INTO t SELECT 3, (SELECT count(*) FROM rest WHERE n <> g) FROM generate_series(1, 5) g RETURNING n",
        "UPDATE t SET n = (SELECT sum(n) FROM t o WHERE o.k = t.k)",
        "WITH gone AS (DELETE FROM t RETURNING 1) SELECT (SELECT count(*) FROM gone), (SELECT count(*) FROM t)",
        "BEGIN; DECLARE c CURSOR FOR TABLE t; DELETE FROM t WHERE n < 9; INSERT INTO t VALUES (1); FETCH ALL c",
        "BEGIN; DECLARE c CURSOR FOR TABLE t FOR UPDATE; UPDATE t SET n = 0 WHERE n < 9; FETCH ALL c",
        "BEGIN; DECLARE a CURSOR FOR TABLE t; INSERT INTO t VALUES (1); DECLARE b CURSOR FOR TABLE t;"
        " INSERT INTO t VALUES (2); FETCH ALL b",
    ],
)
def test_a_scan_sees_no_write_of_its_own_or_a_later_statement(moved, statement):
    moved.colonnade.execute("ALTER SERVER n1 OPTIONS (SET async_capable 'false')")
    moved.execute(statement)
    moved.execute("TABLE t")


@pytest.mark.parametrize(
    "statement",
    [
        "WITH a AS (INSERT INTO t VALUES (1, 500) RETURNING 1) DELETE FROM t WHERE n > (SELECT count(*) FROM a)",
        "WITH a AS (UPDATE t SET n = n + 1) UPDATE t SET n = n + 100",
        "WITH a AS (DELETE FROM t) INSERT INTO t VALUES (1, 500)",
        "DELETE FROM t WHERE n > (SELECT add_row())",
        "CREATE TRIGGER f BEFORE UPDATE ON t EXECUTE FUNCTION on_write(); UPDATE t SET n = n + 1",
        "CREATE TRIGGER f BEFORE DELETE ON here FOR EACH ROW EXECUTE FUNCTION on_write(); DELETE FROM t",
    ],
)
def test_an_update_or_delete_spares_the_rows_that_its_statement_writes(moved, statement):
    moved.execute("""CREATE FUNCTION add_row() RETURNS int LANGUAGE sql AS 'INSERT INTO t VALUES (1, 77) RETURNING k';
                     CREATE FUNCTION on_write() RETURNS trigger LANGUAGE plpgsql
                     AS 'BEGIN PERFORM add_row(); RETURN OLD; END'""")
    moved.execute(statement)
    moved.execute("TABLE t")


@pytest.mark.parametrize("action", ["SELECT *", "DELETE"])
def test_a_subquery_runs_under_the_sessions_settings(moved, action):
    moved.execute("SET DateStyle = German; UPDATE t SET note = '02.01.2024' WHERE n < 9")
    statement = f"{action} FROM t WHERE k > 0 AND note = (SELECT date '2024-01-02'::text)"
    assert "$1" in remote_sql(moved.colonnade, statement)[0]
    moved.execute(statement)


def test_a_delete_that_feeds_a_local_table_runs_on_the_node(moved):
    statement = "WITH gone AS (DELETE FROM there RETURNING *) INSERT INTO here SELECT 0, n FROM gone"
    assert remote_sql(moved.colonnade, statement)[0].startswith("DELETE")


@pytest.mark.parametrize("level", ["READ COMMITTED", "REPEATABLE READ"])
def test_each_statement_sees_what_its_isolation_level_says(moved, level):
    other = moved.another()
    moved.execute(f"BEGIN ISOLATION LEVEL {level}; SAVEPOINT s; DECLARE c CURSOR FOR TABLE t; FETCH 13 c; TABLE t")
    for _ in range(3):
        other.execute("UPDATE t SET n = n + 100")
        moved.execute("TABLE t")
    moved.execute("FETCH ALL c")
    assert moved.compare("DELETE FROM there").sqlstate == (None if level == "READ COMMITTED" else "40001")
    moved.execute("COMMIT")


@pytest.mark.parametrize("value", ["n + 1", "n + 1 + 0 * length(current_user)"])
def test_concurrent_updates_take_turns(moved, value):
    db, other = moved.colonnade, moved.another().colonnade
    before = db.value("SELECT sum(n) FROM there")
    with db.transaction():
        db.execute(f"UPDATE there SET n = {value}")
        second = Pending(other, f"UPDATE there SET n = {value}")
        wait_until(lambda: moved.node.value("SELECT count(*) FROM pg_locks WHERE NOT granted"), "the node to wait")
    second.result()
    assert db.value("SELECT sum(n) FROM there") == before + 2 * 24


def test_a_volatile_function_sees_the_rows_that_its_statement_has_inserted(moved):
    moved.execute(
        "CREATE FUNCTION next_n() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT max(n) + 1 FROM t); END'"
    )
    for table in ("t", "there"):
        moved.execute(f"INSERT INTO {table} SELECT 1, next_n() FROM generate_series(1, 5); TABLE t")
    assert "Batch Size: 1000" in str(moved.colonnade.column("EXPLAIN VERBOSE INSERT INTO there VALUES (1, random())"))


def test_skip_locked_and_nowait_do_not_wait(moved):
    moved.another().execute("BEGIN; SELECT FROM t WHERE n < 20 FOR UPDATE")
    moved.set(statement_timeout="20s")
    moved.execute("SELECT * FROM t FOR UPDATE SKIP LOCKED")
    moved.execute("SELECT * FROM there ORDER BY n LIMIT 2 FOR SHARE SKIP LOCKED")
    moved.execute("SELECT * FROM there a JOIN there b USING (n) FOR UPDATE SKIP LOCKED")
    assert moved.compare("SELECT * FROM t WHERE k = 1 FOR UPDATE NOWAIT").sqlstate == "55P03"


def test_tablesample_samples(moved):
    db = moved.colonnade
    db.execute("DELETE FROM t; INSERT INTO t SELECT 1, generate_series(1, 4000)")
    sample = "SELECT n FROM t TABLESAMPLE {} REPEATABLE ({}) ORDER BY n"
    first = db.column(sample.format("bernoulli (10)", 1))
    assert 300 < len(first) < 500
    assert first == db.column(sample.format("bernoulli (10)", 1)) != db.column(sample.format("bernoulli (10)", 2))
    assert [db.value(f"SELECT count(*) FROM t TABLESAMPLE system ({share})") for share in (0, 100)] == [0, 4000]


@pytest.fixture
def icu_node(server):
    with server.connect() as admin:
        admin.execute("CREATE DATABASE icu_node TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'")
        with server.connect("icu_node") as node:
            node.execute("CREATE EXTENSION colonnade")
            yield node
        admin.execute("DROP DATABASE icu_node WITH (FORCE)")


@pytest.mark.parametrize("moved_by_0_1", [False, True])
def test_text_is_ordered_as_here_whatever_the_node_does(twin, server, icu_node, moved_by_0_1):
    twin.execute(f"{READINGS}; ALTER TABLE t ADD j jsonb; UPDATE t SET j = jsonb_build_array(note)")
    add_node(twin.colonnade, server, "icu_node")
    move(twin.colonnade, "there", "rest")
    if moved_by_0_1:
        icu_node.execute('ALTER TABLE there ALTER note TYPE text COLLATE "default"')
    else:
        twin.execute("ALTER TABLE t ADD tag text DEFAULT 'Z' CHECK (tag < 'a'), ADD CHECK (note < 'b')")
    twin.set(enable_partitionwise_aggregate="on")
    twin.execute("SELECT count(*) FROM t WHERE note < 'a'")
    twin.execute("SELECT count(*) FROM t WHERE note = current_user OR note = 'Zoe'")
    twin.execute("SELECT count(*) FROM t WHERE note ~ '^[0-9]+$' AND note::int > 5")
    twin.execute("SELECT k, min(note), max(j ->> 0) FROM t GROUP BY k")
    twin.execute("SELECT note FROM there ORDER BY note LIMIT 9", ordered=True)
    twin.execute("SELECT j ->> 0 FROM there ORDER BY 1", ordered=True)
    twin.execute("SELECT note, count(*) FROM there GROUP BY note ORDER BY note", ordered=True)
    twin.execute("SELECT count(*) FROM there a JOIN there b ON a.note < b.note AND a.n < b.n")
    twin.execute("UPDATE t SET n = (note < 'a')::int; TABLE t")
    assert "'Zoe'" in remote_sql(twin.colonnade, "SELECT n FROM there WHERE note = 'Zoe'")[0]


def test_a_node_with_our_locale_compares_and_sorts_text(moved):
    (sql,) = remote_sql(moved.colonnade, "SELECT note FROM there WHERE note < 'a' ORDER BY note LIMIT 1")
    assert all(part in sql for part in ("note <", "ORDER BY", "LIMIT"))


def test_a_stable_function_sees_no_row_that_its_statement_has_inserted(moved):
    moved.execute("""CREATE FUNCTION others(int) RETURNS bigint STABLE LANGUAGE plpgsql
                     AS 'BEGIN RETURN (SELECT count(*) FROM there); END'""")
    moved.execute("INSERT INTO t SELECT 1, others(g) FROM generate_series(1, 3) g RETURNING n")


@pytest.mark.parametrize(
    "write",
    [
        "UPDATE t SET n = -1 WHERE k = 1",
        "UPDATE t SET n = 0 WHERE k = 1 AND random() < 2",
        "INSERT INTO t VALUES (1, 1, 'Bea'), (1, 99, 'Bea')",
        "INSERT INTO t VALUES (1, 1, 'Bea') RETURNING n",
    ],
)
def test_an_error_of_the_node_shows_no_value_that_the_user_may_not_read(spread, new_role, write):
    db, role = spread.colonnade, new_role()
    spread.execute(f"""UPDATE t SET note = 'secret'; ALTER TABLE there ADD UNIQUE (n, note);
                       ALTER TABLE there ADD EXCLUDE USING gist (int4range(n, n + 1) WITH &&);
                       GRANT INSERT, SELECT (k, n), UPDATE (n) ON t TO {role}""")
    move(db, "there")
    with pytest.raises(psycopg.IntegrityError) as shown:
        db.execute(write)
    assert "=" in shown.value.diag.message_detail or "secret" in shown.value.diag.message_detail
    db.execute(f"SET ROLE {role}")
    with raises(shown.value.sqlstate) as hidden:
        db.execute(write)
    assert "(" not in hidden.value.diag.message_detail


def test_a_server_without_moved_partitions_keeps_one_snapshot(spread):
    db = spread.colonnade
    spread.node.execute("CREATE TABLE plain AS SELECT 1 AS n")
    db.execute("CREATE FOREIGN TABLE plain (n int) SERVER n1; BEGIN; TABLE plain")
    spread.node.execute("UPDATE plain SET n = 2")
    assert db.value("TABLE plain") == 1
    db.execute("COMMIT")
    move(db, "there")
    db.execute("BEGIN; TABLE plain")
    spread.node.execute("UPDATE plain SET n = 3")
    assert db.value("TABLE plain") == 3
