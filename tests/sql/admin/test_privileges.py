"""What the maintenance functions and the views let a role do and learn."""

import pytest

from support import blocked, raises


@pytest.fixture
def role(db, new_role):
    db.execute("""CREATE TABLE t (id int, pay int) USING colonnade WITH (order_by = 'pay, id');
                  INSERT INTO t SELECT i, hashint4(i) FROM generate_series(1, 2000) i""")
    return new_role()


@pytest.fixture
def guest(connect, role):
    return connect(user=role)


@pytest.mark.parametrize("call", ["vacuum_sorted('t', 'id, pay')", "cluster('t', 'pay')", "cluster('t', NULL)"])
def test_choosing_an_order_takes_the_right_to_read_its_columns(db, role, guest, call):
    db.execute(f"GRANT MAINTAIN, SELECT (id) ON t TO {role}")
    with raises("insufficient_privilege", "pay"):
        guest.execute(f"SELECT colonnade.{call}")
    db.execute(f"GRANT SELECT (pay) ON t TO {role}")
    guest.execute(f"SELECT colonnade.{call}")
    db.execute("ALTER TABLE t ENABLE ROW LEVEL SECURITY")
    with raises("insufficient_privilege"):
        guest.execute(f"SELECT colonnade.{call}")
    db.execute(f"ALTER TABLE t FORCE ROW LEVEL SECURITY, OWNER TO {role}")
    guest.execute(f"SELECT colonnade.{call}")


def test_the_owners_order_takes_only_maintain(db, role, guest):
    db.execute(f"GRANT MAINTAIN ON t TO {role}")
    assert guest.value("SELECT colonnade.recluster('t')") == 2000
    guest.execute("SELECT colonnade.vacuum_sorted('t')")


@pytest.mark.parametrize("call", ["vacuum_sorted('p')", "cluster('p', 'pay')", "recluster('p')", "compact('p')"])
def test_each_partition_takes_its_own_right(db, role, guest, call):
    db.execute(f"""
        CREATE TABLE p (LIKE t) PARTITION BY RANGE (id) USING colonnade WITH (order_by = 'pay');
        CREATE TABLE allowed PARTITION OF p FOR VALUES FROM (0) TO (1000);
        CREATE TABLE denied PARTITION OF p DEFAULT;
        INSERT INTO p TABLE t;
        GRANT MAINTAIN, SELECT ON p TO {role};
        GRANT MAINTAIN ON allowed TO {role}""")
    states = """SELECT pg_relation_filenode(relation), first_row, frozen FROM colonnade.row_groups
                WHERE table_name = %s::regclass"""
    before = {part: db.rows(states, [part]) for part in ("allowed", "denied")}
    warnings = []
    guest.add_notice_handler(lambda notice: warnings.append(notice.message_primary))
    guest.execute(f"SELECT colonnade.{call}")
    assert [part for part, state in before.items() if db.rows(states, [part]) != state] == ["allowed"]
    assert warnings == ['permission denied to maintain "denied", skipping it']


def test_rights_that_go_during_the_wait_for_the_lock_are_gone(db, connect, role, guest):
    db.execute(f"GRANT MAINTAIN, SELECT ON t TO {role}")
    with db.transaction():
        db.execute(f"ALTER TABLE t ENABLE ROW LEVEL SECURITY; REVOKE MAINTAIN ON t FROM {role}")
        bounds = blocked(guest, "TABLE colonnade.row_groups")
        compact = blocked(connect(user=role), "SELECT colonnade.compact('t')")
    assert bounds.result().fetchall() == []
    with raises("insufficient_privilege"):
        compact.result()


def test_views_need_the_right_to_use_the_schema(db, role, guest):
    db.execute(f"GRANT SELECT ON t TO {role}; CREATE SCHEMA closed; ALTER TABLE t SET SCHEMA closed")
    assert guest.rows("TABLE colonnade.row_groups") == guest.rows("TABLE colonnade.tables") == []
    db.execute(f"GRANT USAGE ON SCHEMA closed TO {role}")
    assert guest.rows("TABLE colonnade.row_groups") == db.rows("TABLE colonnade.row_groups") != []


def test_estimate_tells_only_of_what_the_role_may_read(db, role, guest):
    estimate = "SELECT column_name FROM colonnade.estimate('t')"
    db.execute(f"ALTER TABLE t SET ACCESS METHOD heap; GRANT MAINTAIN ON t TO {role}")
    with raises("insufficient_privilege"):
        guest.execute(estimate)
    db.execute(f"GRANT SELECT (id) ON t TO {role}")
    assert guest.column(estimate) == ["id"]
    db.execute("ALTER TABLE t ENABLE ROW LEVEL SECURITY")
    with raises("insufficient_privilege"):
        guest.execute(estimate)


@pytest.mark.parametrize("kind", ["int", "numeric(9, 2)", "float4", "float8"])
def test_bounds_are_those_of_the_rows_that_the_caller_sees(db, connect, kind):
    def check(session):
        shown = session.value("SELECT jsonb_agg(bounds -> 'v') FILTER (WHERE bounds ? 'v') FROM colonnade.row_groups")
        least, greatest = session.rows("SELECT min(v)::text, max(v)::text FROM t")[0]
        assert shown == (least and [{"min": least, "max": greatest}])

    db.execute(f"""CREATE TABLE t USING colonnade
                   AS SELECT i AS id, nullif(i - 2500, -2498)::{kind} AS v FROM generate_series(1, 5000) i""")
    with (earlier := connect()).transaction():
        earlier.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        db.execute("DELETE FROM t WHERE id = 5000; UPDATE t SET v = 0 WHERE id = 1")
        check(db)
        with db.transaction(force_rollback=True):
            db.execute("DELETE FROM t")
            check(db)
        db.execute("INSERT INTO t SELECT i, i FROM generate_series(9000, 10000) i")
        check(earlier)
    db.execute("DELETE FROM t WHERE id >= 9000")
    db.execute("VACUUM t")
    check(db)
