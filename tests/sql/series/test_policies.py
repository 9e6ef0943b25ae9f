"""Partitions by policy: what a run does, and the worker that runs it."""

import pytest

from support import blocked, raises, wait_until

TABLE = (
    "CREATE TABLE m (device int, ts {}, v int) PARTITION BY RANGE (ts) USING colonnade WITH (order_by = 'device, ts')"
)
BOUNDS = "SELECT pg_get_expr(relpartbound, 0) FROM pg_partition_tree('m') JOIN pg_class ON oid = relid WHERE isleaf"
WORKERS = "SELECT count(*) FROM pg_stat_activity WHERE backend_type LIKE 'colonnade policy%'"
NEWEST = "SELECT max(relname) FROM pg_class WHERE relname LIKE 'm_p%'"
OLD = "CREATE TABLE old PARTITION OF m FOR VALUES FROM ('2001-01-01') TO ('2001-02-01')"


def set_policy(db, arguments="", time_type="timestamptz"):
    if db.value("SELECT to_regclass('m') IS NULL"):
        db.execute(TABLE.format(time_type))
    return db.value(f"SELECT colonnade.partition_by_time('m' {', ' * bool(arguments)}{arguments})")


def fill(db, days_back):
    db.execute(f"""INSERT INTO m SELECT n % 50, now() - n * interval '1 min', n
                   FROM generate_series(-1440, {days_back} * 1440) n""")


def is_gone(db, table):
    return db.value("SELECT to_regclass(%s) IS NULL", [table])


@pytest.fixture
def owner(connect, new_role):
    return connect(user=new_role())


@pytest.fixture
def no_workers(new_cluster):
    """A session on a server where only `maintain` carries out a policy."""
    with new_cluster(max_worker_processes=0).connect() as db:
        yield db


@pytest.mark.parametrize("time_type", ["timestamptz", "timestamp", "date"])
def test_creates_from_keep_to_ahead(owner, time_type):
    assert set_policy(owner, "every => '1 day', keep => '10 days'", time_type) == 15
    fill(owner, 9)
    assert owner.value("SELECT count(*) FROM colonnade.tables WHERE table_name <> 'm'::regclass") == 15
    assert set(owner.rows("SELECT name, value FROM colonnade.tables, colonnade.options(table_name) o")) == set(
        owner.rows("SELECT name, value FROM colonnade.options('m')")
    )
    assert owner.rows("SELECT every::text, keep::text, ahead::text FROM colonnade.policies") == [
        ("1 day", "10 days", "4 days")
    ]


def test_days_and_months_follow_the_zone(db):
    set_policy(db, "every => '1 month', time_zone => 'Europe/Berlin', start => '2026-03-15'")
    assert "FOR VALUES FROM ('2026-02-28 23:00:00+00') TO ('2026-03-31 22:00:00+00')" in db.column(BOUNDS)
    assert not is_gone(db, "m_p20260301")


def test_a_new_period_fills_the_gaps_between_old_partitions(db):
    set_policy(db, "every => '1 week'")
    set_policy(db, "every => '5 hours', keep => '20 days', ahead => '50 days'")
    db.execute("INSERT INTO m (ts) SELECT generate_series(now() - interval '479 h', now() + '50 days', '10 min')")


def test_sorts_cold_partitions_and_drops_only_with_keep(no_workers):
    db = no_workers
    set_policy(db, "start => now() - interval '9 days'")
    fill(db, 8)
    db.execute("CALL colonnade.maintain('m')")
    assert db.value("SELECT max(v) FROM m") == 8 * 1440
    set_policy(db, "keep => '5 days', sort_after => '1 day'")
    db.execute("CALL colonnade.maintain('m')")
    assert 5 * 1440 - 1 <= db.value("SELECT max(v) FROM m") <= 6 * 1440
    assert db.value("SELECT count(*) FROM colonnade.tables WHERE rows > 1000 AND sortedness = 1") in (3, 4)
    assert db.rows("SELECT last_run IS NOT NULL, last_error FROM colonnade.policies") == [(True, None)]
    assert db.rows("SELECT colonnade.remove_policy('m'), colonnade.remove_policy('m')") == [(True, False)]
    with raises("object_not_in_prerequisite_state"):
        db.execute("CALL colonnade.maintain('m')")


def test_a_step_that_fails_leaves_the_others(no_workers):
    db = no_workers
    set_policy(db, "keep => '1 day'")
    db.execute(f"""{OLD}; CREATE VIEW needs_it AS TABLE old;
                   CREATE TABLE older PARTITION OF m FOR VALUES FROM ('2001-02-01') TO ('2001-03-01')""")
    with raises("dependent_objects_still_exist", "could not drop partition public.old"):
        db.execute("CALL colonnade.maintain('m')")
    assert is_gone(db, "older")
    assert db.value("SELECT relispartition FROM pg_class WHERE oid = 'old'::regclass")
    assert "public.old" in db.value("SELECT last_error FROM colonnade.policies")


