"""When vector nodes are chosen, what they skip, and what EXPLAIN says."""

import pytest

from support import needs_18, raises
from support.vectors import PARALLEL, SERIAL, check, load_sales

VECTORS = 100


@pytest.fixture
def events(db):
    db.set(**SERIAL)
    db.execute(f"""
        CREATE TABLE event (id int, token bigint, kind text) USING colonnade WITH (stripe_row_limit = 10240);
        INSERT INTO event SELECT n, hashint8extended(n, 0), 'kind ' || n / 20000
        FROM generate_series(1, {VECTORS * 1024}) n""")
    db.execute("VACUUM FULL ANALYZE event")
    return db


def has_vector_node(plan):
    return any(name.startswith("Colonnade") for name in plan.names)


@pytest.mark.parametrize(
    ("query", "most_read"),
    [
        ("SELECT count(*) FROM event WHERE id BETWEEN 5000 AND 6000", 2),
        ("SELECT count(*) FROM event WHERE id IN (7, 70000)", 2),
        ("SELECT count(*) FROM event WHERE kind = 'kind 2'", 31),
        ("SELECT id FROM event WHERE token = hashint8extended(777, 0)", 30),
        ("SELECT token FROM event ORDER BY id LIMIT 5", 1),
        ("SELECT token FROM event WHERE token > 0 ORDER BY id DESC LIMIT 5", 2),
        ("SELECT sum(token) FROM event JOIN (VALUES (9), (90000)) wanted (id) USING (id)", 2),
    ],
)
def test_vectors_are_skipped(events, query, most_read):
    scan = events.plan(query, analyze=True)["ColonnadeScan"]
    assert 0 < scan["Vectors Read"] <= most_read
    assert scan["Vectors Read"] + scan["Vectors Skipped"] == VECTORS


def test_workers_have_reported_when_their_statement_ends(events):
    events.set(**PARALLEL, parallel_leader_participation="off", stats_fetch_consistency="none")
    rows_read = "SELECT pg_stat_get_tuples_returned('event'::regclass)"
    events.execute("SELECT pg_stat_force_next_flush()")
    before = events.value(rows_read)
    for run in range(1, 20):
        assert events.plan("SELECT sum(token) FROM event", analyze=True)["Gather"]["Workers Launched"] > 0
        assert events.value(rows_read) - before == run * VECTORS * 1024


def test_explain_sums_over_workers(events):
    events.set(**PARALLEL, parallel_leader_participation="off")
    plan = events.plan("SELECT kind, sum(token) FROM event WHERE id > 51200 GROUP BY 1", analyze=True)
    scan = plan["ColonnadeScan"]
    assert scan["Parallel Aware"]
    assert (scan["Vectors Read"], scan["Vectors Skipped"]) == (50, 50)
    assert scan["Actual Rows"] * scan["Actual Loops"] == pytest.approx(51200)
    assert plan["ColonnadeAggregate"]["Group Key"] == ["event.kind"]


def test_a_top_n_that_can_skip_stays_serial(events):
    events.set(**PARALLEL | {"parallel_setup_cost": 40})
    assert "Gather Merge" not in events.plan("SELECT * FROM event WHERE kind || token LIKE '%777%' ORDER BY id LIMIT 3")


def test_explain_as_text(events):
    text = "\n".join(events.column("EXPLAIN SELECT max(md5(kind)) FROM event WHERE id > 5"))
    assert "Columns: id, kind" in text
    assert "Row by Row: md5(kind) (no vector kernel)" in text


def test_misjudged_joins_stay_vectorized(events):
    twice = "event a JOIN event b ON a.id = b.id AND a.token = b.token"
    assert "ColonnadeAggregate" in events.plan(f"SELECT a.kind, count(*) FROM {twice} GROUP BY 1 ORDER BY 1")
    assert "Nested Loop" not in events.plan(f"SELECT c.kind FROM {twice} JOIN event c ON c.id = a.id + b.id LIMIT 9")


def test_settings_turn_nodes_off(events):
    query = "SELECT count(*) FROM event WHERE id > 5"
    events.execute("CREATE INDEX ON event (id)")
    assert events.plan(query).names == ["ColonnadeAggregate", "ColonnadeScan"]
    events.set(enable_seqscan="off")
    assert "ColonnadeScan" not in events.plan(query)
    events.set(enable_seqscan="on", **{"colonnade.vectorize": "off"})
    assert not has_vector_node(events.plan(query))


def test_other_plans_stay(events):
    events.execute("CREATE INDEX ON event (token); CREATE TABLE plain AS TABLE event")
    for query in (
        "SELECT kind, count(*) FROM plain GROUP BY 1",
        "SELECT kind FROM event WHERE token = 5",
        "SELECT ctid FROM event",
        "SELECT event FROM event",
        "SELECT id FROM event FOR UPDATE",
        "SELECT count(*) FROM event TABLESAMPLE bernoulli (50)",
        "DELETE FROM event WHERE token = 5",
    ):
        assert not has_vector_node(events.plan(query)), query


