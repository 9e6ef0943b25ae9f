"""Set operations, CTEs, set-returning functions and Gather pass batches, and give heap's rows."""

import pytest

from support.vectors import MODES, PARALLEL, SERIAL, check

OPERATIONS = ["UNION", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL"]


@pytest.mark.parametrize("settings", MODES.values(), ids=MODES)
def test_set_operations(sales, settings):
    sales.colonnade.set(**settings)
    left, right = "SELECT shop, kind, price FROM sale WHERE id % 3 > 0", "SELECT change, kind, price FROM sale"
    for operation in OPERATIONS:
        for query in (
            f"{left} {operation} {right}",
            f"SELECT shop % 9, paid FROM sale {operation} SELECT change % 7, paid FROM sale WHERE id < 9000",
            f"({left} UNION ALL {right}) {operation} ({right} EXCEPT {left}) ORDER BY 1, 2, 3 LIMIT 50",
            f"""WITH c AS MATERIALIZED ({left})
                SELECT n, (SELECT count(*) FROM (TABLE c {operation} {right} WHERE id > n) s)
                FROM unnest(ARRAY[5, 9000]) n""",
        ):
            assert not {"SetOp", "Unique"} & set(check(sales, query, "Aggregate").names), query


def test_a_set_operation_returns_the_left_sides_values(sales):
    sales.colonnade.set(**PARALLEL)
    check(sales, "SELECT round(id % 50, 1) FROM sale EXCEPT ALL SELECT round(id % 40, 3) FROM sale", "Aggregate")


def test_a_condition_does_not_see_what_an_operation_removes(sales):
    for rows in (
        "SELECT change FROM sale EXCEPT SELECT 0 FROM sale",
        "SELECT change FROM sale INTERSECT SELECT id::bigint FROM sale",
        "(SELECT id - 1 AS change FROM sale INTERSECT SELECT id FROM sale) UNION (SELECT id FROM sale EXCEPT SELECT 0)",
    ):
        check(sales, f"SELECT * FROM ({rows}) s WHERE 100 / change > 3", "Aggregate")


@pytest.mark.parametrize("settings", MODES.values(), ids=MODES)
def test_ctes(sales, settings):
    sales.colonnade.set(**settings)
    cte = "WITH c AS MATERIALIZED (SELECT id, shop, url, price * 2 AS twice FROM sale WHERE id % 5 > 0)"
    for query in (
        "SELECT a.url, b.twice FROM c a JOIN c b ON a.id = b.shop",
        "SELECT shop, count(*) FROM c WHERE twice > (SELECT avg(twice) FROM c) GROUP BY 1",
        ", d AS MATERIALIZED (SELECT shop, max(url) FROM c GROUP BY 1) SELECT * FROM d JOIN c USING (shop)",
    ):
        check(sales, f"{cte} {query}", "CteScan")
    assert "ColonnadeCteScan" not in check(sales, f"{cte} SELECT c::text FROM c UNION ALL SELECT url FROM c")


def test_a_cte_follows_its_parameters(sales):
    cte = "WITH c AS MATERIALIZED (SELECT id FROM sale WHERE shop = n)"
    check(
        sales,
        f"SELECT ({cte} SELECT sum(a.id) FROM c a, c b WHERE a.id < b.id) FROM unnest(ARRAY[3, 4, 3]) n",
        "CteScan",
    )


def test_a_cte_is_inlined_only_if_that_changes_nothing(sales):
    readers = "SELECT (SELECT count(*) FROM c WHERE id < 900), (SELECT max(id) FROM c WHERE {})"
    for body, condition, is_inlined in (
        ("SELECT id, change FROM sale", "id < 50", True),
        ("SELECT id, change FROM sale WHERE abs(change) + 0 + 0 > 0", "100 / change > 0", False),
        ("SELECT id, change FROM sale ORDER BY id LIMIT 19000", "id < 50", False),
    ):
        plan = check(sales, f"WITH c AS ({body}) {readers.format(condition)}")
        assert (len(plan.all("ColonnadeScan")) == 2) == is_inlined, body


@pytest.mark.parametrize("settings", [SERIAL, PARALLEL])
def test_set_returning_functions(sales, settings):
    sales.execute(
        """CREATE TABLE tagged AS
           SELECT id, change, string_to_array(nullif(kind, 'pear'), 'p', 'le') AS tags FROM sale;
           ANALYZE tagged"""
    )
    sales.colonnade.set(**settings)
    for source in (
        "tagged, unnest(tags) WITH ORDINALITY u (v, n)",
        "tagged LEFT JOIN unnest(tags) WITH ORDINALITY u (v, n) ON true",
        "tagged JOIN generate_series(95, change) WITH ORDINALITY u (v, n) ON v <> id WHERE n > 1",
        "(SELECT id, unnest(tags) AS v, 1 AS n FROM tagged) s",
        "(SELECT id, regexp_split_to_table(tags[1], 'a') AS v, change AS n FROM tagged) s",
    ):
        check(sales, f"SELECT v, n, count(*), sum(id) FROM {source} GROUP BY 1, 2", "ProjectSet")
    assert sales.compare("SELECT count(*) FROM tagged, generate_series(1, 3, change)").sqlstate == "22023"


def test_batches_cross_a_gather(sales):
    sales.colonnade.set(**PARALLEL, parallel_leader_participation="off")
    query = "SELECT id, url, sum(price) OVER (ORDER BY id) FROM sale WHERE md5(url) > '1'"
    assert check(sales, query).names == ["ColonnadeWindow", "Gather", "ColonnadeScan"]
    plan = sales.plan(query, analyze=True)
    assert plan["Gather"]["Actual Rows"] == plan["ColonnadeWindow"]["Actual Rows"]


def test_a_cursor_scrolls_over_a_vector_scan(twin):
    twin.execute("CREATE TABLE t AS SELECT n AS id, n % 3 AS k FROM generate_series(1, 20000) n; ANALYZE t; BEGIN")
    cursor = "DECLARE c CURSOR FOR SELECT id FROM t WHERE id * k % 5 = 1"
    assert "ColonnadeScan" in twin.plan(cursor)
    twin.execute(cursor)
    twin.execute("DELETE FROM t WHERE id < 100")
    for move in (
        "3",
        "BACKWARD 9",
        "1500",
        "BACKWARD 1200",
        "ALL",
        "BACKWARD 2",
        "NEXT",
        "NEXT",
        "PRIOR",
        "ABSOLUTE 1024",
        "RELATIVE 0",
    ):
        twin.execute(f"FETCH {move} FROM c", ordered=True)
    twin.execute("UPDATE t SET k = 9 WHERE CURRENT OF c RETURNING id")
    twin.execute("FETCH FIRST FROM c")


def test_a_condition_that_loses_a_reader_to_constants_stays_above_the_cte(sales):
    groups = "SELECT change, id FROM sale GROUP BY 1, 2 HAVING min(change) <> 0"
    test = "a.id = b.id AND a.id < 500 AND b.id < 500 AND 100 / a.change > CASE WHEN 1 = 1 THEN 1 ELSE b.change END"
    sales.execute(f"WITH c AS ({groups}) SELECT count(*) FROM c a, c b WHERE {test}")
