"""A table is grouped before a join that would multiply its rows."""

import psycopg
import pytest

from support.vectors import MODES, SERIAL, check

PAIRS = "FROM visit JOIN buy USING (person)"


@pytest.fixture
def people(twin):
    twin.execute("""
        CREATE TABLE visit AS
        SELECT n AS id, 0 AS gone, nullif(n % 200, 7)::smallint AS person, 'page ' || n % 3 AS page,
               CASE WHEN n % 200 > 3 THEN n % 91 END AS seconds, round(n % 13 / 4.0, n % 3) AS share,
               n / 8.0::float8 AS x
        FROM generate_series(1, 20000) n;
        ALTER TABLE visit DROP gone;
        CREATE TABLE buy AS SELECT n % 210 AS person, n % 4 AS shop, n::bigint AS cents FROM generate_series(1, 4000) n;
        ANALYZE""")
    twin.set(**SERIAL)
    return twin


def is_grouped_early(twin, query):
    names = check(twin, query).names
    return any("Aggregate" in name for name in names[max(i for i, name in enumerate(names) if "Join" in name) :])


@pytest.mark.parametrize("settings", MODES.values(), ids=MODES)
def test_counts_sums_and_extremes_are_made_of_parts(people, settings):
    people.colonnade.set(**settings)
    for query in (
        f"SELECT count(*) {PAIRS}",
        f"""SELECT person, count(seconds), sum(seconds), avg(seconds), sum(share), avg(share), max(page)
            {PAIRS} GROUP BY 1""",
        f"""SELECT shop, sum(cents), avg(cents) FILTER (WHERE cents > 9), count(DISTINCT page), min(id)
            {PAIRS} GROUP BY 1""",
        f"SELECT page, shop, count(*), GROUPING(page) {PAIRS} WHERE id > 5 AND shop < 3 GROUP BY ROLLUP (page, shop)",
        f"""SELECT rank() OVER (ORDER BY sum(id)), upper(page) {PAIRS}
            GROUP BY page HAVING count(*) > 1 ORDER BY avg(id)""",
        f"SELECT count(*), sum(seconds) {PAIRS} WHERE page < 'page 1' OR shop < 2",
    ):
        assert is_grouped_early(people, query) or settings is not SERIAL, query
    people.execute("DELETE FROM buy")
    check(people, f"SELECT count(*), sum(seconds), avg(seconds) {PAIRS}")


@pytest.mark.parametrize(
    "query",
    [
        f"SELECT sum(x) {PAIRS}",
        f"SELECT sum(seconds), sum(cents) {PAIRS}",
        f"SELECT sum(1000 / (visit.person - 7)) {PAIRS}",
        f"SELECT sum(share * share) {PAIRS}",
        f"SELECT sum(id), count(DISTINCT visit) {PAIRS}",
        "SELECT count(*) FROM visit LEFT JOIN buy USING (person)",
    ],
)
def test_what_would_change_the_result_is_left_alone(people, query):
    assert not is_grouped_early(people, query)


def test_privileges_are_still_checked(people, new_role):
    reader = new_role()
    people.execute(f"GRANT SELECT (person) ON visit, buy TO {reader}")
    people.set(role=reader)
    assert is_grouped_early(people, f"SELECT count(*) {PAIRS}")
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        people.colonnade.execute(f"SELECT sum(seconds) {PAIRS}")
