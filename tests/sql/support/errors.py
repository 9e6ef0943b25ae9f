"""Expecting an error from the server."""

from contextlib import contextmanager

import psycopg
import pytest


@contextmanager
def raises(condition, match=None):
    """Expect a SQLSTATE, by code ("22023") or name ("invalid_parameter_value"). `match` sees detail and hint too."""
    with pytest.raises(psycopg.Error, match=match) as caught:
        yield caught
    assert caught.value.sqlstate == psycopg.errors.lookup(condition).sqlstate, caught.value


def check_errors(twin, expected):
    __tracebackhide__ = True
    for statement, sqlstate in expected:
        assert twin.compare(statement).sqlstate == sqlstate, statement
