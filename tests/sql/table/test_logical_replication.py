"""Logical decoding gives what it gives for heap, and replication works out of a table and into one."""

import re

import pytest

from harness import Cluster
from support import raises, wait_until
from support.servers import TEST_SETTINGS, check_log
from support.shapes import create_items, items
from support.writes import ROWS

LARGE = "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 400) n)"
CHANGES = [
    f"INSERT INTO t {items(1001, 1400)}",
    f"INSERT INTO t VALUES (0, 0, {LARGE})",
    f"INSERT INTO t SELECT i, 0, CASE WHEN i = 2350 THEN {LARGE} END FROM generate_series(2001, 2400) i",
    "UPDATE t SET v = 1 WHERE id = 0",
    "UPDATE t SET v = 1 WHERE id = 2350",
    "UPDATE t SET id = -id WHERE id = 300",
    "UPDATE t SET id = -id WHERE id = 2350",
    "INSERT INTO t VALUES (5, 5), (3000, 5) ON CONFLICT (id) DO UPDATE SET v = 50",
    f"BEGIN; INSERT INTO t {items(4001, 4400)}; ROLLBACK",
    "BEGIN; DELETE FROM t WHERE id = 7; SAVEPOINT a; DELETE FROM t; ROLLBACK TO a; DELETE FROM t WHERE id = 0; END",
    "VACUUM FULL t",
    "DELETE FROM t WHERE id = -2350",
]


@pytest.fixture(scope="module")
def cluster():
    with Cluster(**TEST_SETTINGS, wal_level="logical", wal_retrieve_retry_interval="50ms") as cluster:
        yield cluster
        check_log(cluster)


def new_database(cluster, name, method):
    with cluster.connect() as admin:
        admin.execute(f"CREATE DATABASE {name}")
    return cluster.connect(name, options=f"-c default_table_access_method={method}")


def test_decoding_gives_the_same_changes_of_large_writes(cluster):
    def decode(method):
        db = new_database(cluster, f"large_{method}", method)
        db.execute(f"CREATE TABLE source AS {ROWS}; CREATE TABLE t (LIKE source, PRIMARY KEY (id))")
        db.execute("CREATE INDEX ON t (kind); ANALYZE source")
        db.execute("SELECT pg_create_logical_replication_slot(%s, 'test_decoding', temporary => true)", [f"l{method}"])
        nodes = []
        for statement in (
            "INSERT INTO t SELECT * FROM source WHERE kind < 70",
            "INSERT INTO t TABLE source ON CONFLICT (id) DO UPDATE SET level = 0 WHERE t.id < 9",
            "ANALYZE t",
            "UPDATE t SET kind = kind + 1",
            "DELETE FROM t WHERE level > 1",
        ):
            nodes += [] if statement == "ANALYZE t" else [repr(db.plan(statement))]
            db.execute(statement)
        changes = "SELECT data FROM pg_logical_slot_get_changes(%s, NULL, NULL) WHERE data LIKE 'table%%' ORDER BY 1"
        with db:
            return db.column(changes, [f"l{method}"]), "".join(nodes)

    changes, nodes = decode("colonnade")
    assert changes == decode("heap")[0]
    assert all(f"Colonnade{node}" in nodes for node in ("Insert", "Update", "Delete"))


def test_decoding_gives_the_same_changes(cluster):
    def decode(method):
        db = new_database(cluster, f"decoded_{method}", method)
        db.execute("SELECT pg_create_logical_replication_slot(%s, 'test_decoding', temporary => true)", [method])
        for identity in ("DEFAULT", "FULL", "NOTHING", "USING INDEX t_pkey"):
            create_items(db, rows=400)
            db.execute(f"ALTER TABLE t REPLICA IDENTITY {identity}")
            for change in [*CHANGES, "ALTER TABLE t ADD a int DEFAULT 1, DROP v", "DELETE FROM t WHERE id = 9"]:
                db.execute(change)
            db.execute("ALTER TABLE t ALTER a TYPE text; TRUNCATE t; DROP TABLE t")
        changes = db.column("SELECT data FROM pg_logical_slot_get_changes(%s, NULL, NULL)", [method])
        db.close()
        return [change for change in changes if not re.match("BEGIN|COMMIT", change)]

    expected = decode("heap")
    assert len(expected) > 4000
    assert decode("colonnade") == expected


def test_a_table_that_decoding_would_read_refuses_changes(cluster):
    with new_database(cluster, "catalog", "colonnade") as db:
        db.execute("CREATE TABLE t (id int) WITH (user_catalog_table)")
        with raises("feature_not_supported", "user_catalog_table"):
            db.execute("INSERT INTO t VALUES (1)")


class Subscription:
    """Replicates table `t` between two new databases."""

    def __init__(self, cluster, name, methods, options="streaming = off"):
        self.name = name
        self._options = options
        self.source = new_database(cluster, f"{name}_source", methods[0])
        self.target = new_database(cluster, f"{name}_target", methods[1])
        self._address = cluster.conninfo(f"{name}_source")

    def __enter__(self):
        self.source.execute("CREATE PUBLICATION everything FOR TABLE t")
        self.source.execute("SELECT pg_create_logical_replication_slot(%s, 'pgoutput')", [self.name])
        self.target.execute(f"""
            CREATE SUBSCRIPTION {self.name} CONNECTION '{self._address}' PUBLICATION everything
            WITH (create_slot = false, disable_on_error, {self._options})""")
        wait_until(lambda: self.target.column("SELECT srsubstate FROM pg_subscription_rel") == ["r"], "the first copy")
        self.wait_for_copy()
        return self

    def __exit__(self, *_):
        self.target.execute(f"ALTER SUBSCRIPTION {self.name} DISABLE")

    def wait_for_copy(self):
        query = "SELECT count(*), sum(hashtext(t::text)) FROM t"
        wait_until(lambda: self.target.rows(query) == self.source.rows(query), "the subscriber", seconds=30)


