"""Fixtures for the SQL tests. After `make build`, run one file with `.env/bin/pytest tests/sql/AREA/test_TOPIC.py`.

    def test_example(db, connect, twin):
        db.execute("CREATE TABLE t USING colonnade AS SELECT 1 AS a")
        assert db.value("SELECT a FROM t") == 1              # Also db.rows(), db.column() and db.set().
        assert "Aggregate" in db.plan("SELECT sum(a) FROM t")
        with raises("division_by_zero"):                     # from support import blocked, raises
            db.execute("SELECT a / 0 FROM t")

        with db.transaction():
            db.execute("DELETE FROM t")
            update = blocked(connect(), "UPDATE t SET a = 2")
        assert update.result().rowcount == 0

        twin.execute("CREATE TABLE t AS SELECT 1 AS a")      # On heap and on colonnade.
        twin.execute("SELECT * FROM t")                      # Fails unless the two agree.

A test also fails if a server crashed or reported a leak while it ran.
"""

import itertools
from contextlib import ExitStack
from functools import partial

import pytest

from harness import Cluster

pytest.register_assert_rewrite("support")

from support import Twin, wait_until  # noqa: E402
from support.files import files, method  # noqa: E402, F401
from support.nodes import moved, spread  # noqa: E402, F401
from support.servers import TEST_SETTINGS, check_log  # noqa: E402

serial_numbers = itertools.count(1)


@pytest.fixture(scope="session")
def shared_cluster():
    with Cluster(**TEST_SETTINGS) as cluster:
        yield cluster


@pytest.fixture
def server(shared_cluster):
    """The `Cluster` that tests share. To restart or reconfigure a server, use `new_cluster`."""
    start = shared_cluster.log.stat().st_size
    yield shared_cluster
    check_log(shared_cluster, start)


@pytest.fixture
def new_database(server):
    """Makes a database, and returns a function that connects to it. Keywords are the database's settings."""
    names, sessions = [], []

    def connect_to(name, **options):
        sessions.append(server.connect(name, **options))
        return sessions[-1]

    def create(**settings):
        name = f"test_{next(serial_numbers)}"
        with server.connect() as admin:
            admin.execute(f"CREATE DATABASE {name}")
            names.append(name)
            for setting, value in settings.items():
                admin.execute(f"ALTER DATABASE {name} SET {setting} = '{value}'")
        return partial(connect_to, name)

    yield create
    for session in sessions:
        session.close()
    wait_until(server.is_ready, "the server to recover from a crash")
    with server.connect() as admin:
        for name in names:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def connect(new_database):
    """Opens another `Session` on the test's own database. `connect(user=role)` logs in as that role."""
    return new_database()


@pytest.fixture
def db(connect):
    """A superuser's autocommit `Session` on the test's own database, which has the extension."""
    return connect()


@pytest.fixture
def twin(new_database):
    """A `Twin`, on two databases of its own."""
    return Twin(new_database(), new_database(default_table_access_method="colonnade"))


@pytest.fixture
def new_role(db):
    """Makes a role that is no superuser, but may log in and create tables in `db`. Returns its name."""

    def create():
        name = f"role_{next(serial_numbers)}"
        db.execute(f"CREATE ROLE {name} LOGIN; GRANT CREATE ON SCHEMA public TO {name}")
        return name

    return create


@pytest.fixture
def new_cluster():
    """Starts a private `Cluster`, as in `new_cluster(wal_level="logical")` or `new_cluster(standby_of=primary)`."""
    with ExitStack() as stack:

        def start(**options):
            cluster = stack.enter_context(Cluster(**(TEST_SETTINGS | options)))
            stack.callback(check_log, cluster)
            return cluster

        yield start
