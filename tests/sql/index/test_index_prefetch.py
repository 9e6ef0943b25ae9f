"""Index and bitmap scans on a cold buffer pool: that they read ahead, and that nothing else changes."""

import pytest

from harness import Cluster
from support import ON_17, needs_18
from support.faults import count_hits
from support.servers import TEST_SETTINGS, check_log

METHODS = ["heap", "colonnade"]
PAGES = "Prefetched Pages"
ROWS = 60_000
EVICT_ALL = (
    "SELECT pg_buffercache_evict(bufferid) FROM pg_buffercache" if ON_17 else "SELECT pg_buffercache_evict_all()"
)
INDEX_SCANS = {
    "enable_seqscan": "off",
    "enable_bitmapscan": "off",
    "enable_sort": "off",
    "max_parallel_workers_per_gather": 0,
}


def load(db, table, method):
    """The last rows are unsealed, and some others are updated or deleted."""
    options = "WITH (stripe_row_limit = 4096)" if method == "colonnade" else ""
    rows = "SELECT i AS id, hashint4(i) AS shuffled, i / 7 AS family, nullif(md5(i::text), md5('5')) AS note"
    db.execute(f"CREATE TABLE {table} USING {method} {options} AS {rows} FROM generate_series(1, {ROWS}) i")
    for columns in ("(id)", "(shuffled)", "(family)"):
        db.execute(f"CREATE INDEX ON {table} {columns}")
    db.execute(f"VACUUM ANALYZE {table}")
    db.execute(f"""
        DELETE FROM {table} WHERE id % 101 = 0;
        UPDATE {table} SET note = 'new' WHERE id % 103 = 0;
        INSERT INTO {table} {rows} FROM generate_series({ROWS + 1}, {ROWS + 50}) i""")


def io_of(db):
    """The read requests of a backend so far, and their pages."""
    count = "SELECT sum(reads), sum(read_bytes) / 8192 FROM pg_stat_get_backend_io(pg_backend_pid())"
    db.execute(f"{count}; SELECT pg_stat_force_next_flush()")
    return db.rows(count)[0]


class ColdServer:
    def __init__(self, cluster):
        self.cluster = cluster

    def connect(self, prefetch="all", **settings):
        """Empties the buffer pool first."""
        db = self.cluster.connect()
        db.execute(EVICT_ALL)
        db.set(**INDEX_SCANS | settings | {"colonnade.index_prefetch": prefetch})
        return db

    def plan(self, sql, prefetch="all", **settings):
        if ON_17:
            pytest.skip("PostgreSQL 17 has no way to show prefetching in EXPLAIN, so only rows are compared")
        with self.connect(prefetch, **settings) as db:
            return db.plan(sql, analyze=True)

    def io_for(self, sql):
        with self.connect() as db:
            db.execute(f"EXPLAIN {sql}")
            before = io_of(db)
            db.execute(sql)
            return [now - then for now, then in zip(io_of(db), before, strict=True)]

    def check(self, sql, node="Index Scan", **settings):
        """The rows are those that come without prefetching, and `node` reads ahead. Returns that node."""
        with self.connect("off", **settings) as db:
            expected = db.rows(sql)
        with self.connect(**settings) as db:
            assert db.rows(sql) == expected
        found = self.plan(sql, **settings).all(node)[-1]
        assert found[PAGES] > 0
        return found


def prepare(cluster):
    with cluster.connect() as db:
        if not db.value("SELECT count(*) FROM pg_available_extensions WHERE name = 'pg_buffercache'"):
            pytest.skip("the server has no pg_buffercache")
        db.execute("CREATE EXTENSION pg_buffercache")
        for method in METHODS:
            load(db, f"on_{method}", method)
    try:
        cluster.restart(debug_io_direct="data")  # Pages in the kernel's cache are not read ahead.
    except RuntimeError:
        pytest.skip("the file system has no direct I/O")
    return ColdServer(cluster)


@pytest.fixture(scope="module")
def module_server():
    with Cluster(**TEST_SETTINGS) as cluster:
        yield prepare(cluster)


@pytest.fixture
def cold(module_server):
    start = module_server.cluster.log.stat().st_size
    yield module_server
    check_log(module_server.cluster, start)


@pytest.fixture(params=METHODS)
def table(request):
    return f"on_{request.param}"


