"""Heap as the oracle: the same statements on heap tables and on colonnade tables."""

from dataclasses import dataclass, field

import psycopg
import pytest

FLOAT_TYPES = {psycopg.postgres.types[name].oid for name in ("float4", "float8")}


@dataclass
class Outcome:
    """What a statement did. Values are in the server's text form, so that -0, NaN and numeric scale all count."""

    sqlstate: str | None = None
    status: str | None = None
    types: list = field(default_factory=list)
    rows: list = field(default_factory=list)
    error: psycopg.Error | None = field(default=None, compare=False)


class Twin:
    """A session on each of two databases, whose default access methods are heap and colonnade.

    Leave USING out of CREATE TABLE. What is for one side only goes to `twin.colonnade` or `twin.heap`.
    """

    def __init__(self, connect_heap, connect_colonnade):
        self._connectors = connect_heap, connect_colonnade
        self.heap = connect_heap()
        self.colonnade = connect_colonnade()

    def another(self):
        """A second pair of sessions on the same databases."""
        return Twin(*self._connectors)

    def execute(self, sql, params=None, **comparison):
        """Like `compare`, but the statement must succeed. Returns its rows, as text."""
        outcome = self.compare(sql, params, **comparison)
        if outcome.error:
            raise outcome.error
        return outcome.rows

    def compare(self, sql, params=None, *, ordered=False, tolerance=None):
        """Run on both sides, and check that rows, types, command tag and SQLSTATE agree. Returns the `Outcome`.

        The rows' order counts only if `ordered`. `tolerance` is the relative error allowed in float columns. Of
        several statements in one string, the last is compared.
        """
        __tracebackhide__ = True
        expected, actual = (_run(session, sql, params, ordered) for session in (self.heap, self.colonnade))
        assert actual.sqlstate == expected.sqlstate, f"{sql}\ncolonnade: {actual.error}\nheap: {expected.error}"
        assert (actual.status, actual.types) == (expected.status, expected.types), sql
        for mine, theirs in zip(actual.rows, expected.rows, strict=True):
            if mine != theirs and not (tolerance and _are_close(mine, theirs, actual.types, tolerance)):
                pytest.fail(f"{sql}\nfirst difference in {len(actual.rows)} rows:\ncolonnade: {mine}\nheap: {theirs}")
        return actual

    def plan(self, sql, params=None, *, analyze=False):
        """The plan on the colonnade side."""
        return self.colonnade.plan(sql, params, analyze=analyze)

    def set(self, **settings):
        self.heap.set(**settings)
        self.colonnade.set(**settings)


def _run(session, sql, params, ordered):
    try:
        cursor = session.execute(sql, params)
    except psycopg.Error as error:
        if error.sqlstate is None:
            raise
        return Outcome(sqlstate=error.sqlstate, error=error)
    while cursor.nextset():
        pass
    result = cursor.pgresult
    columns = range(result.nfields)
    rows = [tuple(_text(result.get_value(row, column)) for column in columns) for row in range(result.ntuples)]
    if not ordered:
        rows.sort(key=lambda row: [(value is None, value) for value in row])
    return Outcome(status=cursor.statusmessage, types=[result.ftype(column) for column in columns], rows=rows)


def _text(value):
    return None if value is None else bytes(value).decode(errors="surrogateescape")


def _are_close(mine, theirs, types, tolerance):
    def is_close(a, b, type_oid):
        return type_oid in FLOAT_TYPES and None not in (a, b) and float(a) == pytest.approx(float(b), rel=tolerance)

    return all(a == b or is_close(a, b, type_oid) for a, b, type_oid in zip(mine, theirs, types, strict=True))
