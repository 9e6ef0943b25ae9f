"""The tools that the other tests trust."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support import Twin, blocked, raises, wait_until

TOOLS = Path(__file__).parents[3] / "tools"
PIPES = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)


@pytest.fixture
def heap_twin(new_database):
    twin = Twin(new_database(), new_database())
    twin.execute("CREATE TABLE t (a float8); INSERT INTO t VALUES (0), (1), (NULL)")
    return twin


@pytest.mark.parametrize("change", ["UPDATE t SET a = -a WHERE a = 0", "INSERT INTO t VALUES (1)", "DROP TABLE t"])
def test_twin_notices_a_difference(heap_twin, change):
    assert heap_twin.execute("TABLE t") == [("0",), ("1",), (None,)]
    heap_twin.colonnade.execute(change)
    with pytest.raises((AssertionError, pytest.fail.Exception)):
        heap_twin.compare("TABLE t")


def test_twin_compares_errors_and_close_floats(heap_twin):
    assert heap_twin.compare("SELECT 1 / a FROM t").sqlstate == "22012"
    with raises("division_by_zero"):
        heap_twin.execute("SELECT 1 / a FROM t")
    heap_twin.colonnade.execute("UPDATE t SET a = a * (1 + 1e-12)")
    heap_twin.execute("SELECT sum(a) FROM t", tolerance=1e-9)


def test_blocked_statement_ends_once_the_lock_is_free(db, connect):
    db.execute("CREATE TABLE t AS SELECT 1 AS a")
    with db.transaction():
        db.execute("DELETE FROM t")
        update = blocked(connect(), "UPDATE t SET a = 2")
    assert update.result().rowcount == 0
    with pytest.raises(AssertionError, match="did not wait"):
        blocked(connect(), "UPDATE t SET a = 2")


def test_standby_follows_a_primary_that_was_killed(new_cluster):
    primary = new_cluster()
    standby = new_cluster(standby_of=primary, wal_retrieve_retry_interval="50ms")
    with primary.connect() as db:
        db.execute("CREATE TABLE t AS SELECT 1 AS a")
    primary.kill()
    primary.start()
    standby.catch_up()
    with standby.connect() as db:
        assert db.rows("TABLE t") == [(1,)]


def test_a_prompt_can_keep_its_data(server):
    def prompt(data):
        command = [sys.executable, "-m", "harness.psql", "-XAtq"]
        return subprocess.Popen(command, cwd=TOOLS, env=os.environ | {"DATA": str(data)}, text=True, **PIPES)

    kept = server.folder / "kept"
    first = prompt(kept)
    assert "stays in" in first.stderr.readline()
    assert "Another" in prompt(kept).communicate()[1]
    assert "other files" in prompt(server.data).communicate()[1]
    first.communicate("CREATE UNLOGGED TABLE t USING colonnade AS SELECT 7")
    second = prompt(kept)
    assert second.communicate("TABLE t")[0] == "7\n"
    assert (first.returncode, second.returncode) == (0, 0)
    assert server.is_ready()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_server_outlives_its_program(ending):
    program = "import harness\nwith harness.Cluster() as cluster:\n print(cluster.folder, flush=True)\n input()"
    with subprocess.Popen([sys.executable, "-c", program], cwd=TOOLS, text=True, **PIPES) as process:
        folder = Path(process.stdout.readline().strip())
        postmaster = (folder / "data/postmaster.pid").read_text().split()[0]
        process.send_signal(ending)
    wait_until(lambda: not folder.exists() and not Path(f"/proc/{postmaster}/cwd").exists(), "the server to go")
