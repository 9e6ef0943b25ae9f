"""A vector scan neither shows what a user may not see, nor hides its reads from serializable transactions."""

import pytest

from support import blocked, raises
from support.vectors import PARALLEL, SERIAL

COUNTERS = (
    "Vectors Read",
    "Vectors Skipped",
    "Shared Hit Blocks",
    "Rows Removed by Filter",
    "Row by Row",
    "Peak Memory",
)
PROBES = [
    "SELECT count(*) FROM {} WHERE salary >= {}",
    "SELECT count(*) FROM {} WHERE salary = {} + 400000",
    "SELECT count(*) FROM {} JOIN (SELECT {} + 400000 AS salary OFFSET 0) guess USING (salary)",
]


@pytest.fixture
def clerk(db, connect, new_role):
    """One of the salaries is 900,000."""
    role = new_role()
    db.execute(f"""
        CREATE TABLE staff USING colonnade AS
        SELECT n AS id, md5(n::text) AS login, CASE n WHEN 7000 THEN 900000 ELSE n % 777 END AS salary
        FROM generate_series(1, 30000) n;
        CREATE VIEW own_salary WITH (security_barrier) AS SELECT * FROM staff WHERE login || '' = current_user;
        GRANT SELECT ON staff, own_salary TO {role};
        ANALYZE staff""")
    session = connect(user=role)
    session.set(**SERIAL)
    return session


def counters(session, query, names=COUNTERS):
    session.execute(query)
    scan = session.plan(query, analyze=True)["ColonnadeScan"]
    return [scan.get(name) for name in names]


@pytest.mark.parametrize("source", ["staff", "own_salary"])
def test_counts_say_nothing_of_hidden_rows(db, clerk, source):
    db.execute("ALTER TABLE staff ENABLE ROW LEVEL SECURITY")
    db.execute("CREATE POLICY own ON staff USING (login = current_user::text || '')")
    for probe in PROBES:
        assert counters(clerk, probe.format(source, 500_000)) == counters(clerk, probe.format(source, 999_999)), probe


def test_a_policy_of_the_users_own_skips_nothing(db, clerk):
    db.execute("ALTER TABLE staff ENABLE ROW LEVEL SECURITY; CREATE POLICY own ON staff USING (md5(login) = '')")
    clerk.execute("""CREATE TABLE guess (salary int);
                     ALTER TABLE guess ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
                     CREATE POLICY try ON guess USING (salary = 999999)""")
    query = "SELECT count(*) FROM staff JOIN guess USING (salary)"
    clerk.set(enable_nestloop="off", enable_hashjoin="off")
    db.execute("INSERT INTO guess VALUES (999999)")
    assert counters(clerk, query, ["Vectors Skipped"]) == [0]


def test_a_policy_still_skips_vectors(db, clerk):
    db.execute("ALTER TABLE staff ENABLE ROW LEVEL SECURITY; CREATE POLICY first ON staff USING (id < 1000)")
    assert counters(clerk, "SELECT sum(salary) FROM staff WHERE salary > 5", ["Vectors Read"]) == [1]


def test_counts_say_nothing_of_deleted_rows(db, clerk):
    db.execute("DELETE FROM staff WHERE id = 7000")
    for probe in PROBES:
        near, far = (counters(clerk, probe.format("staff", least), COUNTERS[:3]) for least in (500_000, 999_999))
        assert near == far, probe


def test_a_parallel_scan_locks_a_table_when_it_fixes_its_end(db, connect):
    db.execute("""
        CREATE TABLE shift (ward int, open bool) PARTITION BY LIST (ward) USING colonnade;
        CREATE TABLE shift_a PARTITION OF shift FOR VALUES IN (1);
        CREATE TABLE shift_b PARTITION OF shift FOR VALUES IN (2);
        INSERT INTO shift SELECT 1 + n % 2, true FROM generate_series(1, 40000) n;
        CREATE TABLE closure (ward int);
        CREATE FUNCTION pause(ward int) RETURNS bool LANGUAGE plpgsql STABLE PARALLEL SAFE AS
          'BEGIN PERFORM pg_advisory_xact_lock_shared(5); RETURN true; END';
        ANALYZE""")
    reader = connect()
    reader.set(**PARALLEL, max_parallel_workers=0)
    query = "SELECT count(*) FROM shift WHERE pause(ward)"
    assert all(scan["Parallel Aware"] for scan in reader.plan(query).all("ColonnadeScan"))
    for ward in (1, 2):
        db.execute("TRUNCATE closure; SELECT pg_advisory_lock(5)")
        reader.execute("BEGIN ISOLATION LEVEL SERIALIZABLE")
        counting = blocked(reader, query)
        db.execute(f"""BEGIN ISOLATION LEVEL SERIALIZABLE;
                       INSERT INTO shift SELECT {ward}, true WHERE NOT EXISTS (TABLE closure); COMMIT""")
        db.execute("SELECT pg_advisory_unlock(5)")
        counting.result()
        with raises("serialization_failure"):
            reader.execute("INSERT INTO closure VALUES (1); COMMIT")
        reader.execute("ROLLBACK")
