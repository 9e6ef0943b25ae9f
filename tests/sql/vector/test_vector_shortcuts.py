"""Work that queries leave out, as by searches of compressed text, stored sums, and groups under a LIMIT."""

import pytest

from support import raises
from support.faults import count_hits
from support.vectors import MODES, PARALLEL, SERIAL, TIGHT, check


def total(plan, name):
    return sum(node.get(name, 0) for node in plan.nodes)


def limits_groups(plan):
    return any("First Groups" in node for node in plan.nodes)


def test_text_is_searched_while_compressed(twin):
    """`line` has no dictionary, and `url` a large one."""
    twin.execute("""
        CREATE FUNCTION words(n int) RETURNS text IMMUTABLE RETURN
            (ARRAY['Request ', 'user ', 'Zugriff für '])[1 + n % 3] || translate(md5(n::text), '0123', 'rst ')
            || CASE n % 997 WHEN 1 THEN ' Timeout' WHEN 2 THEN ' TİMEOUT' WHEN 3 THEN ' \u212aelvin'
                            WHEN 4 THEN ' 50%_\\' ELSE ' done' END;
        CREATE TABLE log AS SELECT n, CASE WHEN n % 40 > 0 THEN words(n) END AS line,
                                   CASE WHEN n % 50 > 0 THEN words(n / 3)::varchar END AS url
        FROM generate_series(1, 20000) n;
        INSERT INTO log VALUES (0, 'late Timeout', 'late Timeout');
        DELETE FROM log WHERE n % 1994 = 1; ANALYZE log""")
    twin.set(**SERIAL)
    for test, is_searched in (
        ("@ LIKE '%Timeout%'", True),
        ("@ NOT LIKE 'user%Time_ut'", True),
        ("@ ILIKE '%timeout'", True),
        ("@ ILIKE '%KELVIN%'", True),
        (r"@ LIKE '%50\%\_\\'", True),
        ("@ ~ 'Time(out|r)$' OR @ ~* 'elVIN'", True),
        ("CASE WHEN strpos(@, 'eout') > 0 THEN 'slow' WHEN @ = words(600) THEN 'that' ELSE 'other' END", True),
        ("coalesce(@ LIKE '%nowhere%', true)", True),
        ("@ LIKE '%done%'", False),
        ("@ LIKE '%Timeout%' OR length(@) < 43", False),
        ("@ ~ 'Timeout|done'", False),
    ):
        for column in ("line", "url"):
            value = test.replace("@", column)
            check(twin, f"SELECT count(*), min({column}) FROM log WHERE n % 5 < 2 AND ({value})::text < 'u'", "Scan")
            query = f"SELECT {value}, sum(n) FROM log GROUP BY 1"
            check(twin, query, "Aggregate")
            assert (total(twin.plan(query, analyze=True), "Rows Searched Compressed") > 15000) == is_searched, query
    for settings in MODES.values():
        twin.colonnade.set(**settings)
        query = "SELECT line LIKE '%Timeout%', url ~ 'elvin', count(*) FROM log GROUP BY 1, 2"
        check(twin, query, "Aggregate")
        assert total(twin.plan(query, analyze=True), "Rows Searched Compressed") > 15000
    twin.set(**SERIAL)
    for few in ("n % 60 = 7", "n BETWEEN 3000 AND 3100"):
        plan = twin.plan(f"SELECT count(line LIKE '%Timeout%' OR NULL) FROM log WHERE {few}", analyze=True)
        assert total(plan, "Rows Searched Compressed") == 0, "picking out the rows is quicker"
    patterns = "unnest(ARRAY['%eout%', NULL, '%elvin', '%e%', '%nowhere%']) p"
    check(twin, f"SELECT p, (SELECT count(*) FROM log WHERE line LIKE p OR line LIKE '%50%_') FROM {patterns}")
    check(twin, "SELECT n FROM log WHERE url = words(6001)", "Scan")
    with raises("2201B"):
        twin.colonnade.execute("SELECT count(*) FROM log WHERE line ~ 'nowhere['")


