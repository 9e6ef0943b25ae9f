"""Vector expressions and scan filters give heap's values and errors."""

import pytest

from support.vectors import check

SOME_ROWS = "id % 19 = 0 OR id % 1000 < 4"

KERNELS = {
    "integers": [
        "id + shop", "change - id", "id * change", "id / 7", "change / 7", "change % 7", "big % id", "big / (shop + 1)",
        "-change", "abs(change)", "id & 12", "big::numeric", "(id / 10)::smallint", "paid::int", "id < big",
    ],
    "floats": [
        "weight + ratio", "weight * 0.1", "ratio * ratio", "ratio / 3::real", "weight / id", "-weight", "abs(weight)",
        "floor(weight)", "round(weight)", "sqrt(ratio)", "weight::real", "ratio::int", "big::real", "weight <= ratio",
        "exp(weight)", "power(weight, 2)", "ratio ^ abs(change)", "log(ratio + 1)", "weight::numeric", "ratio::numeric",
        "(weight / id)::numeric", "(big * ratio)::numeric", "(ratio / 3::real)::numeric",
    ],
    "numerics": [
        "price + rate", "price * (1 - rate)", "-rate", "abs(price - 50)",
        "abs(big / 7.0 - price * 1e9)", "-(big / (price + 1))", "abs(-9223372036854775807.0::numeric(19) - id % 2)",
        "round(price - 50, 1)", "round(rate)",
        "trunc(50 - price, 1)", "floor(50 - price)", "ceil(price)", "price::numeric(5, 1)", "price::int",
        "price::float8", "price * big * big", "price > rate", "price / id", "change / (rate + 0.001)", "big / 7.0",
        "rate = 1.5", "price / id * 1.9 - rate", "price / 7 > rate", "big / 3.0 + price / id",
    ],
    "times": [
        *(f"date_trunc('{unit}', {column})" for column in ("at", "moment", "day")
          for unit in ("second", "minute", "hour", "day", "week", "month", "quarter", "YEAR")),
        *(f"{function} {column})" for column in ("at", "moment")
          for unit in ("milliseconds", "second", "minute", "hour", "dow", "isodow", "doy", "week", "month", "epoch")
          for function in (f"extract({unit} FROM", f"date_part('{unit}',")),
        "extract(year FROM day)", "extract(epoch FROM day)", "date_bin('7 min', at, '2021-06-01 00:01')", "at::date",
        "moment::date", "moment::timestamp", "at::timestamptz", "day + 3", "at - interval '1 day 2 h'",
        "at + span", "moment - span", "day + span", "at - interval '13 months 3 days'",
        "moment + interval '1 month 1 day 1 h'",
        "day - interval '1 month'", "span * change", "ratio * interval '7 ms'", "at + change * interval '1 month'",
        "moment + interval '1 day'", "day < at", "at::time", "moment::time", "at - '2021-06-01'",
        "extract(epoch FROM moment - '2022-01-01')", "extract(epoch FROM span)", "moment AT TIME ZONE 'Asia/Tehran'",
        "moment AT TIME ZONE 'PST'",
    ],
    "texts": [
        "length(kind)", "length(grade)", "octet_length(kind)", "lower(url)", "upper(kind)", "left(kind, 2)",
        "left(kind, -2)", "right(kind, 3)", "right(url, -3)", "substr(kind, 0, 3)", "substr(url, change)",
        "kind || url", "btrim(kind)", "strpos(kind, 'l')", "split_part(url, '/', 3)", "starts_with(url, 'https://a')",
        "url LIKE '%a%/C_rt/_'", "kind LIKE '_clair'", "kind NOT LIKE '%\\_%'", "url ILIKE '%cart/1'", "grade = 'x'",
        "concat(kind, '-', NULL, url::varchar)", "kind < url",
        "url ~ 'a.*/C.rt/1$'", "kind !~ '^.clair'", "kind ~ '_'", "kind ~ '0%$'", "kind ~ '^$'",
        "url || '.' ~ '1\\.'", "kind < 'f' COLLATE \"und-x-icu\"",
    ],
    "logic": [
        "paid AND shop > 100", "paid OR shop > 100", "NOT paid", "paid IS NOT FALSE", "paid IS UNKNOWN", "kind IS NULL",
        "shop IS DISTINCT FROM change", "nullif(kind, 'pear')", "coalesce(price, rate, 0)", "greatest(shop, change)",
        "least(price, rate)", "CASE WHEN paid THEN price * rate ELSE 0 END", "CASE kind WHEN 'pear' THEN url END",
        "CASE WHEN change <> 0 THEN 100 / change WHEN paid THEN -1 END", "change = 0 OR 100 / change > 3",
        "shop IN (1, 2, 300)", "shop NOT IN (1, NULL)", "kind IN ('pear', 'plum')", "rate IN (1.50, 2)",
        "weight IN ('NaN', 0)", "span IN ('1 day', '2 days')", "shop = ANY ('{}')",
    ],
}  # fmt: skip

