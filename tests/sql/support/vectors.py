"""Data and settings for the tests of the vector engine."""

SERIAL = {"max_parallel_workers_per_gather": 0, "work_mem": "16MB"}
PARALLEL = {
    "max_parallel_workers_per_gather": 2,
    "parallel_setup_cost": 0,
    "parallel_tuple_cost": 0,
    "min_parallel_table_scan_size": 0,
    "work_mem": "16MB",
}
CRAMPED = {"work_mem": "64kB"}
# Too little for a table of many thousand rows, but enough for a band of them.
TIGHT = {"work_mem": "1MB"}
MODES = {"serial": SERIAL, "parallel": PARALLEL, "cramped": SERIAL | CRAMPED, "parallel, cramped": PARALLEL | CRAMPED}

# Each odd value is in one stretch of rows only, so that a column has vectors that kernels take and ones they decline.
SALE_COLUMNS = """
    n AS id,
    nullif(n * 7919 % 331, 17) AS shop,
    (n % 200 - 100)::smallint AS change,
    n::bigint * n * 1000003 AS big,
    CASE WHEN n % 41 > 0 THEN n * 31 % 9973 / 100.0 END::numeric(8, 2) AS price,
    CASE WHEN n BETWEEN 5000 AND 5002 THEN (ARRAY['NaN', 'Infinity', '1e30'])[n - 4999]::numeric
         ELSE round(n % 97 / 8.0, n % 4) END AS rate,
    CASE WHEN n BETWEEN 7000 AND 7003 THEN (ARRAY['NaN', 'Infinity', '-Infinity', '-0'])[n - 6999]::float8
         ELSE nullif(n % 1000, 3) / 4.0 - 100 END AS weight,
    (n % 64 / 8.0)::real AS ratio,
    nullif(n % 3, 2) = 1 AS paid,
    CASE WHEN n = 9000 THEN 'infinity' ELSE date '2019-12-01' + n / 20 END AS day,
    timestamp '2021-03-01' + n * interval '17 min 1.5 s' AS at,
    timestamptz '2021-03-01 00:00+00' + n * 7919 % 20011 * interval '53 min' AS moment,
    (ARRAY['Apple', 'pear', 'éclair', '', NULL, 'a_b', '50%', ' fig '])[1 + n % 8] AS kind,
    (ARRAY['x', 'x ', 'Y'])[1 + n % 3]::bpchar AS grade,
    'https://' || left(md5((n % 6000)::text), 4 + n % 9) || '/Cart/' || n % 5 AS url,
    (ARRAY['1 day', '24 hours', '3 min'])[1 + n % 3]::interval AS span"""


def sale_rows(first, last):
    return f"SELECT {SALE_COLUMNS} FROM generate_series({first}, {last}) n"


def load_sales(twin, *, partitioned=False):
    """`sale` has several row groups, and deleted, updated and unsealed rows. `shop` is a small table to join."""
    twin.execute(f"CREATE VIEW sale_shape AS {sale_rows(1, 0)}")
    if partitioned:
        twin.execute("""
            CREATE TABLE sale (LIKE sale_shape) PARTITION BY RANGE (id);
            CREATE TABLE sale_old PARTITION OF sale FOR VALUES FROM (0) TO (8000);
            CREATE TABLE sale_heap PARTITION OF sale FOR VALUES FROM (8000) TO (9500) USING heap;
            CREATE TABLE sale_new PARTITION OF sale DEFAULT""")
    else:
        twin.execute("CREATE TABLE sale (LIKE sale_shape)")
    for first, last in ((1, 6000), (6001, 13_000), (13_001, 20_000), (20_001, 20_030)):
        twin.execute(f"INSERT INTO sale {sale_rows(first, last)}")
    twin.execute("DELETE FROM sale WHERE id % 53 = 0 AND id < 4000")
    twin.execute("UPDATE sale SET kind = 'plum', price = price + 1 WHERE id % 97 = 0 AND id > 11000")
    twin.execute("""
        CREATE TABLE shop AS
        SELECT nullif(n % 400, 5)::bigint AS number, 'town ' || n % 23 AS town, (n % 7 * 0.5)::numeric AS tax,
               (ARRAY['pear', 'plum', 'none', NULL])[1 + n % 4] AS favourite
        FROM generate_series(30, 1500) n""")
    twin.execute("ANALYZE sale, shop")


def check(twin, sql, *nodes, **comparison):
    """The query gives what heap gives, by a plan that has these vector nodes. Returns the plan."""
    __tracebackhide__ = True
    plan = twin.plan(sql)
    for node in nodes:
        assert f"Colonnade{node}" in plan, f"{sql}\n{plan!r}"
    twin.execute(sql, tolerance=1e-9, **comparison)
    return plan
