"""These tests run by `make test-lake`, in an environment that has moto and pyiceberg."""

import os

# Before any client is loaded, here or in a server.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

import pytest

from support.store import Store


@pytest.fixture(scope="session")
def shared_store():
    with Store() as store:
        yield store


@pytest.fixture
def store(shared_store, db):
    """A mock of S3 with an empty bucket, `lake`. The database has a server for it, `s3`."""
    shared_store.clear()
    db.execute(f"""
        CREATE SERVER s3 FOREIGN DATA WRAPPER colonnade_files OPTIONS (endpoint '{shared_store.url}');
        CREATE USER MAPPING FOR CURRENT_USER SERVER s3 OPTIONS ({shared_store.KEYS})""")
    return shared_store