@pytest.mark.parametrize("order", ["id", "id DESC", "shuffled", "shuffled DESC"])
def test_most_pages_are_read_ahead(cold, table, order):
    scan = cold.check(f"SELECT * FROM {table} ORDER BY {order}")
    ahead = scan[PAGES] + scan.get("Prefetched Index Pages", 0)
    assert ahead > 0.7 * scan["Shared Read Blocks"]
    assert scan["Prefetch Distance"] > 4
    assert scan["Prefetched Index Pages"] > 100


def test_reads_ahead_of_rows_that_a_filter_rejects(cold, table):
    assert cold.check(f"SELECT * FROM {table} WHERE note LIKE '%none%' ORDER BY shuffled")[PAGES] > 100


def test_reads_only_the_columns_in_use(cold):
    narrow, wide = (cold.check(f"SELECT {what} FROM on_colonnade ORDER BY id")[PAGES] for what in ("shuffled", "*"))
    assert narrow < 0.6 * wide


def test_conditions(cold, table):
    cold.check(f"SELECT * FROM {table} WHERE id BETWEEN (SELECT 9000) AND 40000 ORDER BY id")
    cold.check(f"SELECT * FROM {table} WHERE id = ANY (ARRAY(SELECT generate_series(1, {ROWS}, 300))) ORDER BY id")


def test_index_only_scan(cold, table):
    cold.check(f"SELECT shuffled FROM {table} ORDER BY shuffled", "Index Only Scan")


def test_rescans(cold, table):
    scan = cold.check(f"""
        SELECT * FROM generate_series(0, {ROWS}, 9000) AS start,
        LATERAL (SELECT * FROM {table} WHERE id > start ORDER BY id LIMIT 5000) AS some_rows""")
    assert scan["Actual Loops"] == 7


def test_mark_and_restore(cold, table):
    sql = f"SELECT sum(hashtext(b.note)), sum(a.id) FROM on_heap a JOIN {table} b USING (family) WHERE a.id % 3 > 0"
    joins = {"enable_hashjoin": "off", "enable_nestloop": "off", "enable_material": "off"}
    if table == "on_heap":
        sql = sql.replace("FROM on_heap", "FROM on_colonnade")
    inner = cold.check(sql, **joins)
    assert inner["Actual Rows"] > 2 * ROWS
    assert inner[PAGES] > 0.3 * inner["Shared Read Blocks"]


def test_parallel_scan(cold, table):
    parallel = {"max_parallel_workers_per_gather": 1, "parallel_setup_cost": 0, "min_parallel_table_scan_size": 0}
    sql = f"SELECT string_agg(note, '' ORDER BY id) FROM {table} WHERE shuffled > 0"
    assert cold.check(sql, **parallel, parallel_tuple_cost=0, min_parallel_index_scan_size=0)["Parallel Aware"]


def test_scroll_cursor(cold, table):
    def fetched(prefetch):
        with cold.connect(prefetch) as db, db.transaction():
            db.execute(f"DECLARE c SCROLL CURSOR FOR SELECT * FROM {table} ORDER BY shuffled")
            moves = ("50", "BACKWARD 30", "200", "ABSOLUTE 3", "900", "LAST", "BACKWARD 99", "ALL")
            return [db.rows(f"FETCH {move} FROM c") for move in moves]

    assert fetched("all") == fetched("off")


@pytest.mark.parametrize(("method", "isolation"), [("heap", "serializable"), ("colonnade", "read committed")])
def test_vacuum_and_writes_between_fetches(cold, method, isolation):
    table = f"changing_{method}"
    sql = f"SELECT * FROM {table} ORDER BY shuffled"
    with cold.connect(statement_timeout="30s") as writer:
        load(writer, table, method)
        writer.execute(f"DELETE FROM {table} WHERE id % 3 = 0")
        expected = writer.rows(sql)
        with cold.connect(default_transaction_isolation=isolation) as reader, reader.transaction():
            reader.execute(f"DECLARE c CURSOR FOR {sql}")
            rows = reader.rows("FETCH 300 FROM c")
            writer.execute(f"VACUUM {table}")
            rows += reader.rows("FETCH 300 FROM c")
            writer.execute(f"INSERT INTO {table} SELECT -id, shuffled + 1 FROM {table}")
            writer.execute(EVICT_ALL)
            rows += reader.rows("FETCH ALL FROM c")
    assert rows == expected


