"""Random statements against a heap twin. `QUERY_SEEDS=100` tries more seeds, and `FIRST_SEED=500` other ones.

With `REPORT_SLOW=file`, each statement that takes over three times heap's time with the usual settings is noted there.
"""

import os
import random
import time
from pathlib import Path

import psycopg
import pytest

from support.faults import hits, inject
from support.nodes import add_node, move, remote_sql
from support.random_sql import StatementMaker, load_tables
from support.vectors import MODES, PARALLEL, SERIAL, TIGHT

STATEMENTS_PER_SEED = 60
FIRST_SEED = int(os.environ.get("FIRST_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("QUERY_SEEDS", "4")))
# Heap would take too long over a statement that its planner prices higher.
MOST_COST = 150_000
LEAST_REPORTED_SECONDS = 0.002
SWITCHES = {
    "enable_hashagg": 0.1,
    "enable_hashjoin": 0.05,
    "enable_mergejoin": 0.15,
    "enable_indexscan": 0.05,
    "enable_partitionwise_join": 0.7,
    "enable_partitionwise_aggregate": 0.7,
    "parallel_leader_participation": 0.25,
}


def prepared(twin, statement):
    """What runs the statement, with its arguments."""
    if not statement.arguments:
        return statement.sql
    types = twin.heap.value(f"SELECT concat_ws(', ', {', '.join(f'pg_typeof({a})' for a in statement.arguments)})")
    twin.execute(f"DEALLOCATE ALL; PREPARE fuzzed ({types}) AS {statement.sql}")
    return f"EXECUTE fuzzed ({', '.join(statement.arguments)}) -- {statement.sql}"


def is_affordable(session, sql):
    try:
        return session.plan(sql).nodes[0]["Total Cost"] < MOST_COST
    except (psycopg.DataError, psycopg.NotSupportedError):  # A constant overflows, or a full join has no key left.
        return False


def choose_settings(twin, rng, statement):
    twin.set(plan_cache_mode=rng.choice(["force_generic_plan", "force_custom_plan"]))
    is_free = not statement.is_sequential
    # Grouping by a sort would change the order in which the input and the aggregates draw from a sequence.
    twin.set(enable_sort=is_free or "GROUP BY" not in statement.sql)
    twin.colonnade.set(**rng.choice([*MODES.values(), SERIAL | TIGHT, PARALLEL | TIGHT]) if is_free else SERIAL)
    twin.colonnade.set(**{name: not (is_free and rng.random() < share) for name, share in SWITCHES.items()})


def compare_script(twin, statement, sql):
    twin.execute("BEGIN")
    for step in statement.script:
        run = twin.compare if statement.is_sequential else twin.execute
        outcome = run(step.replace("{}", sql), ordered=step.startswith("FETCH"))
        if statement.is_sequential and outcome.error:
            break
    twin.execute("ROLLBACK")


def seconds_for(session, sql):
    def once():
        with session.transaction(force_rollback=True):
            start = time.perf_counter()
            session.execute(f"EXPLAIN (ANALYZE, TIMING off) {sql}")
            return time.perf_counter() - start

    return min(once(), once())


def report_if_slow(twin, sql, report):
    twin.colonnade.set(**SERIAL, **dict.fromkeys(SWITCHES, "on"))
    twin.execute("DISCARD PLANS")
    heap, colonnade = seconds_for(twin.heap, sql), seconds_for(twin.colonnade, sql)
    if colonnade > 3 * heap + LEAST_REPORTED_SECONDS:
        with report.open("a") as out:
            print(f"-- {colonnade * 1000:.1f} ms, on heap {heap * 1000:.1f} ms\n{sql};", file=out)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_statements(server, twin, new_role, seed):
    reader = new_role()
    load_tables(twin, reader, server.make_folder(reader), partitioned=seed % 2 == 1)
    twin.set(**SERIAL, timezone=["UTC", "Europe/Lisbon"][seed // 2 % 2], role=reader)
    vectorized = 0
    for number in range(STATEMENTS_PER_SEED):
        rng = random.Random(f"{seed} {number}")
        statement = StatementMaker(rng, parameters=False).statement()
        choose_settings(twin, rng, statement)
        sql = prepared(twin, statement)
        if not is_affordable(twin.heap, sql):
            continue
        vectorized += "ColonnadeScan" in twin.plan(sql)
        compare_script(twin, statement, sql)
        if "REPORT_SLOW" in os.environ and not statement.is_sequential:
            report_if_slow(twin, sql, Path(os.environ["REPORT_SLOW"]))
    assert vectorized > STATEMENTS_PER_SEED / 2


@pytest.mark.parametrize("seed", SEEDS[::4])
def test_random_queries_that_leave_work_out(server, twin, new_role, seed):
    load_tables(twin, reader := new_role(), server.make_folder(reader), partitioned=False)
    # Texts that repeat, for a large dictionary. Those of `ledger` get none.
    twin.execute("UPDATE sale SET url = ledger.url FROM ledger WHERE ledger.id = sale.id / 3")
    twin.execute("VACUUM FULL ledger, sale")
    for sign, make in (
        ("Key Bands", StatementMaker.banded),
        ("Partitions by", StatementMaker.stretched),
        ("First Groups", StatementMaker.limited),
        ("Rows Searched Compressed", lambda maker: maker.searched("ledger")),
        ("Rows Searched Compressed", lambda maker: maker.searched("sale")),
        ("Vectors Summarized", StatementMaker.summed),
    ):
        taken = 0
        for number in range(STATEMENTS_PER_SEED // 4):
            rng = random.Random(f"{sign} {seed} {number}")
            maker = StatementMaker(rng, parameters=False)
            sql = maker.canonical(make(maker))
            twin.colonnade.set(**rng.choice([SERIAL, PARALLEL]) | TIGHT)
            if is_affordable(twin.heap, sql):
                twin.execute(sql)
                taken += any(node.get(sign) for node in twin.plan(sql, analyze=True).nodes)
        assert taken > 0, sign


@pytest.mark.parametrize("seed", SEEDS[::4])
def test_random_statements_with_shortcuts_that_explain_does_not_show(server, twin, new_role, seed):
    load_tables(twin, reader := new_role(), server.make_folder(reader), partitioned=False)
    for shortcut, make in (
        ("words in steps", StatementMaker.spilled),
        ("numerics left as bytes", StatementMaker.carried),
        ("empty scan ended", StatementMaker.sought),
        ("rows of one item", StatementMaker.second_write),
        ("idle states dropped", StatementMaker.second_write),
    ):
        inject(twin.colonnade, shortcut, "nothing")
        for number in range(2 * STATEMENTS_PER_SEED):
            if number >= STATEMENTS_PER_SEED // 4 and hits(twin.colonnade) > 0:
                break
            rng = random.Random(f"{shortcut} {seed} {number}")
            statement = make(StatementMaker(rng, parameters=False))
            twin.colonnade.set(**rng.choice([*MODES.values(), SERIAL | TIGHT, PARALLEL | TIGHT]))
            if is_affordable(twin.heap, statement.sql):
                compare_script(twin, statement, statement.sql)
        assert hits(twin.colonnade) > 0, shortcut


@pytest.mark.parametrize("seed", SEEDS[::4])
def test_random_queries_with_partitions_on_a_node(server, twin, new_role, new_database, seed):
    reader, db = new_role(), twin.colonnade
    load_tables(twin, reader, server.make_folder(reader), partitioned=True)
    add_node(db, server, new_database()().info.dbname, "PUBLIC")
    partitions = db.column("SELECT relid::text FROM pg_partition_tree('sale') WHERE isleaf ORDER BY 1")
    move(db, *partitions[seed // 4 % 2 :])
    db.execute("ANALYZE sale")
    twin.set(**SERIAL, timezone="Europe/Lisbon", role=reader)
    summarized = 0
    for number in range(2 * STATEMENTS_PER_SEED):
        rng = random.Random(f"nodes {seed} {number}")
        maker = StatementMaker(rng, parameters=False)
        statement = maker.query() if number % 8 else maker.rescanned()
        choose_settings(twin, rng, statement)
        if " sale " in statement.sql and is_affordable(twin.heap, statement.sql) and is_affordable(db, statement.sql):
            twin.execute(statement.sql)
            summarized += any("GROUP BY" in sql or "HAVING" in sql for sql in remote_sql(db, statement.sql))
    assert summarized > 0
