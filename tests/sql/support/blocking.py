"""Statements that wait for another session."""

from concurrent.futures import Future
from threading import Thread

from harness import Session
from harness.waiting import wait_until

IS_BLOCKED = "SELECT pg_blocking_pids(%(pid)s) || pg_safe_snapshot_blocking_pids(%(pid)s) <> '{}'"


class Pending:
    """A statement that runs in the background."""

    def __init__(self, session, sql, params=None):
        self._address = session.info.dsn
        self._pid = session.info.backend_pid
        self._future = Future()
        Thread(target=self._run, args=(session, sql, params), daemon=True).start()

    def waits(self):
        """Whether the statement comes to wait for a lock, rather than to its end."""
        with Session.connect(self._address, autocommit=True) as observer:
            wait_until(lambda: self._future.done() or observer.value(IS_BLOCKED, {"pid": self._pid}))
        return not self._future.done()

    def result(self):
        """The statement's cursor once it has ended. Raises its error."""
        return self._future.result(timeout=60)

    def _run(self, session, sql, params):
        try:
            self._future.set_result(session.execute(sql, params))
        except Exception as error:
            self._future.set_exception(error)


def blocked(session, sql, params=None):
    """Start a statement, and check that it waits for a lock."""
    pending = Pending(session, sql, params)
    assert pending.waits(), f"did not wait, but gave {pending.result().statusmessage}: {sql}"
    return pending