def test_sums_come_from_the_stored_ones(twin):
    twin.execute("""
        CREATE TABLE reading AS
        SELECT n, n / 5000 AS day, nullif(n % 100 - 50, 7)::smallint AS small, hashint8extended(n, 0) AS wide,
               CASE WHEN n / 3000 <> 2 THEN round(n / 7.0, n / 30000) END AS amount,
               CASE WHEN n = 50000 THEN 'NaN' ELSE n / 4.0 END::numeric(9, 2) AS odd, 2147483647 - n % 9 AS high
        FROM generate_series(1, 70000) n;
        ANALYZE reading""")
    sums = "sum(small), avg(small), count(small), sum(wide), avg(wide), sum(amount), count(amount), sum(small - 9)"
    for change in ("SELECT", "DELETE FROM reading WHERE n = 9; UPDATE reading SET small = 1 WHERE n = 60000", "VACUUM"):
        twin.execute(change)
        for settings in (PARALLEL, SERIAL):
            twin.colonnade.set(**settings)
            check(twin, f"SELECT {sums}, sum(odd), max(n) FROM reading WHERE n > 1500", "Aggregate")
            check(twin, f"SELECT day, {sums}, sum(odd) FROM reading GROUP BY 1", "Aggregate")
            check(twin, f"SELECT {sums} FROM reading", "Aggregate")
        assert (
            total(
                twin.plan("SELECT avg(small), sum(wide), sum(n + 1) FROM reading", analyze=True), "Vectors Summarized"
            )
            > 30
        )
    with raises("22003"):
        twin.colonnade.execute("SELECT sum(high + 1) FROM reading")


@pytest.fixture
def visits(twin):
    twin.execute("""
        CREATE TABLE visit AS
        SELECT n, nullif(n * 7919 % 9973, 5) AS person, date '2020-01-01' + n / 100 AS day, n % 3 AS kind,
               'page ' || n % 7 AS page
        FROM generate_series(1, 40000) n;
        INSERT INTO visit VALUES (0, -1, 'infinity', 0, NULL), (0, 1, NULL, 1, NULL);
        ANALYZE visit""")
    return twin


def test_only_the_first_groups_are_made(visits):
    for settings in MODES.values():
        visits.colonnade.set(**settings)
        for keys, order in (
            ("person, page", "1, 2 LIMIT 30"),
            ("person, kind", "1 DESC, 3, 2 LIMIT 9 OFFSET 1100"),
            ("person, page", "1 NULLS FIRST FETCH FIRST 2 ROWS WITH TIES"),
            ("day, kind", "1 DESC NULLS LAST, 2 LIMIT 7"),
            ("date_trunc('week', day::timestamp), page", "1, 2 LIMIT 20"),
        ):
            query = f"SELECT {keys}, sum(n), count(DISTINCT kind) FROM visit GROUP BY 1, 2 ORDER BY {order}"
            assert limits_groups(check(visits, query, "Aggregate")), query
        check(visits, "SELECT DISTINCT person, kind FROM visit ORDER BY 1, 2 LIMIT 5", "Aggregate")
        whole = visits.heap.rows("SELECT person, page, sum(n) FROM visit GROUP BY 1, 2")
        query = "SELECT person, page, sum(n) FROM visit GROUP BY 1, 2 LIMIT 700 OFFSET 500"
        some = visits.colonnade.rows(query)
        assert len(set(some)) == 700
        assert set(some) <= set(whole)
    visits.set(**SERIAL)
    assert limits_groups(visits.plan(query))
    for direction in ("ASC", "DESC NULLS LAST"):
        query = f"SELECT day, count(*) FROM visit GROUP BY 1 ORDER BY 1 {direction} LIMIT 3"
        of_kind = query.replace("GROUP", "WHERE kind = k GROUP")
        check(visits, f"SELECT k, ARRAY(SELECT g FROM ({of_kind}) g) FROM generate_series(0, 3) k")
    assert total(visits.plan(query.replace(direction, ""), analyze=True), "Vectors Skipped") > 30


def test_reading_the_last_groups_first_changes_no_value(visits):
    visits.set(**SERIAL)
    latest = "FROM visit WHERE n > 0 GROUP BY {} ORDER BY 1 DESC LIMIT 30"
    for value in ("min(CASE n % 3 WHEN 0 THEN 1.0 WHEN 1 THEN 1.00 ELSE 1 END)", "any_value(n)"):
        check(visits, f"SELECT day, {value} {latest.format(1)}", "Aggregate")
    check(visits, f"SELECT day, CASE n % 3 WHEN 0 THEN 1.0 WHEN 1 THEN 1.00 ELSE 1 END {latest.format('1, 2')}")
    plan = visits.plan(f"SELECT day, sum(n), max(person) {latest.format(1)}", analyze=True)
    assert total(plan, "Vectors Skipped") > 10


def test_all_groups_are_made_where_the_limit_is_not_on_them(visits):
    visits.set(**SERIAL)
    for query in (
        "SELECT person FROM visit GROUP BY 1 HAVING count(*) > 4 ORDER BY 1 LIMIT 5",
        "SELECT person, count(*) OVER () FROM visit GROUP BY 1 ORDER BY 1 LIMIT 5",
        "SELECT person, generate_series(5, count(*)) FROM visit GROUP BY 1 ORDER BY 1, 2 LIMIT 5",
        "SELECT person, count(*) FROM visit GROUP BY ROLLUP (1) ORDER BY 1 DESC, 2 LIMIT 5",
        "SELECT DISTINCT ON (person) person, page FROM visit GROUP BY 1, 2 ORDER BY 1, 2 LIMIT 5",
        "SELECT person, sum(n) FROM visit GROUP BY 1 ORDER BY 2, 1 LIMIT 5",
        "SELECT person, 1 / count(*) FROM visit GROUP BY 1 ORDER BY 1 LIMIT 5",
    ):
        assert not limits_groups(check(visits, query, "Aggregate")), query


