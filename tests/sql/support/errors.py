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
