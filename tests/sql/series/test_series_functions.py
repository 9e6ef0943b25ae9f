"""first, last, the sketches and gap filling: against plain SQL, on heap and on vectors."""

import pytest

from support import raises
from support.vectors import MODES, SERIAL, check, load_sales


@pytest.fixture
def sales(twin):
    load_sales(twin)
    twin.set(**SERIAL)
    return twin


@pytest.mark.parametrize("mode", MODES)
def test_first_and_last_are_the_ends_of_a_sort(sales, mode):
    sales.set(**MODES[mode])
    for value, time in (("price", "at"), ("url", "moment"), ("kind", "day"), ("weight", "big"), ("span", "id")):
        ends = f"colonnade.first({value}, {time}), colonnade.last({value}, {time})"
        by_sort = f"""(array_agg({value} ORDER BY {time}, {value} NULLS LAST))[1],
                      (array_agg({value} ORDER BY {time} DESC, {value} DESC NULLS LAST))[1]"""
        for rest in ("FROM sale", "FROM sale GROUP BY shop", "FROM sale GROUP BY id / 3"):
            check(sales, f"SELECT {ends} {rest}", "Aggregate")
            assert sales.heap.rows(f"(SELECT {ends} {rest}) EXCEPT ALL (SELECT {by_sort} {rest})") == []


def test_first_passes_over_null_times_but_not_null_values(db):
    rows = "(VALUES (1, NULL), (NULL, 5::bigint), (3, 6)) v (a, t)"
    assert db.rows(f"SELECT colonnade.first(a, t), colonnade.last(a, t) FROM {rows}") == [(None, 3)]
    assert db.value(f"SELECT colonnade.last(a, t) FROM {rows} WHERE t IS NULL") is None
    assert db.value("SELECT colonnade.last(json '{}', now()) FROM generate_series(1, 2)") == {}


@pytest.mark.parametrize("mode", MODES)
def test_sketches_are_the_same_by_any_plan(sales, mode):
    sales.colonnade.set(**MODES[mode])
    counts = ", ".join(f"colonnade.approx_count_distinct({name})" for name in ("big", "url", "rate", "weight", "grade"))
    for rest in ("", "GROUP BY paid", "GROUP BY shop"):
        percentiles = "colonnade.approx_percentile(weight, 0.9), colonnade.approx_percentile(price, 0.5)"
        check(sales, f"SELECT {counts}, {percentiles} FROM sale {rest}", "Aggregate")


def test_error_of_distinct_counts(db):
    errors = db.column("""SELECT colonnade.approx_count_distinct(size::bigint * 1000000 + n) / size::float8 - 1
                          FROM (SELECT (1.3 ^ k)::int FROM generate_series(0, 48) k) s (size),
                            generate_series(1, size) n
                          GROUP BY size""")
    assert max(map(abs, errors)) < 0.025
    assert (sum(error**2 for error in errors) / len(errors)) ** 0.5 < 0.0081


@pytest.mark.parametrize(
    "value",
    [
        "ARRAY[v]",
        "to_jsonb(v)",
        "jsonb_build_object('a', ARRAY[v])",
        "(1, ARRAY[v])",
        "ARRAY[(1, v)]",
        "numrange(v, NULL)",
    ],
)
def test_numbers_inside_values_differ_by_sign(db, value):
    numbers = "unnest('{1, -1, -1.0, 0, -0, 2}'::numeric[]) v"
    assert db.value(f"SELECT colonnade.approx_count_distinct({value}) FROM {numbers}") == 4


def test_equal_values_count_once(db):
    assert db.value("SELECT colonnade.approx_count_distinct(v) FROM unnest('{1, 1.0, 1.00, NULL}'::numeric[]) v") == 1
    assert db.value("SELECT colonnade.approx_count_distinct(v) FROM unnest('{0, -0, NaN, NaN}'::float8[]) v") == 2
    assert db.value("SELECT colonnade.approx_count_distinct(1) WHERE false") == 0
    assert db.value("SELECT colonnade.approx_count_distinct((n % 3, n % 2)) FROM generate_series(1, 99) n") == 6
    with raises("undefined_function"):
        db.execute("SELECT colonnade.approx_count_distinct(json '1')")


@pytest.mark.parametrize("value", ["n", "-n", "exp(n / 50.0 - 200)", "(n - 9000) ^ 3", "n % 3", "1e308 / n"])
def test_error_of_percentiles(db, value):
    for fraction in (0, 0.001, 0.5, 0.99, 1):
        ((estimate, exact),) = db.rows(f"""
            SELECT colonnade.approx_percentile(v, {fraction}), percentile_disc({fraction}) WITHIN GROUP (ORDER BY v)
            FROM (SELECT ({value})::float8 FROM generate_series(1, 20000) n) s (v)""")
        assert estimate == pytest.approx(exact, rel=0.008, abs=0)


@pytest.mark.parametrize("fraction", ["-0.1", "1.1", "'NaN'"])
def test_fraction_out_of_range(db, fraction):
    with raises("numeric_value_out_of_range"):
        db.execute(f"SELECT colonnade.approx_percentile(1, {fraction})")


def test_gaps_are_filled_within_each_partition(db):
    rows = db.rows("""
        SELECT colonnade.locf(v) OVER w, colonnade.interpolate(v) OVER w, colonnade.interpolate(v, t) OVER w
        FROM (VALUES (1, 0::bigint, NULL), (1, 1, 10), (1, 2, NULL), (1, 11, 30), (1, 12, NULL), (2, 0, NULL)) s (k, t,
          v)
        WINDOW w AS (PARTITION BY k ORDER BY t) ORDER BY k, t""")
    assert rows == [(None,) * 3, (10, 10, 10), (10, 20, 12), (30, 30, 30), (30, None, None), (None,) * 3]


@pytest.mark.parametrize("mode", MODES)
def test_gap_filling_on_vectors(sales, mode):
    sales.colonnade.set(**MODES[mode])
    for gaps in ("id % 7 = 0", "id % 5000 = 2500"):
        for window in ("ORDER BY id", "PARTITION BY shop ORDER BY id DESC"):
            sql = f"""SELECT id, colonnade.locf(url) OVER w, colonnade.interpolate(price) OVER w,
                             colonnade.interpolate(price, at) OVER w
                      FROM (SELECT id, shop, at, CASE WHEN {gaps} THEN url END, CASE WHEN {gaps} THEN price END
                            FROM sale) s (id, shop, at, url, price) WINDOW w AS ({window})"""
            check(sales, sql, "Window")
