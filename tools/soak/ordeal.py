"""Keeps the readings' workload going on a primary, a standby and a subscriber, through kills and a full disk."""

import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import datetime
from functools import partial
from random import Random
from threading import Event

import psycopg

from harness import Cluster, Session
from harness.cluster import SUPERUSER
from harness.waiting import wait_until
from soak import readings

SETTINGS: dict[str, object] = {
    "wal_level": "logical",
    "autovacuum_naptime": 3,
    "hot_standby_feedback": "on",
    "wal_receiver_status_interval": 1,
    "wal_retrieve_retry_interval": "200ms",
    "wal_keep_size": "1GB",
    "max_worker_processes": 12,
    "fsync": "off",
}
WRITERS = 2
# Besides a lost connection: a full disk, and a standby's conflict with recovery.
EXPECTED_ERRORS = {"53100"}
EXPECTED_ON_STANDBY = {"40001", "40P01"}
PROBLEMS = "SELECT p.* FROM colonnade.tables, colonnade.verify(table_name) p WHERE NOT partitioned"


def new_cluster(standby_of: Cluster | None = None) -> Cluster:
    return Cluster(standby_of=standby_of, pg_config=None, **SETTINGS)


class Ordeal:
    def __init__(self, primary: Cluster, standby: Cluster, subscriber: Cluster) -> None:
        self._primary, self._standby, self._subscriber = primary, standby, subscriber
        self._stop = Event()
        self._disk_is_full = False
        self.counts: Counter[str] = Counter()

    def run(self, rounds: int, round_seconds: float) -> None:
        """Each round ends with the next kind of fault."""
        jobs: list[tuple[str, Cluster, float, Callable[[Session, Random], object]]] = [
            *((f"writer {n}", self._primary, 20, partial(self._write, n)) for n in range(WRITERS)),
            ("audits", self._primary, 1, readings.audit),
            ("audits on the standby", self._standby, 0.5, readings.audit),
            ("trims of the twin", self._primary, 0.1, partial(trim, "twin")),
            ("trims of the subscriber", self._subscriber, 0.1, partial(trim, "readings")),
        ]
        faults: list[Callable[[], None]] = [self._fill_disk]
        faults += [partial(kill, cluster) for cluster in (self._primary, self._standby, self._subscriber)]
        with ThreadPoolExecutor(len(jobs)) as pool:
            running = [pool.submit(self._repeat, *job) for job in jobs]
            try:
                for number in range(rounds):
                    if self._stop.wait(round_seconds):
                        break
                    with self._primary.connect() as db:
                        self.counts["rows from the rollup"] += readings.rows_from_rollup(db)
                    faults[number % len(faults)]()
                    self.counts["faults"] += 1
            finally:
                self._stop.set()
        for job in running:
            job.result()

    def _repeat(self, name: str, cluster: Cluster, per_second: float, job: Callable[[Session, Random], object]) -> None:
        random = Random(name)
        expected = EXPECTED_ON_STANDBY if cluster is self._standby else EXPECTED_ERRORS
        try:
            while not self._stop.wait(0.1):
                try:
                    with cluster.connect() as db:
                        while not self._stop.wait(random.expovariate(per_second)):
                            job(db, random)
                            self.counts[name] += 1
                except psycopg.OperationalError as error:
                    if error.sqlstate is not None and error.sqlstate not in expected:
                        raise
                    self.counts[f"errors {error.sqlstate or 'of connection'}"] += 1
        finally:
            self._stop.set()

    def _write(self, writer: int, db: Session, random: Random) -> None:
        action = "disk_full" if self._disk_is_full else "nothing"
        db.execute(f"LOAD 'colonnade_faults'; SET fault.point = 'extend'; SET fault.action = '{action}'")
        readings.write(db, random, writer * readings.DEVICES_PER_WRITER)

    def _fill_disk(self) -> None:
        self._disk_is_full = True
        time.sleep(3)
        self._disk_is_full = False


def trim(table: str, db: Session, _: Random) -> None:
    db.execute(f"DELETE FROM {table} WHERE ts < now() - interval '2 min'")


def kill(cluster: Cluster) -> None:
    cluster.kill()
    cluster.start()


def check_copy(cluster: Cluster, since: datetime, expected: list[object]) -> None:
    with cluster.connect() as db:
        assert [readings.answer(db, query, "readings", since) for query in readings.QUERIES] == expected
        assert db.rows(PROBLEMS) == []


def check_copies(primary: Cluster, standby: Cluster, subscriber: Cluster) -> None:
    """Also a restored dump and an upgraded cluster. This stops the primary."""
    with primary.connect() as db:
        db.execute("CALL colonnade.maintain('readings')")
        assert db.column("SELECT last_error FROM colonnade.policies") == [None]
        db.execute("ALTER TABLE readings DISABLE TRIGGER colonnade_policy")
        since = db.value(readings.RECENT)
        expected: list[object] = [readings.answer(db, query, "twin", since) for query in readings.QUERIES]
    standby.catch_up()
    with subscriber.connect() as copy:
        wait_until(lambda: readings.answer(copy, readings.DIGEST, "readings", since) == expected[-1], "the subscriber")
        copy.execute("DROP SUBSCRIPTION readings")
    for cluster in (primary, standby, subscriber):
        check_copy(cluster, since, expected)
    with new_cluster() as restored:
        restored.client("psql", "-X", "-v", "ON_ERROR_STOP=1", stdin=primary.client("pg_dump"))
        check_copy(restored, since, expected)

    primary.stop()
    upgraded = new_cluster()
    try:
        upgraded.create()
        programs = primary.installation.bin
        clusters = ("-b", programs, "-B", programs, "-d", primary.data, "-D", upgraded.data)
        primary.installation.run("pg_upgrade", *clusters, "-U", SUPERUSER, "--no-sync", cwd=upgraded.folder)
        upgraded.start()
        check_copy(upgraded, since, expected)
    finally:
        upgraded.destroy()


def ordeal(rounds: int, round_seconds: float) -> Counter[str]:
    """What was done. Raises an error if any copy differs from the heap twin, or a server has failed by itself."""
    with ExitStack() as servers:
        primary, subscriber = servers.enter_context(new_cluster()), servers.enter_context(new_cluster())
        with primary.connect() as db, subscriber.connect() as copy:
            db.execute(readings.SCHEMA)
            copy.execute(readings.COPY_SCHEMA)
            copy.execute(f"CREATE SUBSCRIPTION readings CONNECTION '{primary.conninfo()}' PUBLICATION readings")
        standby = servers.enter_context(new_cluster(primary))
        run = Ordeal(primary, standby, subscriber)
        run.run(rounds, round_seconds)
        check_copies(primary, standby, subscriber)
        for cluster in (primary, standby, subscriber):
            failures = [line for line in cluster.log.read_text().splitlines() if "PANIC" in line or "by signal" in line]
            assert not failures, failures
    return run.counts