CONDITIONS = [
    "id = 777", "id <> 777", "id BETWEEN 3000 AND 3100", "id > 20010", "5 >= shop", "shop = 4294967301", "id < -1",
    "price = 12.5", "price < 12.345", "price >= 1e40", "rate > 1000", "weight > 140", "weight = 0", "weight >= 'NaN'",
    "ratio = 0.125::float8", "paid", "NOT paid", "shop IS NULL", "price IS NOT NULL",
    "day < timestamp '2020-01-01 12:00'",
    "day = timestamp '2020-01-01 12:00'", "at >= date '2021-09-01'", "day > '3000-01-01'", "kind = 'plum'",
    "kind <> 'pear'", "kind = 'absent'", "url >= 'https://f' COLLATE \"C\"", "id IN (5, 6, 7, 19999)",
    "kind IN ('plum', NULL)", "id = (SELECT 40)", "shop > 3 AND shop < 2", "at > now() - interval '100 years'",
]  # fmt: skip

FAILURES = [
    ("100 / change", "22012"), ("id * id * id", "22003"), ("big * big", "22003"), ("change * 400::smallint", "22003"),
    ("big::int", "22003"), ("weight * 1e307", "22003"), ("ratio * 1e-45::real", "22003"), ("sqrt(weight)", "2201F"),
    ("price::numeric(3, 2)", "22003"), ("rate::int", "0A000"), ("day - date '2000-01-01'", "22008"),
    ("extract(hour FROM day)", "0A000"), ("date_trunc('dow', at)", "22023"), ("substr(url, 1, change)", "22011"),
    ("url LIKE 'h%\\'", "22025"), ("kind::int", "22P02"), ("exp(weight * 9)", "22003"), ("power(weight, 0.5)", "2201F"),
    ("moment AT TIME ZONE 'Atlantis'", "22023"),
]  # fmt: skip


@pytest.mark.parametrize("family", KERNELS)
def test_kernels_give_heaps_values(sales, family):
    for zone in ("UTC", "America/St_Johns") if family == "times" else ("UTC",):
        sales.set(timezone=zone)
        for expression in KERNELS[family]:
            plan = check(sales, f"SELECT DISTINCT id, {expression} FROM sale WHERE {SOME_ROWS}", "Aggregate")
            assert plan["ColonnadeScan"]["Row by Row"] == [], expression


def test_conditions_on_encoded_columns(sales):
    for condition in CONDITIONS:
        check(sales, f"SELECT count(*), sum(id) FROM sale WHERE {condition}", "Scan")


def test_errors_are_heaps(sales):
    for expression, sqlstate in FAILURES:
        query = f"SELECT count({expression}) FROM sale"
        assert "ColonnadeAggregate" in sales.plan(query)
        assert sales.compare(query).sqlstate == sqlstate, expression


