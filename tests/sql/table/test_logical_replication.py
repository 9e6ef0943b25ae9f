"""Logical decoding gives what it gives for heap, and replication works out of a table and into one."""

import re

import pytest

from harness import Cluster
from support import wait_until
from support.shapes import create_items, items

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
    with Cluster(wal_level="logical", fsync="off", autovacuum="off", wal_retrieve_retry_interval="50ms") as cluster:
        yield cluster


def new_database(cluster, name, method):
    with cluster.connect() as admin:
        admin.execute(f"CREATE DATABASE {name}")
    return cluster.connect(name, options=f"-c default_table_access_method={method}")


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


class Subscription:
    """Replicates table `t` between two new databases."""

    def __init__(self, cluster, name, methods):
        self.name = name
        self.source = new_database(cluster, f"{name}_source", methods[0])
        self.target = new_database(cluster, f"{name}_target", methods[1])
        self._address = cluster.conninfo(f"{name}_source")

    def __enter__(self):
        self.source.execute("CREATE PUBLICATION everything FOR TABLE t")
        self.source.execute("SELECT pg_create_logical_replication_slot(%s, 'pgoutput')", [self.name])
        self.target.execute(f"""
            CREATE SUBSCRIPTION {self.name} CONNECTION '{self._address}' PUBLICATION everything
            WITH (create_slot = false, disable_on_error)""")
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
