"""A throwaway PostgreSQL cluster, reachable by Unix socket only."""

from __future__ import annotations

import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from psycopg import pq

from harness.installation import environment_without_postgres, find_installation, give_to_server_user
from harness.scratch import ScratchFolder
from harness.session import Session
from harness.waiting import wait_until

SUPERUSER = "postgres"
SHUTDOWN_SIGNALS = {"fast": signal.SIGINT, "immediate": signal.SIGQUIT}
BUSY_POLICY_WORKERS = """SELECT pid FROM pg_stat_activity
                         WHERE backend_type = 'colonnade policy launcher' AND wait_event IS DISTINCT FROM 'Extension'"""


class Cluster:
    """`with Cluster(shared_buffers="1GB") as cluster:` runs a server, whose settings are the keywords.

    Every database has the extension, unless `shared_preload_libraries` leaves the library out. `standby_of` makes a
    streaming standby of another cluster, and `pg_config` chooses the server (see `find_installation`).
    """

    def __init__(self, *, standby_of: Cluster | None = None, pg_config: str | None = None, **settings: object) -> None:
        self.installation = find_installation(pg_config)
        self._scratch = ScratchFolder()
        self.folder = self._scratch.path  # Holds the socket. Only the server's user and root can enter it.
        self.data = self.folder / "data"
        self.log = self.folder / "server.log"
        self._primary = standby_of
        self._postmaster: subprocess.Popen[str] | None = None
        self._settings = {
            "listen_addresses": "",
            "shared_preload_libraries": "colonnade",
            "timezone": "UTC",
            **settings,
        }

    def __enter__(self) -> Self:
        try:
            self.create()
            self.start()
            if not self._primary and "colonnade" in str(self._settings["shared_preload_libraries"]):
                self._create_extension()
        except BaseException:
            self.destroy()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.destroy()

    def create(self) -> None:
        """Make the data directory. Called by itself, this lets the caller change the files before `start`."""
        give_to_server_user(self.folder)
        if self._primary:
            source = ("-h", self._primary.folder, "-U", SUPERUSER)
            self.installation.run("pg_basebackup", *source, "-D", self.data, "-R", "-N", "-c", "fast")
        else:
            locale = ("--encoding=UTF8", "--locale=C.UTF-8")
            self.installation.run("initdb", "-D", self.data, "-U", SUPERUSER, "-A", "trust", "-N", *locale)
        self.configure(**self._settings)

    def destroy(self) -> None:
        self.stop("immediate")
        self._scratch.remove()

    def configure(self, **settings: object) -> None:
        """Add settings to postgresql.conf, for the next start or reload."""
        with (self.data / "postgresql.conf").open("a") as conf:
            for name, value in settings.items():
                quoted = str(value).replace("'", "''")
                conf.write(f"{name} = '{quoted}'\n")

    def start(self) -> None:
        """Returns once the server takes connections, which is after any crash recovery."""
        with self.log.open("a") as log:
            self._postmaster = self.installation.spawn(
                "postgres",
                "-D",
                self.data,
                "-k",
                self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        wait_until(self._has_started, "the server to start", seconds=300)
        # While the workers look for policies, their snapshots would hold back a VACUUM.
        with self.connect() as session:
            wait_until(lambda: not session.rows(BUSY_POLICY_WORKERS), "the search for policies")

    def stop(self, mode: str = "fast") -> None:
        """An `immediate` stop skips the checkpoint, so the next start replays WAL."""
        if self._postmaster:
            self._postmaster.send_signal(SHUTDOWN_SIGNALS[mode])
            self._postmaster.wait()
            self._postmaster = None

    def restart(self, mode: str = "fast", **settings: object) -> None:
        self.stop(mode)
        self.configure(**settings)
        self.start()

    def kill(self) -> None:
        """`kill -9` every process of the server."""
        assert self._postmaster, "the server is not running"
        self._postmaster.send_signal(signal.SIGSTOP)  # So that it neither forks nor reacts to its children's deaths.
        children = _children(self._postmaster.pid)
        for pid in children:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self._postmaster.kill()
        self._postmaster.wait()
        self._postmaster = None
        wait_until(lambda: not any(map(_is_running, children)), "the server's processes to die")
        (self.data / "postmaster.pid").unlink()

    def is_ready(self) -> bool:
        """Whether the server takes connections."""
        return pq.PGconn.ping(self.conninfo().encode()) == pq.Ping.OK

    def catch_up(self) -> None:
        """Wait until this standby has replayed all that its primary has logged."""
        assert self._primary, "this cluster is no standby"
        with self._primary.connect() as primary, self.connect() as standby:
            # Committing a record flushes everything before it.
            end = primary.value("SELECT pg_logical_emit_message(true, 'catch up', '')")
            wait_until(lambda: standby.value("SELECT pg_last_wal_replay_lsn() >= %s", [end]), "the standby")

    def promote(self) -> None:
        with self.connect() as standby:
            standby.execute("SELECT pg_promote()")

    def connect(self, dbname: str = "postgres", **options: Any) -> Session:
        """An autocommit connection that never prepares statements by itself. Keywords go to psycopg."""
        defaults: dict[str, Any] = {"user": SUPERUSER, "autocommit": True, "prepare_threshold": None}
        return Session.connect(self.conninfo(dbname), **(defaults | options))

    def conninfo(self, dbname: str = "postgres") -> str:
        return f"host={self.folder} port=5432 dbname={dbname} user={SUPERUSER}"

    def client_environment(self) -> dict[str, str]:
        """The environment in which psql, pgbench and the like reach this cluster."""
        address = {"PGHOST": str(self.folder), "PGUSER": SUPERUSER, "PGDATABASE": "postgres"}
        return environment_without_postgres() | address

    def client(self, program: str, *args: object, stdin: str = "") -> str:
        """Run a client such as pg_dump against this cluster, and return what it printed."""
        command = [str(self.installation.bin / program), *map(str, args)]
        done = subprocess.run(command, env=self.client_environment(), input=stdin, capture_output=True, text=True)
        if done.returncode != 0:
            raise RuntimeError(f"{program} failed:\n{done.stderr}")
        return done.stdout

    def make_folder(self, name: str) -> Path:
        """A new folder that both the server and the caller can read and write."""
        path = self.folder / name
        path.mkdir()
        give_to_server_user(path)
        return path

    def _create_extension(self) -> None:
        for database in ("template1", "postgres"):
            with self.connect(database) as session:
                session.execute("CREATE EXTENSION colonnade")

    def _has_started(self) -> bool:
        assert self._postmaster
        if self._postmaster.poll() is not None:
            last_lines = "\n".join(self.log.read_text(errors="replace").splitlines()[-20:])
            raise RuntimeError(f"the server did not start:\n{last_lines}")
        return self.is_ready()


def _status(pid: int) -> list[str]:
    """The fields of a process's status from its state on, or none if it is gone."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return []


def _children(parent: int) -> list[int]:
    pids = (int(path.name) for path in Path("/proc").glob("[0-9]*"))
    return [pid for pid in pids if _status(pid)[1:2] == [str(parent)]]


def _is_running(pid: int) -> bool:
    return _status(pid)[:1] not in ([], ["Z"])
