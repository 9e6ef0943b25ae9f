"""Expressions that can fail or are volatile see the rows that they would see on heap, in the same order."""

import pytest

from support import needs_18
from support.vectors import SERIAL, check

STEPPED = "expressions that can fail (the query may stop early)"


@pytest.fixture
def numbers(twin):
    twin.execute("""
        CREATE TABLE number AS SELECT n AS id, n % 100 AS part, n::text AS digits FROM generate_series(1, 30000) n;
        INSERT INTO number VALUES (30001, 1, 'many');
        CREATE TABLE part AS SELECT generate_series(1, 300) AS id;
        CREATE TABLE nothing (id int);
        CREATE SEQUENCE ticket;
        ANALYZE""")
    twin.set(**SERIAL, cpu_tuple_cost=100)
    return twin


def stepped_nodes(twin, query):
    return [node for node in twin.plan(query, analyze=True).nodes if STEPPED in node.get("Row by Row", [])]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT id FROM number WHERE id * part > 2000000 LIMIT 5",
        "SELECT id FROM number WHERE id * part > (SELECT max(id) FROM part) * 9000 LIMIT 5",
        "SELECT id FROM number WHERE id > 29000 OR part * 2 NOT IN (SELECT id FROM part) LIMIT 500",
        "SELECT n.id FROM number n JOIN part p ON p.id = n.part + 1 AND n.id * p.id > 5 ORDER BY n.id OFFSET 29990",
        "WITH few AS MATERIALIZED (SELECT id FROM number WHERE md5(digits) < '1') SELECT count(*) FROM few",
        "SELECT cardinality(ARRAY(SELECT id FROM number WHERE md5(digits) < '1'))",
    ],
)
def test_whole_vectors_where_nothing_fails(numbers, query):
    check(numbers, query, "Scan")
    assert stepped_nodes(numbers, query) == []


@pytest.mark.parametrize(
    "query",
    [
        "SELECT id FROM number WHERE 1000 / (600 - id) > 0 LIMIT 5",
        "SELECT id FROM number WHERE replace(digits, '600', 'x')::int > 300 LIMIT 5",
        "SELECT id FROM number WHERE id < 9 OR to_timestamp(id) > now() LIMIT 5",
        "SELECT EXISTS (SELECT FROM number WHERE 1000 / (600 - id) > 500)",
        "WITH few AS MATERIALIZED (SELECT id FROM number WHERE 1000 / (600 - id) > 0) TABLE few LIMIT 5",
        "SELECT n.id FROM number n LEFT JOIN part p ON p.id = 1000 / (600 - n.id) LIMIT 5",
        "SELECT n.id FROM number n LEFT JOIN part p ON p.id = n.part AND 1 / (600 - n.id + p.id) > 0 LIMIT 5",
        """SELECT n.id FROM number n WHERE NOT EXISTS (
             SELECT FROM part p WHERE p.id = n.part AND 1 / (600 - n.id + p.id) > 0) LIMIT 5""",
        """SELECT s.id, q FROM (SELECT id, 1000 / (600 - id) AS q FROM number OFFSET 0) s
           LEFT JOIN part p ON p.id = s.q LIMIT 5""",
    ],
)
def test_rows_past_the_last_one_wanted_raise_no_error(numbers, query):
    numbers.set(enable_nestloop="off", enable_mergejoin="off")
    check(numbers, query, "Scan")
    assert stepped_nodes(numbers, query) != []


def test_a_subquery_of_a_recursive_step_stops_at_its_first_row(numbers):
    query = """WITH RECURSIVE z (k, found) AS (SELECT 1, true UNION ALL
                 SELECT k + 1, EXISTS (SELECT FROM number WHERE 1000 / (600 - id) > 500 + k)
                 FROM z WHERE k < 3) TABLE z"""
    numbers.execute(query)
    assert stepped_nodes(numbers, query) != []


def test_the_row_that_fails_still_does(numbers):
    for limit, sqlstate in ((599, None), (600, "22012")):
        assert numbers.compare(f"SELECT id FROM number WHERE 1000 / (600 - id) > 0 LIMIT {limit}").sqlstate == sqlstate