def test_new_partitions_get_the_keys_rollups_and_owner(db, new_role):
    db.execute(f"""{TABLE.format("timestamptz")};
                   ALTER TABLE m OWNER TO {(role := new_role())}, ADD UNIQUE (device, ts);
                   CREATE INDEX ON m USING colonnade_rollup (device) INCLUDE (v)""")
    assert set_policy(db) == 5
    assert db.value("SELECT count(*) FROM pg_class WHERE relispartition AND relowner = %s::regrole", [role]) == 15


def test_names_stay_text(db):
    name = '"x\'; -- %s ""' + "é" * 25 + '"'
    db.execute(f"CREATE TABLE {name} (ts date) PARTITION BY RANGE (ts)")
    assert db.value("SELECT colonnade.partition_by_time(%s::regclass, keep => '3 days')", [name]) == 8


@pytest.mark.parametrize(
    ("condition", "arguments"),
    [
        ("invalid_parameter_value", "every => '0'"),
        ("invalid_parameter_value", "every => NULL"),
        ("invalid_parameter_value", "every => '1 month 1 day'"),
        ("invalid_parameter_value", "keep => '-1 day'"),
        ("invalid_parameter_value", "keep => 'infinity'"),
        ("invalid_parameter_value", "time_zone => 'Nowhere'"),
        ("invalid_parameter_value", "keep => '1 day', start => '2001-01-01'"),
        ("program_limit_exceeded", "every => '1 min', keep => '1 year'"),
    ],
)
def test_bad_policies(db, condition, arguments):
    with raises(condition):
        set_policy(db, arguments)
    assert db.column(BOUNDS) == []


def test_other_tables_are_refused(db):
    db.execute("CREATE TABLE a (ts date); CREATE TABLE b (n int) PARTITION BY RANGE (n)")
    for table in "ab":
        with raises("wrong_object_type"):
            db.execute(f"SELECT colonnade.partition_by_time('{table}')")


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT colonnade.partition_by_time('m', keep => '0')",
        "SELECT colonnade.remove_policy('m')",
        "CALL colonnade.maintain('m')",
        "CREATE OR REPLACE TRIGGER renamed AFTER TRUNCATE ON m EXECUTE FUNCTION suppress_redundant_updates_trigger()",
        "CREATE TRIGGER other AFTER TRUNCATE ON m EXECUTE FUNCTION colonnade._policy('1 day', '0', '', '0', 'UTC')",
    ],
)
def test_only_the_owner(db, owner, sql):
    set_policy(db)
    db.execute("GRANT ALL ON m TO PUBLIC; ALTER TRIGGER colonnade_policy ON m RENAME TO renamed")
    with raises("insufficient_privilege"):
        owner.execute(sql)


def test_the_worker_acts_as_the_owner_and_ends_with_the_last_policy(new_cluster):
    server = new_cluster()
    with server.connect() as db:
        assert db.value(WORKERS) == 0
        db.execute("CREATE ROLE keeper; GRANT CREATE ON SCHEMA public TO keeper; SET ROLE keeper")
        set_policy(db, "every => '1 s', keep => '1 s', ahead => '1 s'")
        first = set(db.column(BOUNDS))
        wait_until(lambda: not first & set(db.column(BOUNDS)), "new partitions to replace the first")
        db.execute("RESET ROLE; REVOKE CREATE ON SCHEMA public FROM keeper")
        wait_until(lambda: "permission denied" in str(db.value("SELECT last_error FROM colonnade.policies")))
        db.execute("SELECT colonnade.remove_policy('m')")
        wait_until(lambda: db.value(WORKERS) == 0, "the launcher to end")


def test_the_worker_resumes_after_a_restart_and_a_failover(new_cluster):
    primary = new_cluster(max_worker_processes=0)
    with primary.connect() as db:
        set_policy(db, "keep => '1 day'")
        db.execute(OLD)
    standby = new_cluster(standby_of=primary, max_worker_processes=4)
    standby.promote()
    primary.restart("immediate", max_worker_processes=4)
    for server in (primary, standby):
        with server.connect() as db:
            wait_until(lambda: is_gone(db, "old"), "the worker")


def test_a_long_reader_holds_up_the_drop_and_nobody_else(db, connect):
    set_policy(db)
    db.execute(OLD)
    reader = connect()
    with reader.transaction():
        reader.execute("SELECT count(*) FROM m")
        set_policy(db, "keep => '1 day'")

        def has_given_up():
            db.execute("BEGIN; LOCK m IN ACCESS SHARE MODE NOWAIT; COMMIT")
            return "long transaction" in str(db.value("SELECT last_error FROM colonnade.policies"))

        wait_until(has_given_up)
    db.execute("CALL colonnade.maintain('m')")
    assert is_gone(db, "old")