def test_error_with_reads_under_way(cold, table):
    with cold.connect() as db:
        db.execute(f"""
            DO $$ BEGIN
                PERFORM note, 1 / (id - 9000) FROM {table} ORDER BY id;
            EXCEPTION WHEN division_by_zero THEN END $$""")
        assert db.value("SELECT count(*) FROM pg_buffercache WHERE pinning_backends > 0") == 0


def test_scout_leaves_no_trace(cold, table):
    def traces(prefetch):
        with cold.connect(prefetch, default_transaction_isolation="serializable") as db, db.transaction():
            db.execute(f"SELECT * FROM {table} WHERE note IS NULL OR id > 0 ORDER BY shuffled LIMIT 500")
            index = f"'{table}_shuffled_idx'::regclass"
            return db.rows(f"""
                SELECT pg_stat_get_xact_numscans({index}), pg_stat_get_xact_tuples_fetched({index}), locktype, page
                FROM pg_locks WHERE relation = {index} AND pid = pg_backend_pid() ORDER BY 3, 4""")

    assert traces("all") == traces("off")


def test_short_and_cached_scans_read_nothing_ahead(cold, table):
    assert PAGES not in cold.plan(f"SELECT * FROM {table} ORDER BY shuffled LIMIT 1")["Index Scan"]
    lookups = f"SELECT (SELECT note FROM {table} WHERE id = i) FROM generate_series(1, {ROWS}, 500) i"
    assert PAGES not in cold.plan(lookups)["Index Scan"]
    with cold.connect() as db:
        db.execute(sql := f"SELECT * FROM {table} ORDER BY shuffled")
        assert PAGES not in db.plan(sql, analyze=True)["Index Scan"]


def test_scan_that_stops_early_wastes_little(cold):
    assert cold.check("SELECT * FROM on_heap ORDER BY shuffled LIMIT 20")["Shared Read Blocks"] < 4 * 20


SHUFFLED = "SELECT * FROM on_heap ORDER BY shuffled"


@needs_18("statistics of one backend's I/O")
@pytest.mark.parametrize(
    ("sql", "is_sure"),
    [
        (SHUFFLED, True),
        (f"SELECT max(note) FROM ({SHUFFLED} LIMIT 2000) s", True),
        (f"SELECT (SELECT count(note) FROM ({SHUFFLED} OFFSET 2000 LIMIT 1) s)", True),
        (f"SELECT * FROM ({SHUFFLED} OFFSET 0) s WHERE id % 2000 = 0 LIMIT 1", False),
        (
            f"SELECT 0 IN (SELECT id % 2000 FROM ({SHUFFLED} OFFSET 0) s WHERE id > -i) FROM generate_series(1, 1) i",
            False,
        ),
    ],
)
def test_scattered_pages_are_read_in_file_order_if_the_scan_is_sure_to_go_on(cold, sql, is_sure):
    cold.check(sql)
    requests, pages = cold.io_for(sql)
    assert pages > 200
    assert (requests < pages / 2) == is_sure


@needs_18("statistics of one backend's I/O")
def test_a_vector_aggregate_is_sure_to_take_every_row(cold):
    with cold.connect() as db:
        db.execute("""
            CREATE TABLE long_rows USING colonnade AS
            SELECT hashint4(i) AS shuffled, (sha512(int4send(i)) || sha512(int4send(-i)))::text AS body
            FROM generate_series(1, 40000) i;
            CREATE INDEX ON long_rows (shuffled); ANALYZE long_rows""")
    sql = "SELECT max(body), max(shuffled), count(*) FROM (SELECT * FROM long_rows ORDER BY shuffled LIMIT 9000) s"
    assert "ColonnadeAggregate" in cold.plan(sql).names
    requests, pages = cold.io_for(sql)
    assert requests < pages / 4


def test_sweep_ends_at_the_limit(cold):
    sql = f"{SHUFFLED} LIMIT 200"
    needed = cold.plan(sql, "off")["Index Scan"]["Shared Read Blocks"]
    assert cold.check(sql, effective_io_concurrency=8)["Shared Read Blocks"] < needed + 20


