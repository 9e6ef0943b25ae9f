"""Each long operation can be cancelled early, midway and late, and leaves the table whole."""

import pytest

from support import raises
from support.faults import count_hits, disarm, inject
from support.shapes import noise
from support.worn_table import (
    LARGE_WRITES,
    check_table,
    check_vacuum_takes_back_the_space,
    create_source,
    create_worn_table,
)

OPERATIONS = {
    "load": f"INSERT INTO t {noise(20001, 23200)}",
    "update": "UPDATE t SET v = v + id % 2",
    "VACUUM": "VACUUM t",
    "VACUUM FULL": "VACUUM FULL t",
    "CLUSTER": "CLUSTER t USING t_v",
    "CREATE INDEX": "CREATE INDEX ON t (note)",
    "ANALYZE": "ANALYZE t",
    "vacuum_sorted": "SELECT colonnade.vacuum_sorted('t')",
    "cluster": "SELECT colonnade.cluster('t', 'id, v')",
    "recluster": "SELECT colonnade.recluster('t')",
    "compact": "SELECT colonnade.compact('t')",
    "verify": "SELECT * FROM colonnade.verify('t')",
    "prewarm": "SELECT colonnade.prewarm('t')",
}


@pytest.mark.parametrize("statement", OPERATIONS.values(), ids=OPERATIONS)
def test_cancel(db, statement):
    create_worn_table(db)
    reads = count_hits(db, "page read", statement)
    for share in (0.1, 0.5, 0.8):
        rows = create_worn_table(db)
        inject(db, "page read", "cancel", int(share * reads))
        with raises("query_canceled"):
            db.execute(statement)
        assert int(db.value("SHOW fault.hits")) < reads, "it ran to its end before it noticed"
        disarm(db)
        check_table(db, rows)
        check_vacuum_takes_back_the_space(db, rows)


@pytest.mark.parametrize("statement", LARGE_WRITES.values(), ids=LARGE_WRITES)
def test_cancel_a_large_write(db, statement):
    create_source(db)
    create_worn_table(db)
    changes = count_hits(db, "page changed", statement)
    rows = create_worn_table(db)
    for share in (0.3, 0.8):
        inject(db, "page changed", "cancel", int(share * changes))
        with raises("query_canceled"):
            db.execute(f"{statement}; SELECT 1")
        disarm(db)
        check_table(db, rows)
    check_vacuum_takes_back_the_space(db, rows)