@pytest.mark.parametrize(
    ("setup", "rows_left"),
    [
        ("", 0),
        ("CREATE VIEW needs_it AS TABLE old", 1),
        ("CREATE TABLE kept_rows (whole old[])", 1),
        ("CREATE INDEX by_v ON old (v); CREATE VIEW size AS SELECT pg_relation_size('by_v')", 1),
        ("CREATE SEQUENCE s OWNED BY old.v; CREATE TABLE numbered (n int DEFAULT nextval('s'))", 1),
        ("CREATE SEQUENCE s OWNED BY old.v; ALTER TABLE old ALTER v SET DEFAULT nextval('s'), ADD CHECK (v > 0)", 0),
        ("CREATE SEQUENCE s OWNED BY old.v; ALTER EXTENSION plpgsql ADD SEQUENCE s", 1),
        ("ALTER TABLE m ADD PRIMARY KEY (ts)", 0),
        (
            """CREATE FUNCTION guard() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN END';
            CREATE EVENT TRIGGER guard ON sql_drop EXECUTE FUNCTION guard()""",
            1,
        ),
        ("CREATE PUBLICATION archive FOR TABLE m; ALTER TABLE old REPLICA IDENTITY FULL", 1),
        ("ALTER TABLE m ADD PRIMARY KEY (ts); CREATE TABLE notes (ts timestamptz REFERENCES m ON DELETE CASCADE)", 1),
    ],
)
def test_a_partition_that_is_never_free_loses_its_rows(new_cluster, setup, rows_left):
    cluster = new_cluster(max_worker_processes=0)
    with cluster.connect() as db, cluster.connect() as reader:
        set_policy(db, "keep => '1 day'")
        db.execute(f"{OLD}; INSERT INTO m VALUES (1, '2001-01-09', 1), (1, now(), 1); {setup}")
        reader.execute("BEGIN; LOCK m IN ACCESS SHARE MODE")
        with raises("lock_not_available"):
            db.execute("CALL colonnade.maintain('m')")
        assert db.value("SELECT count(*) FROM m") == 1 + rows_left


def test_a_foreign_key_that_comes_during_the_wait_keeps_the_rows(new_cluster):
    cluster = new_cluster(max_worker_processes=0)
    with cluster.connect() as db, cluster.connect() as reader, cluster.connect() as other:
        set_policy(db, "keep => '1 day'")
        db.execute(f"{OLD}; INSERT INTO m VALUES (1, '2001-01-09', 1); ALTER TABLE old ADD PRIMARY KEY (v)")
        reader.execute("BEGIN; LOCK m IN ACCESS SHARE MODE")
        other.execute(
            "BEGIN; CREATE TABLE notes (v int REFERENCES old ON DELETE CASCADE); INSERT INTO notes VALUES (1)"
        )
        step = blocked(db, "SELECT colonnade._take_step('m', ('empty', 'old'::regclass::oid)::text)")
        other.execute("COMMIT")
        step.result()
        assert db.value("SELECT count(*) FROM notes JOIN m USING (v)") == 1


def test_a_gap_that_a_failure_left_is_filled_later(no_workers):
    db = no_workers
    db.set(timezone="UTC")
    set_policy(db)
    for name in db.column("SELECT relid::text FROM pg_partition_tree('m') WHERE isleaf"):
        db.execute(f"DROP TABLE {name}")
    start, end = db.rows("SELECT current_date - 9, current_date - 8")[0]
    db.execute(f"""CREATE TABLE old PARTITION OF m FOR VALUES FROM ('{start}') TO ('{end}');
                   CREATE TABLE rest PARTITION OF m DEFAULT; INSERT INTO m VALUES (1, now() - interval '5 days')""")
    with raises("check_violation"):
        db.execute("CALL colonnade.maintain('m')")
    db.execute("DROP TABLE rest")
    db.execute("CALL colonnade.maintain('m')")
    assert len(db.column(BOUNDS)) == 14


@pytest.mark.parametrize("isolation", ["read committed", "serializable"])
@pytest.mark.parametrize(
    "change", ["SELECT colonnade.partition_by_time('m')", "ALTER TABLE m DISABLE TRIGGER colonnade_policy"]
)
def test_a_drop_goes_by_the_policy_that_it_finds_under_its_lock(new_cluster, isolation, change):
    server = new_cluster(max_worker_processes=0, default_transaction_isolation=isolation)
    with server.connect() as db, server.connect() as other:
        set_policy(db, "keep => '1 day'")
        db.execute(OLD)
        with db.transaction():
            db.execute(change)
            run = blocked(other, "CALL colonnade.maintain('m')")
        run.result()
        assert not is_gone(db, "old")
        with raises("active_sql_transaction"):
            db.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; CALL colonnade.maintain('m')")