@pytest.mark.parametrize("settings", MODES.values(), ids=MODES)
def test_a_one_time_filter_passes_batches_on(sales, settings):
    sales.colonnade.set(**settings)
    for test in ("now() > '2000-01-01'", "now() < '2000-01-01'", "EXISTS (SELECT FROM shop WHERE tax > 2)"):
        plan = check(sales, f"SELECT kind, sum(id) FROM sale WHERE {test} GROUP BY 1", "Project")
        assert plan["ColonnadeProject"]["One-Time Filter"]
    counted = "SELECT count(*) FROM sale WHERE n % 2 = 0 AND 100 / (n % 2 - 1) < id"
    check(sales, f"SELECT n, ({counted}) FROM generate_series(1, 4) n", "Project")
    with raises("22012"):
        sales.colonnade.execute("SELECT count(*) FROM sale WHERE 1 / (SELECT min(number) FROM shop) > 0")


@pytest.mark.parametrize("settings", MODES.values(), ids=MODES)
def test_groups_that_need_few_of_their_rows(sales, settings):
    sales.execute("DELETE FROM sale WHERE id > 9000; ALTER TABLE sale ADD PRIMARY KEY (id)")
    sales.colonnade.set(**settings)
    for query in (
        "SELECT s.*, count(*) FROM sale s LEFT JOIN shop ON number = s.shop GROUP BY id",
        "SELECT id, url, kind, count(DISTINCT town) FROM sale LEFT JOIN shop ON number = shop GROUP BY id",
        "SELECT shop, count(DISTINCT nullif(kind, kind)), sum(DISTINCT id) FILTER (WHERE paid) FROM sale GROUP BY 1",
        "SELECT shop, count(DISTINCT kind) FILTER (WHERE shop > 99) FROM sale GROUP BY ROLLUP (1)",
    ):
        check(sales, query, "Aggregate")


def test_shortcuts_that_no_plan_shows(twin):
    """Each is taken with the first of its values, and must step aside with the second."""
    twin.execute("""
        CREATE TABLE t AS
        SELECT n, n * 7919 % 40009 AS shuffled, n % 9 AS kind, md5(n::text) AS plain, 'é' || md5(n::text) AS accented
        FROM generate_series(1, 40000) n;
        ALTER TABLE t ADD PRIMARY KEY (n); ANALYZE t""")
    twin.colonnade.set(enable_sort="off", enable_mergejoin="off", enable_nestloop="off", enable_indexscan="off")
    groups = "SELECT sum(hashtext(g::text)) FROM (SELECT {0}, count(*) FROM t GROUP BY {1}) g"
    join = "SELECT sum(a.kind * b.kind) FROM t a JOIN (SELECT * FROM t WHERE kind < 4) b ON {} = {}"
    for name, settings, query, suitable, unsuitable in (
        ("length of ascii", {}, "SELECT sum(length({})) FROM t", "plain", "accented"),
        ("first rows of groups", {}, groups.format("n, {}", 1), "plain", "max(plain)"),
        ("spilled hashes", TIGHT, groups.format("{}", 1), "plain", "shuffled"),
        ("log read ahead", TIGHT, "SELECT count(a.kind) FROM t a FULL JOIN t b USING ({})", "n", "shuffled"),
        ("words in steps", TIGHT, groups.format("{}", 1), "nullif(shuffled, 7) * 60000::bigint - 9", "shuffled"),
        (
            "numerics left as bytes",
            {},
            "SELECT sum(kind * x) FROM t JOIN (SELECT n, {} AS x FROM t WHERE kind < 4 OFFSET 0) b USING (n)",
            "nullif(shuffled, 7) * 1e15",
            "shuffled * 1e5",
        ),
        ("ascending keys", {}, join.format("a.n", "{} + 0"), "b.n", "b.shuffled"),
        ("words in order", {}, join.format("{}", "b.shuffled + 0"), "a.n", "a.shuffled * 99"),
        (
            "distinct values make the groups",
            {},
            "SELECT kind, count(DISTINCT shuffled) {} FROM t GROUP BY 1",
            "",
            "FILTER (WHERE kind > 3)",
        ),
    ):
        twin.colonnade.set(**SERIAL | settings)
        for value in (suitable, unsuitable):
            check(twin, sql := query.format(value), "Scan")
            assert (count_hits(twin.colonnade, name, sql) > 0) == (value == suitable), (name, sql)
