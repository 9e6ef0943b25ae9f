import pytest

from support.vectors import SERIAL, load_sales


@pytest.fixture
def sales(twin):
    load_sales(twin)
    twin.set(**SERIAL)
    return twin
