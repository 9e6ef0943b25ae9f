"""A statement that waits for a lock on both sides of a `Twin`."""

import psycopg

from support.blocking import blocked


class BlockedTwin:
    """Starts the statement, and checks that it waits on heap and on colonnade."""

    def __init__(self, twin, sql):
        self._sql = sql
        self._pending = blocked(twin.heap, sql), blocked(twin.colonnade, sql)

    def still_waits(self):
        return all(pending.waits() for pending in self._pending)

    def outcome(self):
        """What both sides agree on at its end: the name of its error, or else its rows, or else its command tag."""
        __tracebackhide__ = True
        expected, actual = map(_outcome, self._pending)
        assert actual == expected, self._sql
        return actual


def _outcome(pending):
    try:
        cursor = pending.result()
    except psycopg.Error as error:
        return type(error).__name__
    return sorted(cursor.fetchall(), key=repr) if cursor.description else cursor.statusmessage
