"""Faults at the library's injection points (tests/faults/faults.cc)."""

from support.blocking import blocked


def inject(session, point, action, skip=0):
    """Arms the session: it passes the point `skip` times, and then acts."""
    session.execute("LOAD 'colonnade_faults'")
    session.set(**{"fault.action": action, "fault.skip": skip, "fault.point": point})


def disarm(session):
    session.set(**{"fault.action": "nothing"})


def hits(session):
    """Since the point was chosen."""
    return int(session.value("SHOW fault.hits"))


def count_hits(session, point, statement):
    inject(session, point, "nothing")
    session.execute(statement)
    return hits(session)


class Paused:
    """`with Paused(...)` holds a statement at a point for the length of the block, and then lets it finish."""

    def __init__(self, connect, point, statement, skip=0):
        self._gate, self._session = connect(), connect()
        self._statement = statement
        inject(self._session, point, "wait", skip)

    def __enter__(self):
        self._gate.execute("SELECT pg_advisory_lock(%s)", [self._session.info.backend_pid])
        self._pending = blocked(self._session, self._statement)

    def __exit__(self, *_):
        self.finish()

    def finish(self):
        self._gate.close()
        self._pending.result()
        self._session.close()