def test_a_paused_policy_stays_paused(db):
    set_policy(db)
    db.execute("ALTER TABLE m DISABLE TRIGGER colonnade_policy")
    set_policy(db, "keep => '1 day'")
    assert db.value("SELECT enabled FROM colonnade.policies") is False


def test_steps_run_as_the_owner_whoever_asks(no_workers):
    db = no_workers
    db.execute(f"""CREATE ROLE keeper; GRANT CREATE ON SCHEMA public TO keeper; SET ROLE keeper; {TABLE.format("date")};
                   CREATE FUNCTION who() RETURNS int IMMUTABLE LANGUAGE plpgsql AS
                     'BEGIN ASSERT current_user = ''keeper''; RETURN 0; END';
                   ALTER TABLE m ADD CHECK (v >= public.who()); CREATE TABLE rest PARTITION OF m DEFAULT""")
    set_policy(db)
    db.execute(f"DROP TABLE {db.value(NEWEST)}; RESET ROLE")
    db.execute("CALL colonnade.maintain('m')")
    assert len(db.column(BOUNDS)) == 6
    db.execute(f"DROP TABLE {db.value(NEWEST)}; ALTER TABLE m OWNER TO CURRENT_USER")
    with raises("insufficient_privilege", "default partition"):
        db.execute("CALL colonnade.maintain('m')")


def test_new_partitions_hide_rows_and_have_the_replica_identity(db):
    db.execute(f"""{TABLE.format("date NOT NULL")}; CREATE UNIQUE INDEX own ON m (ts);
                   ALTER TABLE m REPLICA IDENTITY USING INDEX own, ENABLE ROW LEVEL SECURITY""")
    set_policy(db)
    kinds = "SELECT DISTINCT relreplident, relrowsecurity FROM pg_class WHERE relispartition AND relkind = 'r'"
    assert db.rows(kinds) == [("i", True)]


def test_a_zone_whose_name_is_an_abbreviation_too(db):
    db.set(timezone="CET")
    set_policy(db, "every => '1 month', start => '2026-07-15'")
    assert "FOR VALUES FROM ('2026-07-01 00:00:00+02') TO ('2026-08-01 00:00:00+02')" in db.column(BOUNDS)


def test_a_long_pause_and_a_long_history(new_cluster):
    with new_cluster(max_worker_processes=0, max_locks_per_transaction=10, max_connections=16).connect() as db:
        assert set_policy(db, "keep => '30 days'") == 20
        db.execute("INSERT INTO m VALUES (1, now(), 1)")
        db.execute("CALL colonnade.maintain('m')")
        assert len(db.column(BOUNDS)) == 35
        with raises("program_limit_exceeded", "several calls"):
            set_policy(db, "start => now() - interval '99 days'")


def test_the_worker_finds_copies_of_the_usual_template_and_sorts(new_cluster):
    server = new_cluster()
    with server.connect("template1") as template:
        set_policy(template, "keep => '9 days', sort_after => '0'")
        fill(template, 2)
        template.execute(OLD)
    server.restart()
    with server.connect() as admin:
        admin.execute("CREATE DATABASE copy")
    with server.connect("copy") as copy, server.connect("template1") as template:
        wait_until(lambda: is_gone(copy, "old"), "the drop")
        wait_until(
            lambda: copy.value("SELECT max(sortedness) FROM colonnade.tables WHERE rows > 1000") == 1, "the sort"
        )
        assert not is_gone(template, "old")


def test_a_restore_is_left_alone_until_it_ends(server, no_workers, new_database):
    set_policy(no_workers, "keep => '1 day', every => '12 hours', time_zone => 'Asia/Tokyo'")
    no_workers.execute(f"{OLD}; INSERT INTO m VALUES (1, '2001-01-05', 1); CREATE PUBLICATION later FOR TABLE old")
    dump = server.client("pg_dump", no_workers.info.dsn)
    copy = new_database()()
    slow = dump.replace("CREATE PUBLICATION", "SELECT pg_sleep(1); CREATE PUBLICATION")
    server.client("psql", "-v", "ON_ERROR_STOP=1", copy.info.dbname, stdin=slow)
    policy = "SELECT every, keep, ahead, time_zone FROM colonnade.policies"
    assert copy.rows(policy) == no_workers.rows(policy)
    copy.execute("CALL colonnade.maintain('m')")
    assert is_gone(copy, "old")