def test_a_semi_join_stops_at_the_first_match(numbers):
    check(
        numbers,
        "SELECT count(*) FROM number n WHERE EXISTS (SELECT FROM part p WHERE n.id / (200 - p.id) >= 0)",
        "HashJoin",
    )


def test_a_semi_join_that_builds_on_its_outer_side_tests_no_row_twice(numbers):
    match = "SELECT FROM number n WHERE n.part = p.id AND 1 / (n.id / 100 - 5 + p.id * 0) <= 0"
    numbers.execute(
        "DELETE FROM number WHERE id > 599; INSERT INTO number SELECT 900, 0 FROM generate_series(1, 30000)"
    )
    assert numbers.colonnade.value(f"SELECT count(*) FROM part p WHERE NOT EXISTS ({match})") == 201


def test_a_join_leaves_its_build_side_alone_if_no_row_probes(numbers):
    check(
        numbers,
        "SELECT count(*) FROM number n LEFT JOIN part p ON p.id = n.part AND 1 / (p.id - 9) > 0 WHERE n.id % 7 > 8",
        "HashJoin",
    )


def test_an_unknown_time_zone_fails_only_for_a_row_that_is_reached(twin):
    twin.execute("CREATE TABLE t AS SELECT n AS id, now() AS at FROM generate_series(1, 20000) n; ANALYZE")
    twin.set(**SERIAL, cpu_tuple_cost=100)
    check(twin, "SELECT id FROM t WHERE id < 9 OR at AT TIME ZONE 'Nowhere' IS NULL LIMIT 5", "Scan")


def test_a_function_takes_only_the_rows_that_it_needs(numbers):
    numbers.execute("""
        CREATE FUNCTION first() RETURNS int LANGUAGE sql AS 'SELECT id FROM number WHERE 1000 / (600 - id) > 0'""")
    assert numbers.execute("SELECT first()") == [("1",)]


def test_a_portal_is_on_a_row(twin):
    """As a client's portal is, this cursor is planned as a plain query."""
    twin.execute("""
        CREATE TABLE log (id int) PARTITION BY RANGE (id);
        CREATE TABLE log_old PARTITION OF log FOR VALUES FROM (0) TO (20000);
        CREATE TABLE log_new PARTITION OF log DEFAULT;
        INSERT INTO log SELECT generate_series(1, 40000);
        INSERT INTO log VALUES (40001), (40002);
        ANALYZE log""")
    twin.set(**SERIAL, **{"colonnade.fetch_bytes": "1MB"})
    for session in (twin.heap, twin.colonnade):
        with session.transaction():
            session.execute("DECLARE c1 CURSOR FOR\nSELECT id FROM log_new WHERE id % 1000 IN (1, 2)")
            for steps in (3, 39):
                session.execute(f"MOVE {steps} IN c1; DELETE FROM log_new WHERE CURRENT OF c1")
    assert twin.execute("SELECT generate_series(1, 40002) EXCEPT TABLE log") == [("21001",), ("40002",)]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*) FROM number WHERE nextval('ticket') % 2 = 0 AND nextval('ticket') % 2 = 1",
        "SELECT count(*) FROM number WHERE nextval('ticket') % 3 = 0 OR nextval('ticket') % 2 = 1",
        "SELECT id FROM number WHERE nextval('ticket') > 0 ORDER BY id LIMIT 1",
        "SELECT count(*) FROM number n JOIN part p ON p.id = n.id WHERE nextval('ticket') + n.id > 0",
        "SELECT count(*) FROM (SELECT (SELECT nextval('ticket') + id) FROM number) s",
        "SELECT sum((SELECT nextval('ticket') + id) * 2 - (SELECT nextval('ticket') + id)) FROM number",
        """SELECT count(t) FROM (SELECT nextval('ticket') AS t, row_number() OVER (PARTITION BY part ORDER BY id) AS n
           FROM number) s WHERE n <= 1""",
        "SELECT id FROM number ORDER BY id, (SELECT nextval('ticket') + id) LIMIT 1",
        "SELECT id, nextval('ticket') FROM (SELECT id FROM number WHERE nextval('ticket') % 999 = 1 OFFSET 0) s",
        """SELECT (SELECT min(t) FROM (SELECT nextval('ticket') AS t FROM number ORDER BY 1) s WHERE p.id > 0)
           FROM part p WHERE id < 3""",
    ],
)
def test_volatile_expressions(numbers, query):
    check(numbers, query, "Scan")
    numbers.execute("SELECT last_value FROM ticket")


