"""Tables with partitions on a node, which is another database of the same server unless a test starts one."""

import pytest

READINGS = """
    CREATE TABLE t (k int NOT NULL, n int CHECK (n >= 0), note text) PARTITION BY LIST (k);
    CREATE TABLE here PARTITION OF t FOR VALUES IN (0);
    CREATE TABLE there PARTITION OF t FOR VALUES IN (1, 2);
    CREATE TABLE rest PARTITION OF t DEFAULT;
    INSERT INTO t SELECT i % 5, i, (ARRAY['Zoe', 'adam', 'Bea', NULL])[i % 4 + 1] FROM generate_series(1, 60) i"""
# How the script of pg_dump opens.
AS_IN_A_RESTORE = "SET search_path = ''; SET row_security = off; SET check_function_bodies = off"


def add_node(db, cluster, database, role="CURRENT_USER"):
    db.execute("SELECT colonnade.add_node('n1', %s, dbname => %s)", [str(cluster.folder), database])
    db.execute(f"CREATE USER MAPPING FOR {role} SERVER n1 OPTIONS (user 'postgres', password_required 'false')")


def move(db, *partitions):
    for partition in partitions:
        db.execute("SELECT colonnade.move_partition(%s, 'n1')", [partition])


def make_like_version_0_1(db, *partitions):
    for partition in partitions:
        db.execute(f"ALTER FOREIGN TABLE {partition} OPTIONS (DROP updatable)")


def remote_sql(db, query):
    return [scan["Remote SQL"] for scan in db.plan(query).all("Foreign Scan")]


@pytest.fixture
def spread(twin, server, new_database):
    """A `Twin` with READINGS, and a node as `spread.node`. Only its colonnade side can move partitions."""
    twin.node = new_database()()
    twin.execute(READINGS)
    add_node(twin.colonnade, server, twin.node.info.dbname, "PUBLIC")
    return twin


@pytest.fixture
def moved(spread):
    """The same, with `there` and `rest` on the node."""
    move(spread.colonnade, "there", "rest")
    return spread
