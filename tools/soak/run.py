"""Runs the workload on a primary with a standby, and measures it period by period."""

import statistics
import time
from concurrent.futures import Future, ThreadPoolExecutor
from random import Random
from threading import Event

from bench.usage import private_megabytes
from harness import Cluster, Session
from harness.timing import seconds
from soak.workload import JOBS, Job, create_tables

Figures = dict[str, float]

TABLES = ("accounts", "events")
DIGEST = " UNION ALL ".join(f"SELECT count(*), sum(hashtext(t::text)) FROM {table} t" for table in TABLES)
SETTINGS = {"autovacuum_naptime": 5, "hot_standby_feedback": "on", "wal_receiver_status_interval": 1, "fsync": "off"}


class Worker:
    """Repeats a job at its rate, in a session that lasts the whole run."""

    def __init__(self, job: Job, session: Session) -> None:
        self.job = job
        self.session = session
        self._latencies: list[float] = []

    def run(self, stop: Event) -> None:
        random = Random(self.job.name)
        while not stop.wait(random.expovariate(self.job.per_second)):
            latency = seconds(lambda: self.job.run(self.session, random))
            self._latencies.append(latency)

    def take_median_ms(self) -> float:
        latencies, self._latencies = self._latencies, []
        return 1000 * statistics.median(latencies or [0])


class Soak:
    def __init__(self, primary: Cluster, standby: Cluster) -> None:
        self._db = primary.connect()
        self._workers = [Worker(job, (standby if job.on_standby else primary).connect()) for job in JOBS]
        self._running: list[Future[None]] = []

    def run(self, periods: int, period_seconds: float) -> list[Figures]:
        stop = Event()
        with ThreadPoolExecutor(len(self._workers)) as pool:
            self._running = [pool.submit(worker.run, stop) for worker in self._workers]
            try:
                return [self._run_period(period_seconds) for _ in range(periods)]
            finally:
                stop.set()

    def _run_period(self, period_seconds: float) -> Figures:
        """A snapshot is held through the first third. Sizes are the largest that the period saw."""
        with self._db.transaction():
            self._db.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            digest = self._db.rows(DIGEST)
            sizes = self._watch_sizes(period_seconds / 3)
            assert self._db.rows(DIGEST) == digest
        sizes += self._watch_sizes(period_seconds * 2 / 3)
        return (
            {name: max(sample[name] for sample in sizes) for name in sizes[0]}
            | {"memory MB": sum(private_megabytes(worker.session) for worker in self._workers)}
            | {f"{worker.job.name} ms": worker.take_median_ms() for worker in self._workers}
        )

    def _watch_sizes(self, duration: float) -> list[Figures]:
        samples: list[Figures] = []
        for _ in range(10):
            time.sleep(duration / 10)
            for job in self._running:
                if job.done():
                    job.result()  # Only an error ends a job.
            samples.append({f"{table} MB": self._megabytes(f"pg_table_size('{table}')") for table in TABLES})
            samples[-1]["indexes MB"] = sum(self._megabytes(f"pg_indexes_size('{table}')") for table in TABLES)
        return samples

    def _megabytes(self, size: str) -> float:
        return float(self._db.value(f"SELECT {size}")) / 2**20


def check_copies(primary: Cluster, standby: Cluster) -> None:
    standby.catch_up()
    with primary.connect() as db, standby.connect() as copy:
        assert copy.rows(DIGEST) == db.rows(DIGEST)
        for table in TABLES:
            for session in (db, copy):
                problems = session.rows("SELECT * FROM colonnade.verify(%s)", [table])
                assert not problems, problems
        db.execute("CREATE EXTENSION amcheck")
        db.execute(
            """SELECT bt_index_check(indexrelid, true) FROM pg_index JOIN pg_class c ON c.oid = indexrelid
               JOIN pg_am a ON a.oid = relam WHERE amname = 'btree' AND indrelid::regclass::text = ANY (%s)""",
            [list(TABLES)],
        )


def soak(periods: int, period_seconds: float) -> list[Figures]:
    """The figures of each period. Raises an error if any reader gets a wrong answer."""
    with Cluster(standby_of=None, pg_config=None, **SETTINGS) as primary:
        with primary.connect() as db:
            create_tables(db)
        with Cluster(standby_of=primary, pg_config=None, **SETTINGS) as standby:
            figures = Soak(primary, standby).run(periods, period_seconds)
            check_copies(primary, standby)
    return figures