def test_having_tests_the_cheaper_condition_first(numbers):
    check(numbers, "SELECT part FROM number GROUP BY 1 HAVING sum(id) / max(part) > 1 AND max(part) <> 0", "Aggregate")
    written = "max(part) + 0 + 0 <> 0 AND sum(id) / max(part) > 1"
    check(numbers, f"SELECT part FROM number GROUP BY ROLLUP (1) HAVING {written}", "Aggregate")


COUNT = "(SELECT count(*) FROM number WHERE part = p.id)"


@pytest.mark.parametrize(
    "query",
    [
        f"SELECT id FROM part p WHERE {COUNT} <> 0 AND 9000 / {COUNT} = 30",
        f"SELECT id FROM (SELECT id, {COUNT} AS n FROM part p) s WHERE n <> 0 AND 9000 / n = 30",
        f"SELECT id FROM (SELECT id FROM part p WHERE {COUNT} <> 0) p WHERE 9000 / {COUNT} = 30",
        f"SELECT id FROM part p WHERE {COUNT} <> 0 AND {COUNT.replace('count(*)', '900 / count(*)')} = 3",
        f"SELECT count(*), currval('ticket') FROM part p WHERE nextval('ticket') % 2 = 0 AND {COUNT} > 0",
        f"SELECT count(*) FROM part p JOIN part q ON q.id / (p.id - 200) < -2 WHERE {COUNT} > 0",
        f"SELECT CASE WHEN n <> 200 THEN {COUNT} END FROM (SELECT id AS n, 900 / (200 - id) AS id FROM part) p",
    ],
)
def test_a_subquery_keeps_its_place_among_conditions_that_can_fail(numbers, query):
    numbers.execute(query)


def test_a_subquery_that_is_not_reached_does_not_fail(numbers):
    subquery = "SELECT max(id) FROM number WHERE part = p.id AND id > 100 / $1"
    numbers.execute(f"PREPARE scaled (int) AS SELECT CASE WHEN $1 <> 0 THEN ({subquery}) END FROM part p")
    numbers.execute("EXECUTE scaled (0)")


@needs_18("virtual columns")
def test_a_virtual_column_is_computed_only_for_the_rows_asked_for(numbers):
    numbers.execute("ALTER TABLE number ADD share int GENERATED ALWAYS AS (id / part) VIRTUAL")
    numbers.execute("SELECT (SELECT max(share) FROM number WHERE part = p.id) FROM part p")


def test_a_case_computes_its_operand_once(numbers):
    numbers.execute(
        "CREATE FUNCTION total(a int, b int) RETURNS int LANGUAGE plpgsql STABLE AS 'BEGIN RETURN a + b; END'"
    )
    numbers.set(track_functions="pl")
    numbers.execute("BEGIN")
    query = "SELECT sum(CASE total(id, part) % 4 WHEN 0 THEN 1 WHEN 1 THEN part WHEN 2 THEN 3 END) FROM number"
    check(numbers, query, "Aggregate")
    numbers.execute("SELECT calls FROM pg_stat_xact_user_functions WHERE funcname = 'total'")


def test_a_span_whose_parts_cancel_can_fail(sales):
    late = "CASE WHEN id > 1 THEN at END + interval '1000000 years -360000000 days'"
    check(sales, f"SELECT id FROM sale WHERE {late} IS NULL LIMIT 1", "Scan")
