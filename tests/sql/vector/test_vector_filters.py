"""What a scan rules out before anything else sees it, in tables of many vectors."""

import pytest

from support.vectors import MODES, SERIAL, check

ROWS = 150 * 1024 + 7


@pytest.fixture
def readings(twin):
    twin.execute(f"""
        CREATE TABLE reading AS
        SELECT n AS id, n * 7919::bigint % 100003 AS device, nullif(n * 31 % 5003, 7) AS site,
               n / 1000.0::float8 - 70 AS level,
               CASE WHEN n / 40000 <> 1 THEN n / 3000 END AS batch, round(n / 1000.0, n / 50000) AS amount,
               'step ' || chr(65 + n / 9000) AS step
        FROM generate_series(1, {ROWS}) n;
        CREATE TABLE wanted AS SELECT nullif(n * 97 % 100003, 97) AS device, n * 97 % 5003 AS site, n % 3 AS kind
        FROM generate_series(1, 900) n;
        ANALYZE""")
    twin.set(**SERIAL)
    return twin


def test_stretches_of_vectors_are_ruled_out_together(readings):
    conditions = [
        "id BETWEEN 70000 AND 71000", f"id > {ROWS - 3}", "id IN (5, 99999)", "batch IS NULL", "batch IS NOT NULL",
        "batch = 27", "batch <> 0 AND id < 9000", "level < -69.5", "level > 0 AND level < 1", "amount = 100.05",
        "amount BETWEEN 49 AND 50.3", "step = 'step K'", "step > 'step P'", "step <> 'step A'", "step = 'none'",
    ]  # fmt: skip
    for change in (
        "",
        "DELETE FROM reading WHERE id % 41000 = 0 OR id BETWEEN 90000 AND 93000",
        "UPDATE reading SET id = id + 70000, step = 'none' WHERE id IN (500, 33 * 1024)",
        "VACUUM reading",
    ):
        readings.execute(change or "SELECT")
        for condition in conditions:
            check(readings, f"SELECT count(*), sum(id), min(device) FROM reading WHERE {condition}", "Scan")
        scan = readings.plan(f"SELECT * FROM reading WHERE {conditions[0]}", analyze=True)["ColonnadeScan"]
        assert scan["Vectors Read"] <= 3
        assert scan["Actual Rows"] + scan["Rows Removed by Filter"] == readings.heap.value(
            "SELECT count(*) FROM reading"
        )


@pytest.mark.parametrize("settings", MODES.values(), ids=MODES)
def test_a_scan_passes_only_the_keys_of_a_join(readings, settings):
    readings.colonnade.set(**settings)
    for keys in ("device", "site", "device, site"):
        for join in ("JOIN", "RIGHT JOIN", "LEFT JOIN", "FULL JOIN"):
            check(
                readings, f"SELECT count(*), sum(id), sum(kind) FROM reading {join} wanted USING ({keys})", "HashJoin"
            )
    if settings is SERIAL:
        plan = readings.plan("SELECT count(*) FROM reading JOIN wanted USING (device)", analyze=True)
        (scan,) = (node for node in plan.nodes if node.get("Relation Name") == "reading")
        assert scan["Actual Rows"] < ROWS / 20


def test_the_keys_change_with_a_rescan(readings):
    matches = "SELECT sum(id) FROM reading JOIN wanted USING (device) WHERE kind = n"
    check(readings, f"SELECT n, ({matches} OFFSET 0) FROM unnest(ARRAY[0, 1, 5, 2]) n", "HashJoin")


@pytest.mark.parametrize("base", [0, -50000, 2**63 - 1 - 100002, -(2**63)])
def test_keys_anywhere_in_their_range_are_found(readings, base):
    """The build keys ascend, or repeat in no order. Most probes lie outside their range."""
    for build in (
        "SELECT DISTINCT device FROM reading ORDER BY 1 OFFSET 9",
        "SELECT device FROM reading WHERE id % 3 = 0",
    ):
        probe = f"CASE WHEN id % 2 = 0 THEN device + ({base})::bigint WHEN id % 5 > 0 THEN hashint8extended(id, 0) END"
        join = f"LEFT JOIN ({build}) b (key) ON key + ({base})::bigint = {probe}"
        check(readings, f"SELECT count(*), count(key), sum(key # id) FROM reading {join}", "HashJoin")


def test_a_condition_fails_for_a_row_that_the_join_would_drop(readings):
    readings.execute("CREATE INDEX ON reading (device); DELETE FROM wanted WHERE device BETWEEN 2000 AND 87000")
    readings.set(enable_nestloop="off", enable_mergejoin="off")
    query = "SELECT count(*) FROM reading JOIN wanted USING (device) WHERE 1 / (id - 90007) < 5"
    assert readings.compare(query).sqlstate == "22012"


