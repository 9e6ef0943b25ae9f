"""The operators of arrays, and casts from text."""

import pytest

from support.vectors import SERIAL, check

ELEMENTS = {
    "smallint": "n % 7 - 3",
    "bigint": "n % 5 * 3000000000",
    "text": "repeat('é', n % 6)",
    "uuid": "md5((n % 4)::text)",
    "date": "date '2026-01-01' + n % 4",
    "boolean": "n % 3 = 0",
    "real": "n % 3 / 2.0",
    "numeric": "round(n % 3, n % 2)",
    "interval": "n % 3 * interval '12 h'",
}


@pytest.mark.parametrize("element", ELEMENTS)
def test_operators_give_what_postgresql_does(twin, element):
    twin.execute(f"""
        CREATE FUNCTION one(n int) RETURNS {element} RETURN CASE WHEN n % 23 > 0 THEN ({ELEMENTS[element]})::{element}
          END;
        CREATE FUNCTION many(n int) RETURNS {element}[] RETURN CASE n % 40
          WHEN 0 THEN NULL WHEN 1 THEN ARRAY[[one(n), one(n + 1)], [one(n / 7), one(1)]]
          WHEN 2 THEN array_fill(one(n), '{{3}}', '{{-1}}')
          ELSE ARRAY(SELECT one(abs(hashint4(n * 99 + i)))
            FROM generate_series(1, CASE n WHEN 2503 THEN 9000 ELSE n % 9 END) i) END;
        CREATE TABLE t AS SELECT n, one(n) AS v, many(n) AS a, many(n / 3) AS b FROM generate_series(1, 3000) n;
          ANALYZE t""")
    twin.set(**SERIAL)
    values = ["a @> b", "a <@ b", "a && b", "a[n % 7 - 2]", "cardinality(a)", "array_length(a, n % 4)"]
    values += ["v = ANY (a)", "v <> ALL (a)"]
    sql = f"SELECT n, {', '.join(values)} FROM t WHERE n <> 2503 ORDER BY n DESC OFFSET 1"
    check(twin, sql, "Scan")
    if element not in ("real", "numeric", "interval"):
        assert "no vector" not in str(twin.plan(sql))
    twin.execute(f"SELECT {', '.join(values)} FROM t WHERE n BETWEEN 2500 AND 2510 ORDER BY n OFFSET 1")
    check(
        twin,
        """SELECT e, place, count(*) FROM t LEFT JOIN unnest(a) WITH ORDINALITY u (e, place) ON true
           GROUP BY 1, 2, e::text""",
    )


@pytest.mark.parametrize("type_name", ["smallint", "int", "bigint", "float8", "numeric", "numeric(4, 1)", "date"])
def test_casts_from_text(twin, type_name):
    texts = [
        "0",
        "-0",
        "-0.50",
        "007",
        "+1",
        " 1",
        "1.",
        ".5",
        "1e3",
        "1_0",
        "0x1F",
        "",
        "-",
        "1.-5",
        "40000",
        "NaN",
        "inf",
    ]
    texts += ["3000000000", "9223372036854775808", "1e-320", "1e-999", "1e999", "0.1234567890123456789", "2026-01-01"]
    twin.execute("CREATE TABLE t AS SELECT n, n::text AS text FROM generate_series(1, 3000) n")
    twin.execute("INSERT INTO t SELECT -n, v FROM unnest(%s::text[]) WITH ORDINALITY u (v, n)", [texts])
    twin.execute("VACUUM FULL ANALYZE t")
    twin.set(**SERIAL)
    for place in range(1, len(texts) + 1):
        twin.compare(f"SELECT max(text::{type_name}::text) FROM t WHERE n = -{place} OR n = 5000")
    assert "no vector form" not in str(check(twin, "SELECT sum(text::int) FROM t WHERE n > 0", "Aggregate"))
