"""The planner expects about as many rows as come, where PostgreSQL would expect far too few."""

import pytest

from support.vectors import SERIAL, check


@pytest.fixture
def orders(twin):
    twin.execute("""
        CREATE TABLE calendar AS SELECT n AS day, n / 365 AS year, n % 7 AS weekday FROM generate_series(0, 36499) n;
        ALTER TABLE calendar ADD PRIMARY KEY (day);
        CREATE TABLE line AS
        SELECT n / 10 AS ticket, n * 7919 % 3001 AS item, n / 10 * 31 % 2003 AS buyer, 18250 + n * 13 % 1825 AS day
        FROM generate_series(1, 60000) n;
        CREATE TABLE refund AS SELECT ticket, item, buyer FROM line WHERE item % 10 = 0;
        ANALYZE""")
    twin.set(**SERIAL)
    return twin


def error_of(twin, query):
    """The factor by which the top node's estimate is off."""
    twin.execute(query)
    top = twin.plan(query, analyze=True).nodes[0]
    return max(top["Plan Rows"] / top["Actual Rows"], top["Actual Rows"] / top["Plan Rows"])


@pytest.mark.parametrize("condition", ["year = 51", "weekday = 3", "year IN (50, 52) AND weekday < 2", "year > 20"])
def test_a_calendar_that_is_longer_than_the_facts(orders, condition):
    query = f"SELECT item FROM line JOIN calendar USING (day) WHERE {condition}"
    assert error_of(orders, query) < 1.5
    orders.execute("ALTER TABLE line ADD FOREIGN KEY (day) REFERENCES calendar")
    assert error_of(orders, query) < 1.5


def test_buckets_that_cover_little_of_a_table(orders):
    buckets = "generate_series(1000, 1290, 10) b LEFT JOIN line ON ticket >= b AND ticket < b + 10"
    assert error_of(orders, f"SELECT b, item FROM {buckets}") < 1.5


def test_a_key_of_several_columns(orders):
    assert error_of(orders, "SELECT day FROM line JOIN refund USING (ticket, item, buyer)") < 1.5


def test_the_keys_of_a_grouping_and_the_labels_of_a_union(orders):
    totals = "SELECT ticket, weekday, {} AS side, count(*) FROM line JOIN calendar USING (day) GROUP BY 1, 2"
    ctes = f"WITH totals AS MATERIALIZED ({totals.format(1)} UNION ALL {totals.format(2)})"
    assert error_of(orders, f"{ctes} SELECT * FROM totals WHERE side = 1 AND weekday = 2") < 2


def test_heap_tables_keep_their_estimates(orders):
    query = "SELECT item FROM line JOIN calendar USING (day) WHERE year = 51"
    assert orders.heap.plan(query).nodes[0]["Plan Rows"] < 1000


def test_a_grouped_cte_is_inlined_under_a_condition_between_its_readers(orders):
    totals = (
        "SELECT buyer, year, sum(item) AS total FROM line JOIN calendar USING (day) GROUP BY 1, 2 HAVING sum(item) > 0"
    )
    query = f"WITH totals AS ({totals}) SELECT a.buyer FROM totals a JOIN totals b USING (buyer) WHERE a.year = 50"
    assert "ColonnadeCteScan" not in check(orders, f"{query} AND b.year = 51 AND a.total / b.total > 1")
    assert "ColonnadeCteScan" in check(orders, f"{query} AND b.year = 51 AND 100 / (b.buyer + 1) > 1")


@pytest.mark.parametrize(
    ("ratio", "is_guarded"),
    [
        ("total / nullif(rest, 0)", True),
        ("CASE rest WHEN 0 THEN NULL ELSE total / rest END", True),
        ("CASE WHEN total < 0 THEN 1 WHEN rest > 0 THEN total / rest END", True),
        ("total / nullif(rest + 2, 1)", False),
        ("CASE WHEN rest >= 0 THEN total / (rest + 1) END", False),
        ("CASE WHEN rest = 0 THEN 1 WHEN rest > 5 THEN 2 END + 1 / total", False),
    ],
)
def test_a_cte_with_a_guarded_division_is_inlined(orders, ratio, is_guarded):
    totals = "SELECT buyer, year, sum(item + 0.5) AS total, buyer % 2 AS rest FROM line JOIN calendar USING (day)"
    query = f"""WITH ratios AS (SELECT buyer, year, {ratio} AS ratio FROM ({totals} GROUP BY 1, 2) t)
                SELECT * FROM ratios a JOIN ratios b USING (buyer) WHERE a.year = 50 AND b.year = 51"""
    assert ("ColonnadeCteScan" not in check(orders, query)) == is_guarded


def test_a_large_table_is_sampled_before_it_is_analyzed(db, new_role, connect):
    reader = new_role()
    db.execute(f"""
        SET default_table_access_method = colonnade;
        CREATE TABLE fact AS SELECT n AS id, n % 20 AS kind, 'note ' || n % 7 AS note, point(n, 0) AS place
        FROM generate_series(1, 120000) n;
        CREATE TABLE kind AS SELECT n AS kind, n % 4 AS family FROM generate_series(0, 19) n;
        GRANT SELECT ON fact, kind TO {reader}""")
    query = "SELECT id FROM fact JOIN kind USING (kind) WHERE family = 1 AND note = 'note 3' AND place IS NOT NULL"

    def rows(session):
        return session.plan(query).nodes[0]["Plan Rows"]

    assert rows(db) == pytest.approx(120000 / 4 / 7, rel=0.3)
    db.execute("INSERT INTO fact SELECT n, 1, 'note 3', point(0, 0) FROM generate_series(1, 120000) n")
    assert rows(db) > 20000
    db.execute("ALTER TABLE fact ALTER note TYPE bytea USING 'note 3'")
    assert rows(db) == pytest.approx(240000 / 4, rel=0.1)

    # What a policy hides must not show in an estimate.
    db.execute("ALTER TABLE fact ENABLE ROW LEVEL SECURITY; CREATE POLICY some_rows ON fact USING (id > 0)")
    assert rows(connect(user=reader)) < 1000
    db.execute("ALTER TABLE fact ALTER note SET STATISTICS 0")
    assert rows(db) < 1000


def test_long_values_count_in_a_sample(db):
    db.execute("""
        SET default_table_access_method = colonnade;
        CREATE TABLE fact AS SELECT generate_series(1, 120000) AS id;
        CREATE TABLE note AS SELECT n AS id, repeat('x', nullif(n % 100, 0) + 1100) AS body
        FROM generate_series(1, 2000) n""")
    top = db.plan("SELECT id FROM fact JOIN note USING (id) WHERE body IS NOT NULL").nodes[0]
    assert top["Plan Rows"] == pytest.approx(1980, rel=0.2)


def test_the_estimate_for_a_brin_index_asks_for_statistics_in_its_own_way(twin):
    twin.execute("""CREATE TABLE t AS SELECT n AS a, n % 10 AS b FROM generate_series(1, 5000) n;
                    CREATE INDEX ON t USING brin (a, b); ANALYZE t""")
    twin.compare("SELECT * FROM t x JOIN t y ON x.a = y.b WHERE y.a BETWEEN 1 AND 4")


def test_a_calendar_that_is_cut_down_through_another(orders):
    orders.execute("ALTER TABLE calendar ADD week int; UPDATE calendar SET week = day / 7")
    orders.execute("VACUUM FULL ANALYZE calendar")
    weeks = "JOIN calendar a USING (day) JOIN calendar b USING (week) WHERE b.year = 51"
    assert error_of(orders, f"SELECT item FROM line {weeks}") < 2