def test_wide_rows_are_scanned_as_vectors(db):
    db.execute("CREATE TABLE wide USING colonnade AS SELECT repeat(md5(n::text), 9) FROM generate_series(1, 9000) n")
    db.execute("ANALYZE wide")
    assert db.plan("TABLE wide").names == ["ColonnadeScan"]


def test_no_jit(events):
    events.set(jit="on", jit_above_cost=0)
    assert "JIT" not in events.plan("SELECT sum(id) FROM event").explained


def test_cursors_scroll_and_update(events):
    with events.transaction():
        events.execute("DECLARE plain CURSOR FOR SELECT id FROM event WHERE id % 1000 = 0; MOVE 3 IN plain")
        assert events.value("FETCH PRIOR FROM plain") == 2000
        assert events.value("DELETE FROM event WHERE CURRENT OF plain RETURNING id") == 2000
        events.execute("DECLARE top CURSOR FOR SELECT id FROM event ORDER BY id DESC LIMIT 5; MOVE 3 IN top")
        assert events.value("FETCH PRIOR FROM top") == VECTORS * 1024 - 1
        events.execute("DECLARE groups CURSOR FOR SELECT id / 10 FROM event GROUP BY 1; MOVE 3 IN groups")
        assert len(events.rows("FETCH ALL FROM groups")) == VECTORS * 1024 // 10 + 1 - 3


def test_a_long_join_can_be_cancelled(events):
    events.set(statement_timeout="200ms")
    query = "SELECT sum(a.token % 3 + b.id) FROM event a JOIN event b USING (kind)"
    assert "ColonnadeHashJoin" in events.plan(query)
    with raises("query_canceled"):
        events.execute(query)


def test_functions_need_permission(events, connect, new_role):
    role = new_role()
    events.execute(f"GRANT SELECT ON event TO {role}; REVOKE ALL ON FUNCTION max(int), abs(int) FROM PUBLIC")
    for query in ("SELECT max(id) FROM event", "SELECT sum(abs(id)) FROM event"):
        with raises("insufficient_privilege"):
            connect(user=role).execute(query)


def test_partitions_are_pruned_at_run_time(twin):
    load_sales(twin, partitioned=True)
    twin.set(**SERIAL, plan_cache_mode="force_generic_plan")
    twin.execute("PREPARE totals (int) AS SELECT kind, sum(price) FROM sale WHERE id > $1 GROUP BY 1")
    assert len(check(twin, "EXECUTE totals (0)", "Aggregate").all("ColonnadeScan")) == 2
    assert len(check(twin, "EXECUTE totals (15000)", "Aggregate").all("ColonnadeScan")) == 1


def test_batches_pass_through_union_all(twin):
    load_sales(twin)
    union = "SELECT shop, price FROM sale UNION ALL SELECT id, price FROM sale"
    check(twin, f"SELECT shop / 10, count(price) FROM ({union}) twice GROUP BY 1", "Aggregate", "Project")


def test_explain_shows_time_memory_and_unsealed_rows(events):
    events.execute("INSERT INTO event VALUES (0, 0, 'new'), (0, 1, 'new')")
    events.set(**PARALLEL, parallel_leader_participation="off")
    plan = events.plan("SELECT token, count(*) FROM event GROUP BY 1", analyze=True)
    assert plan["ColonnadeScan"]["Unsealed Rows"] == 2
    assert plan["ColonnadeAggregate"]["Peak Memory"] > 500
    assert 0 < plan["ColonnadeAggregate"]["Own Time"] < plan["ColonnadeAggregate"]["Actual Total Time"]


@needs_18("hook for EXPLAIN")
@pytest.mark.parametrize(
    ("query", "node", "reason"),
    [
        ("SELECT max(id * random()) FROM event", "Aggregate", "max has no vector form"),
        ("SELECT id FROM event WHERE id < 900 ORDER BY token", "Sort", "few rows"),
    ],
)
def test_explain_says_why_a_node_is_not_vectorized(events, query, node, reason):
    assert reason in events.plan(query)[node]["Not Vectorized"]


def test_many_chained_ctes(events):
    chain = ", ".join(f"c{n + 1} AS (SELECT a.id + b.id AS id FROM c{n} a, c{n} b)" for n in range(40))
    first = "SELECT min(id) * 0 AS id FROM event"
    outer = "SELECT id FROM c40 WHERE 1 / (id + 1) < (SELECT count(*) + 2 FROM event WHERE token = c40.id)"
    assert events.value(f"WITH c0 AS ({first}), {chain} {outer} LIMIT 1") == 0