def test_other_expressions_run_row_by_row_and_say_so(sales):
    sales.execute("CREATE FUNCTION twice(int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN 2 * $1; END'")
    for expression, reason in {
        "md5(kind)": "no vector kernel",
        "twice(shop)": "no vector form",
        "(ARRAY[id, shop])[2]": "no vector form",
        "(SELECT count(*) FROM generate_series(1, change))": "no vector form",
    }.items():
        plan = check(sales, f"SELECT max({expression}) FROM sale", "Aggregate")
        (note,) = plan["ColonnadeAggregate"]["Row by Row"]
        assert note.endswith(f"({reason})")


def test_hidden_rows_raise_no_error(sales):
    sales.execute("CREATE TABLE code AS SELECT n AS id, (n % 50)::text AS digits FROM generate_series(1, 9000) n")
    sales.execute("INSERT INTO code SELECT n, (ARRAY['7', 'bad'])[n % 2 + 1] FROM generate_series(9001, 12000) n")
    check(sales, "SELECT sum(digits::int) FROM code WHERE digits <> 'bad'", "Aggregate")
    check(sales, "SELECT sum(digits::int) FILTER (WHERE id % 2 = 0) FROM code", "Aggregate")
    sales.execute("DELETE FROM code WHERE digits = 'bad'")
    check(sales, "SELECT count(*) FROM code WHERE digits::int > 3", "Aggregate")


def test_row_security_comes_first(db, connect, new_role):
    reader = new_role()
    db.execute(f"""
        CREATE TABLE secret USING colonnade AS
        SELECT n % 2 = 0 AS open, CASE WHEN n % 2 = 0 THEN '1' ELSE 'hidden' END AS word, n::numeric AS amount
        FROM generate_series(1, 20000) n;
        ALTER TABLE secret ENABLE ROW LEVEL SECURITY;
        CREATE POLICY only_open ON secret USING (open::text = 'true');
        GRANT SELECT ON secret TO {reader}""")
    session = connect(user=reader)
    query = "SELECT count(*) FROM secret WHERE word::int = 1 AND amount > 19000"
    assert session.value(query) == 500
    assert session.plan(query, analyze=True)["ColonnadeScan"]["Vectors Skipped"] == 0
    assert (
        db.plan("SELECT count(*) FROM secret WHERE amount > 19000", analyze=True)["ColonnadeScan"]["Vectors Skipped"]
        > 0
    )


def test_toasted_values(twin):
    twin.execute("""
        CREATE TABLE page AS
        SELECT n AS id, CASE WHEN n % 700 = 0 THEN repeat(md5((n % 1400)::text), 10000) ELSE 'short' END AS body
        FROM generate_series(1, 5000) n""")
    check(twin, "SELECT md5(body), count(*) FROM page GROUP BY body", "Aggregate")
    check(twin, "SELECT md5(min(body)), sum(length(body)), count(DISTINCT body) FROM page", "Aggregate")
    check(twin, "SELECT id FROM page WHERE body = repeat(md5('0'), 10000)", "Scan")
    check(twin, "SELECT id, length(body) FROM page ORDER BY body, id LIMIT 9", "TopN", ordered=True)
    check(twin, "SELECT count(*), max(length(b.body)) FROM page a JOIN page b ON a.id / 2 = b.id", "HashJoin")


def test_columns_that_were_added_dropped_or_retyped(sales):
    sales.execute("ALTER TABLE sale ADD note text DEFAULT 'old', ADD bare numeric, DROP url, ALTER change TYPE int")
    sales.execute("ALTER TABLE sale ALTER change TYPE oid, ADD stock int DEFAULT 4")
    sales.execute("INSERT INTO sale (id, note, bare) SELECT n, 'new', n FROM generate_series(1, 2000) n")
    check(sales, "SELECT note, stock, count(bare), max(change) FROM sale GROUP BY 1, 2", "Aggregate")
    check(sales, "SELECT count(*) FROM sale WHERE change > 4000000000 AND stock = 4 AND bare IS NULL", "Scan")