@pytest.mark.parametrize("work_mem", ["64kB", "4MB"])
def test_bitmap_scan(cold, work_mem):
    bitmaps = {"enable_bitmapscan": "on", "enable_indexscan": "off", "work_mem": work_mem}
    scan = cold.check("SELECT * FROM on_colonnade WHERE shuffled > 2e9::int", "Bitmap Heap Scan", **bitmaps)
    assert scan[PAGES] > 0.6 * scan["Shared Read Blocks"]
    rescans = f"""
        SELECT * FROM generate_series(0, {ROWS}, 20000) AS start,
        LATERAL (SELECT * FROM on_colonnade WHERE id > start LIMIT 4000) AS some_rows"""
    cold.check(rescans, "Bitmap Heap Scan", **bitmaps)


@needs_18("statistics of one backend's I/O")
def test_point_read_requests_its_columns_together(cold):
    """Reads that are combined show in pg_stat_io as fewer requests."""

    def requests(prefetch):
        with cold.connect(prefetch) as db:
            db.execute("SELECT * FROM wide WHERE id = 0")
            before, _ = io_of(db)
            db.execute("SELECT * FROM wide WHERE id = 500")
            return io_of(db)[0] - before

    columns = ", ".join(f"hashint8extended(i, {number}) AS c{number}" for number in range(30))
    with cold.connect() as db:
        db.execute(f"CREATE TABLE wide USING colonnade AS SELECT i AS id, {columns} FROM generate_series(1, 1024) i")
        db.execute("CREATE INDEX ON wide (id)")
    assert requests("on") < requests("off") / 2


@pytest.mark.parametrize(("setting", "methods"), [("off", []), ("on", ["colonnade"]), ("all", METHODS)])
def test_setting_chooses_tables(cold, setting, methods):
    for method in METHODS:
        scan = cold.plan(f"SELECT * FROM on_{method} ORDER BY shuffled LIMIT 200", setting)["Index Scan"]
        assert (PAGES in scan) == (method in methods)


def test_gives_up_on_pages_in_the_kernels_cache(new_cluster):
    cold = prepare(new_cluster())
    cold.cluster.restart(debug_io_direct="")
    sql = "SELECT * FROM on_heap ORDER BY shuffled"
    cold.plan(sql)
    # Any other wait, such as for a lock, passes for a slow read.
    scans = [cold.check(sql) for _ in range(3)]
    assert any(scan[PAGES] < scan["Shared Read Blocks"] / 2 for scan in scans)


@needs_18("asynchronous I/O")
def test_io_methods_on_a_tiny_buffer_pool(new_cluster):
    cluster = new_cluster()
    cold = prepare(cluster)
    with cluster.connect() as db:
        io_methods = db.value("SELECT enumvals FROM pg_settings WHERE name = 'io_method'")
    for io_method in io_methods:
        try:
            cluster.restart(io_method=io_method, shared_buffers="2MB")
        except RuntimeError as error:
            assert "io_uring" in str(error)  # Many containers forbid it.
            continue
        for method in METHODS:
            cold.check(f"SELECT * FROM on_{method} ORDER BY shuffled LIMIT 2000")


@pytest.mark.parametrize("columns", ["v", "*"])
def test_a_scan_that_finds_nothing_ends_at_once_and_can_run_again(twin, columns):
    twin.execute("CREATE TABLE t (id int, v int, note text) PARTITION BY HASH (id); CREATE INDEX ON t (v)")
    for n in range(8):
        twin.execute(f"CREATE TABLE t{n} PARTITION OF t FOR VALUES WITH (MODULUS 8, REMAINDER {n})")
    twin.execute("INSERT INTO t SELECT i, nullif(i, 5), i FROM generate_series(1, 4000) i; DELETE FROM t WHERE v = 9")
    twin.execute("VACUUM ANALYZE t")
    twin.set(enable_seqscan=False, enable_bitmapscan=False, enable_material=False)
    rows = f"SELECT {columns} FROM t WHERE v IN (5, 9, length(current_user))"
    again = f"SELECT * FROM generate_series(1, 3) n LEFT JOIN ({rows} OFFSET 0) r ON v > n"
    for query in (rows, again):
        assert count_hits(twin.colonnade, "empty scan ended", query) == 7
        twin.execute(query)
    twin.execute(f"BEGIN; DECLARE c SCROLL CURSOR FOR {rows}")
    for direction in ("FORWARD", "BACKWARD", "FORWARD"):
        assert len(twin.execute(f"FETCH {direction} ALL c")) == 1