@pytest.mark.parametrize("methods", [("colonnade", "heap"), ("heap", "colonnade")], ids=["out", "into"])
def test_replication(cluster, methods):
    link = Subscription(cluster, f"from_{methods[0]}", methods)
    create_items(link.source, rows=1000)
    create_items(link.target, rows=0)
    with link:
        for change in CHANGES:
            link.source.execute(change)
        link.wait_for_copy()
        link.source.execute(f"INSERT INTO t VALUES (-1); TRUNCATE t; INSERT INTO t {items(1, 500)}")
        link.wait_for_copy()


def test_a_subscriber_without_an_index_waits_only_for_the_row_that_it_changes(cluster):
    link = Subscription(cluster, "no_index", ("heap", "colonnade"))
    for db in (link.source, link.target):
        db.execute("CREATE TABLE t (id int, v int, note text); ALTER TABLE t REPLICA IDENTITY FULL")
    link.source.execute(f"INSERT INTO t {items(1, 20)}")
    with link, cluster.connect(link.target.info.dbname) as local:
        local.execute("BEGIN; INSERT INTO t VALUES (-1)")
        link.source.execute("UPDATE t SET v = 0 WHERE id = 5; DELETE FROM t WHERE id = 6")
        link.wait_for_copy()


def test_a_subscribers_triggers_see_the_old_row_that_one_of_them_returned(cluster):
    link = Subscription(cluster, "triggers", ("heap", "colonnade"))
    create_items(link.source, rows=5)
    create_items(link.target, rows=0)
    link.target.execute("""
        CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN OLD; END';
        CREATE FUNCTION object() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'changed'; END $$;
        CREATE TRIGGER keep BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION keep();
        CREATE TRIGGER object AFTER UPDATE ON t FOR EACH ROW WHEN (OLD.note <> NEW.note) EXECUTE FUNCTION object();
        ALTER TABLE t ENABLE ALWAYS TRIGGER keep, ENABLE ALWAYS TRIGGER object""")
    with link:
        link.source.execute("UPDATE t SET note = note; DELETE FROM t WHERE id = 1")
        link.wait_for_copy()


def test_a_subscriber_truncates_while_it_has_rows_buffered(cluster):
    """The trigger's large insert makes the next one look like a load, and no statement ends before the TRUNCATE."""
    link = Subscription(cluster, "truncates", ("heap", "colonnade"))
    for db in (link.source, link.target):
        create_items(db, rows=0)
    link.target.execute(f"""
        CREATE FUNCTION load() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN INSERT INTO public.t {items(1, 100)}; RETURN NULL; END $$;
        CREATE TRIGGER load AFTER INSERT ON t FOR EACH ROW WHEN (NEW.id = -1) EXECUTE FUNCTION load();
        ALTER TABLE t ENABLE ALWAYS TRIGGER load""")
    with link:
        link.source.execute("INSERT INTO t VALUES (-1), (-2); TRUNCATE t; INSERT INTO t VALUES (-3)")
        link.wait_for_copy()


@pytest.mark.parametrize("options", ["streaming = on", "streaming = parallel", "streaming = off, two_phase"])
def test_large_and_prepared_transactions_replicate(cluster, options):
    link = Subscription(cluster, f"by_{options.split()[-1]}", ("colonnade", "colonnade"), options)
    link.source.execute(f"ALTER DATABASE {link.source.info.dbname} SET logical_decoding_work_mem = '64kB'")
    for db in (link.source, link.target):
        create_items(db, rows=0)
    with link:
        for first, ending in ((10000, "ROLLBACK"), (20000, "COMMIT")):
            link.source.execute(f"""
                BEGIN; INSERT INTO t {items(first, first + 1500)}; INSERT INTO t VALUES ({-first}, 0, {LARGE});
                SAVEPOINT a; INSERT INTO t {items(1, 1500)}; DELETE FROM t; ROLLBACK TO a;
                INSERT INTO t {items(first + 1000, first + 2000)} ON CONFLICT (id) DO UPDATE SET v = 50;
                DELETE FROM t WHERE v = 3; PREPARE TRANSACTION 'p'""")
            if "two_phase" in options:
                wait_until(lambda: len(link.source.rows("TABLE pg_prepared_xacts")) == 2, "the subscriber to prepare")
            link.source.execute(f"{ending} PREPARED 'p'")
            wait_until(lambda: link.source.rows("TABLE pg_prepared_xacts") == [], "the subscriber to end it")
        link.wait_for_copy()
        if "two_phase" not in options:
            streamed = "SELECT stream_txns FROM pg_stat_replication_slots WHERE slot_name = %s"
            wait_until(lambda: link.source.value(streamed, [link.name]) > 0, "the count of streamed transactions")