@pytest.mark.parametrize("settings", MODES.values(), ids=MODES)
def test_few_keys_are_looked_up_in_an_index_and_many_are_not(readings, settings):
    readings.execute("""CREATE INDEX ON reading (device DESC, id); CREATE INDEX ON reading (site);
                        INSERT INTO reading (id, device, site) VALUES (0, 194, 194), (-1, NULL, NULL);
                        UPDATE reading SET level = 0 WHERE device = 291; UPDATE reading SET device = 194 WHERE id = 9;
                        DELETE FROM reading WHERE device = 388""")
    readings.colonnade.set(**settings, enable_nestloop="off", enable_mergejoin="off")
    for key, most, is_looked_up in (("device", 400, True), ("device", 10**6, False), ("site", 0, False)):
        keys = f"SELECT {key}::bigint FROM wanted WHERE device < {most} UNION VALUES ({2**40}), (-5)"
        query = f"SELECT id, level FROM reading JOIN ({keys}) k (key) ON key = {key}"
        check(readings, query, "HashJoin")
        (scan,) = (node for node in readings.plan(query, analyze=True).nodes if node.get("Relation Name") == "reading")
        if settings is SERIAL:
            assert (scan["Rows Found by Index"] > 0) == is_looked_up
    matches = "SELECT sum(id) FROM reading JOIN wanted w USING (device) WHERE w.device < n"
    check(readings, f"SELECT n, ({matches} OFFSET 0) FROM unnest(ARRAY[200, 300, 99999, 0, 500, 200]) n", "HashJoin")
    for matches in ("w.device < n", "w.device < n AND id > 100000", "reading.device <> n"):
        exists = f"EXISTS (SELECT FROM reading JOIN wanted w USING (device) WHERE {matches} OFFSET 0)"
        check(readings, f"SELECT n, {exists} FROM unnest(ARRAY[99999, 99999, 200, 99999, 0, 300]) n", "HashJoin")


def test_a_scan_does_without_an_index_that_is_locked_or_gone(readings, server):
    readings.execute("CREATE INDEX by_device ON reading (device); DELETE FROM wanted WHERE device > 400; ANALYZE")
    query = "SELECT id FROM reading JOIN wanted USING (device) ORDER BY 1"
    db, expected = readings.colonnade, readings.heap.rows(query)
    db.set(**SERIAL, enable_nestloop="off", enable_mergejoin="off", lock_timeout="20s")
    db.execute(f"PREPARE matches AS {query}")

    def found_by_index():
        return sum(node.get("Rows Found by Index", 0) for node in db.plan("EXECUTE matches", analyze=True).nodes)

    assert found_by_index() > 0
    with server.connect(db.info.dbname) as other:
        other.execute("BEGIN; REINDEX INDEX by_device")
        assert db.rows("EXECUTE matches") == expected
    db.execute(f"BEGIN; DECLARE c CURSOR FOR {query}; DROP INDEX by_device")
    assert db.rows("FETCH ALL c") == expected


@pytest.mark.parametrize("settings", MODES.values(), ids=MODES)
def test_counts_sums_and_extremes_come_from_summaries(readings, settings):
    readings.execute("""DELETE FROM reading WHERE id IN (1, 70000); UPDATE reading SET device = -1 WHERE id = 99999;
                        ALTER TABLE reading ADD late int DEFAULT 3""")
    readings.colonnade.set(**settings)
    for results, condition, is_summarized in (
        ("count(*)", "true", True),
        ("count(id), min(id), max(device), min(device)", "id > 5000", True),
        ("count(batch), min(batch), max(batch), min(amount), max(amount)", "id IS NOT NULL", True),
        ("count(*), max(id)", "batch IS NOT NULL", True),
        ("count(step), min(step)", "true", False),
        ("count(*)", "site > 0", False),
        ("count(site), sum(id), avg(site)", "true", True),
        ("count(*), min(level)", "true", False),
        ("max(late), count(late)", "true", False),
        ("count(*) FILTER (WHERE id > 7), max(id + 1)", "true", False),
    ):
        query = f"SELECT {results} FROM reading WHERE {condition}"
        check(readings, query, "Aggregate")
        if settings is SERIAL:
            scan = readings.plan(query, analyze=True).nodes[-1]
            assert (scan.get("Vectors Summarized", 0) > 10) == is_summarized, query
            assert scan["Actual Rows"] == readings.heap.value(f"SELECT count(*) FROM reading WHERE {condition}")


def test_a_large_dictionary_is_searched_without_being_held(twin):
    twin.execute("""
        CREATE TABLE visit AS
        SELECT n, CASE WHEN n % 50 > 0 THEN 'https://example.org/' || repeat(md5((n / 3)::text), 4) || '/é' END AS url
        FROM generate_series(1, 90000) n;
        DELETE FROM visit WHERE n % 1000 = 7; ANALYZE""")
    twin.set(**SERIAL)
    for value in ("url LIKE '%abc%'", "url NOT LIKE '%a_c%'", "length(url) + 1", "coalesce(url, 'x') LIKE '%x'"):
        for condition in ("true", "n > 50000", "n % 3 = 0", "n % 100 = 0"):
            check(twin, f"SELECT {value}, sum(n) FROM visit WHERE {condition} GROUP BY 1", "Aggregate")
    check(twin, "SELECT count(*) FROM visit WHERE url = (SELECT url FROM visit WHERE n = 80001)", "Aggregate")
    check(twin, "SELECT p, (SELECT count(*) FROM visit WHERE starts_with(url, p)) FROM unnest('{h,x,ht}'::text[]) p")
    assert twin.plan("SELECT n FROM visit WHERE url LIKE '%abcd%'", analyze=True).nodes[0]["Peak Memory"] < 2000
