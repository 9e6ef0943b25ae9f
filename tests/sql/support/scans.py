"""Making the planner take one kind of scan."""

from contextlib import contextmanager

SCAN_SETTINGS = {
    "Seq Scan": "enable_seqscan",
    "Index Scan": "enable_indexscan",
    "Bitmap Heap Scan": "enable_bitmapscan",
    "Index Only Scan": "enable_indexonlyscan",
}


@contextmanager
def only_scan(session, node):
    """Turns the other kinds of scan off. Works on a `Twin` too."""
    wanted = {node, "Index Scan"} if node == "Index Only Scan" else {node}
    session.set(**{setting: name in wanted for name, setting in SCAN_SETTINGS.items()})
    yield
    session.set(**dict.fromkeys(SCAN_SETTINGS.values(), True))


def compare_by(twin, node, query, **comparison):
    """Compare a query's rows, and check that it used that kind of index scan."""
    __tracebackhide__ = True
    with only_scan(twin, node):
        assert node in twin.plan(query), query
        return twin.execute(query, **comparison)


def compare_every_way(twin, table="t"):
    """Compare all rows of a table whose key is `id`, as each kind of scan finds them."""
    __tracebackhide__ = True
    twin.execute(f"SELECT * FROM {table}")
    compare_by(twin, "Index Scan", f"SELECT * FROM {table} ORDER BY id", ordered=True)
    compare_by(twin, "Bitmap Heap Scan", f"SELECT * FROM {table} WHERE id > -1000000")
    compare_by(twin, "Index Only Scan", f"SELECT id FROM {table} ORDER BY id", ordered=True)


def allow_parallel_plans(session):
    session.set(parallel_setup_cost=0, parallel_tuple_cost=0)
    session.set(min_parallel_table_scan_size=0, min_parallel_index_scan_size=0)
