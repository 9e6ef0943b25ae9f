"""Nodes aggregate, sort and filter their own rows, and the results are one server's."""

import pytest

from support import raises
from support.nodes import add_node, move, remote_sql
from support.vectors import MODES

SALES = """
    CREATE TABLE sales (day date NOT NULL, at timestamptz, shop int, small smallint, big bigint, price numeric(6, 2),
                        rate numeric, weight float8, light real, wait interval, kind varchar(9), paid bool)
      PARTITION BY RANGE (day);
    CREATE TABLE old PARTITION OF sales FOR VALUES FROM (MINVALUE) TO ('2026-03-01') PARTITION BY RANGE (day);
    CREATE TABLE none PARTITION OF old FOR VALUES FROM (MINVALUE) TO ('2026-01-01');
    CREATE TABLE winter PARTITION OF old FOR VALUES FROM ('2026-01-01') TO ('2026-03-01');
    CREATE TABLE march PARTITION OF sales FOR VALUES FROM ('2026-03-01') TO ('2026-04-01');
    CREATE TABLE later (gone int, LIKE winter); ALTER TABLE later DROP gone;
    ALTER TABLE sales ATTACH PARTITION later DEFAULT;
    INSERT INTO sales
    SELECT date '2026-01-01' + n / 50, timestamptz '2026-01-01+00' + n * interval '29 min', nullif(n % 40, 7), n % 300,
           n::bigint << 50, n * 7 % 9999 + 0.25, round(n % 5, n % 3 * (n % 5 = 2)::int), nullif(n % 90, 3) / 4.0,
             n % 16, n * interval '1 h',
           (ARRAY['Zoe', 'adam', 'Bea', NULL])[1 + n % 4], n % 3 = 0
    FROM generate_series(1, 6000) n;
    CREATE TABLE shops AS SELECT n % 50 AS shop, 'town ' || n % 6 AS town FROM generate_series(1, 60) n;
    ANALYZE"""
NUMBERS = ["shop", "small", "big", "price", "rate", "weight", "light"]
SUMMARIES = [
    *(
        f"SELECT count({c}), sum({c}), avg({c}), min({c}), max({c}), var_samp({c}), stddev_pop({c}) FROM sales"
        for c in NUMBERS
    ),
    "SELECT count(*), avg(wait), sum(wait), min(kind), max(at), bool_and(paid), count(kind) FROM sales WHERE shop > 3",
    "SELECT count(*), sum(shop), avg(price), stddev(weight) FROM sales WHERE shop > 99",
    "SELECT count(*) FROM sales WHERE shop > 99 GROUP BY 1 + 0",
    "SELECT kind, paid, sum(price * (1 - rate)) FROM sales GROUP BY 1, 2 HAVING count(*) > 9 ORDER BY 3 LIMIT 3",
    "SELECT kind, count(*) FILTER (WHERE paid), avg(100 / shop) FILTER (WHERE shop <> 0) FROM sales GROUP BY 1",
    "SELECT shop % 3, kind, grouping(shop % 3), sum(coalesce(shop, 9)) FROM sales GROUP BY CUBE (1, 2)",
    "SELECT paid, count(DISTINCT shop), count(DISTINCT rate), sum(DISTINCT small / 7), count(*) FROM sales GROUP BY 1",
    "SELECT DISTINCT kind, shop / 10 FROM sales",
    "SELECT kind, sum(sum(price)) OVER (ORDER BY kind) FROM sales GROUP BY 1",
    "SELECT town, sum(price), count(*), count(DISTINCT kind), max(town) FROM sales JOIN shops USING (shop) GROUP BY 1",
    "SELECT town, avg(small) FILTER (WHERE town > 'town 2') FROM sales LEFT JOIN shops USING (shop) GROUP BY 1",
    "SELECT town, count(*) FROM sales, shops WHERE small > 999 GROUP BY 1",
    "SELECT count(*) FROM sales WHERE day > current_date - 99999 AND at < now() + interval '900 years'",
    """SELECT (SELECT sum(price) FROM sales WHERE sales.shop = shops.shop AND day > date '2026-03-20' - shops.shop)
       FROM shops""",
]
BUCKETS = ["date_trunc('day', at)", "at::date", "extract(hour FROM at)", "date_part('epoch', at)::int8 / 99999"]
BUCKETS += ["date_trunc('month', day)", "date_trunc('week', day::timestamp)", "at > day", "at AT TIME ZONE 'UTC' < at"]


@pytest.fixture
def sales(twin, server, new_database):
    """Three partitions are on one node, and `later` is here."""
    twin.node = new_database()()
    twin.execute(SALES)
    add_node(twin.colonnade, server, twin.node.info.dbname, "PUBLIC")
    move(twin.colonnade, "none", "winter", "march")
    twin.execute("ANALYZE sales")
    return twin


def sent(twin, sql, words):
    twin.execute(sql, tolerance=1e-9)
    statements = remote_sql(twin.colonnade, sql)
    return statements and all(any(word in statement for word in words) for statement in statements)


def is_summarized(twin, sql):
    return sent(twin, sql, ["GROUP BY", "HAVING"])


@pytest.mark.parametrize("mode", MODES)
def test_aggregates(sales, mode):
    sales.colonnade.set(**MODES[mode])
    for sql in SUMMARIES:
        assert is_summarized(sales, sql), sql


def test_one_query_for_a_node_and_a_stage_for_what_is_here(sales):
    plan = sales.plan("SELECT kind, avg(price) FROM sales GROUP BY 1", analyze=True)
    (scan,) = plan.all("Foreign Scan")
    assert (scan["Actual Rows"], scan["Async Capable"], plan["ColonnadeStage"]["Actual Rows"]) == (4, True, 4)


def test_partitions_are_still_pruned_at_the_start(sales):
    sales.set(plan_cache_mode="force_generic_plan")
    sales.execute("PREPARE p (date) AS SELECT kind, count(*) FROM sales WHERE day >= $1 GROUP BY 1")
    assert is_summarized(sales, "EXECUTE p ('2026-03-09')")
    assert "winter" not in str(remote_sql(sales.colonnade, "EXECUTE p ('2026-03-09')"))


def test_time_is_that_of_the_sessions_zone(sales):
    sales.set(plan_cache_mode="force_generic_plan")
    for number, bucket in enumerate(BUCKETS):
        sales.execute(f"PREPARE p{number} AS SELECT {bucket}, count(*) FROM sales GROUP BY 1")
        for zone in ("Europe/Lisbon", "CET", "Asia/Kathmandu", "-7", "UTC+3"):
            sales.set(timezone=zone)
            assert is_summarized(sales, f"EXECUTE p{number}"), bucket


def test_what_a_summary_would_change_stays_here(sales):
    sales.execute("CREATE FUNCTION odd(n int) RETURNS bool LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN n % 2 = 1; END'")
    for sql in (
        "SELECT sum(100 / shop) FROM sales JOIN shops USING (shop) WHERE town <> 'town 0' AND town <> 'town 2'",
        """SELECT paid, count(DISTINCT rate::text), count(DISTINCT rate) FILTER (WHERE scale(rate) = 1) FROM sales
           GROUP BY 1""",
        "SELECT odd(shop), count(*), avg(weight), stddev(weight), sum(price) FILTER (WHERE paid) FROM sales GROUP BY 1",
        "SELECT count(*), sum(small) FROM sales WHERE odd(shop)",
        "SELECT count(*), count(price) FROM shops LEFT JOIN sales USING (shop)",
        "SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY price), count(*) FROM sales",
        "SELECT sum(length(town)), count(*) FROM sales JOIN shops USING (shop)",
        "SELECT tableoid::regclass, count(*) FROM sales GROUP BY 1",
        "SELECT count(*) FROM sales WHERE CASE WHEN shop > 99 THEN current_setting('no.such') = kind ELSE true END",
    ):
        sales.execute(sql, tolerance=1e-9)


def test_types_and_texts_that_postgres_fdw_would_keep_here(twin, server, new_database):
    types = "CREATE TYPE state AS ENUM ('new', 'paid', 'NULL'); CREATE DOMAIN amount AS int CHECK (VALUE >= 0)"
    node = new_database()()
    node.execute(types)
    twin.execute(f"""{types};
        CREATE TABLE orders (id int, state state, amount amount, doc jsonb, at timestamptz, tiny float8,
          past state[] DEFAULT '{{new}}',
          code text GENERATED ALWAYS AS (CASE WHEN id % 4 = 2 THEN '7' ELSE 'no' END) STORED)
          PARTITION BY RANGE (id);
        CREATE TABLE early PARTITION OF orders FOR VALUES FROM (0) TO (700);
        CREATE TABLE late PARTITION OF orders DEFAULT;
        INSERT INTO orders
        SELECT n, (enum_range(NULL::state))[n % 4], n % 9, jsonb_build_object('city', 'City ' || n % 5, 'n', n % 7),
               timestamptz '2026-09-29' + n * interval '17 min', CASE n WHEN 9 THEN 5e-324 ELSE 0 END
        FROM generate_series(1, 999) n;
        CREATE FUNCTION odd(n int) RETURNS bool LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN n % 2 = 1; END'""")
    add_node(twin.colonnade, server, node.info.dbname, "PUBLIC")
    move(twin.colonnade, "early")
    twin.execute("ALTER TYPE state ADD VALUE 'lost' BEFORE 'new'")
    node.execute("ALTER TYPE state ADD VALUE 'lost'")
    twin.set(timezone="Australia/Lord_Howe")
    for sql in (
        "SELECT state::text, count(state), sum(amount), max(amount), avg(tiny) FROM orders GROUP BY state",
        "SELECT count(*) FILTER (WHERE state <> 'lost') FROM orders WHERE amount > 2 GROUP BY amount",
        "SELECT count(DISTINCT state) FROM orders WHERE state IN ('NULL', 'paid') OR state IS NULL",
        "SELECT upper(doc ->> 'city'), sum((doc ->> 'n')::int), min(doc ->> 'city') FROM orders GROUP BY 1",
        "SELECT amount::text || state::text, count(*) FROM orders WHERE doc ->> 'city' LIKE '%3' GROUP BY 1",
        "SELECT to_char(at, 'YYYY-MM'), odd(id % 10), count(*) FROM orders GROUP BY ROLLUP (1, 2)",
        "SELECT to_char(at, 'DD HH24'), count(*) FROM orders GROUP BY 1",
        "SELECT to_char(at, 'MI TZ'), count(*) FILTER (WHERE state = ANY (past)) FROM orders GROUP BY 1",
    ):
        assert is_summarized(twin, sql), sql
    assert sent(twin, "SELECT id FROM orders WHERE state = 'paid' ORDER BY id DESC LIMIT 400", ["LIMIT"])
    assert sent(twin, "SELECT id FROM orders WHERE doc ->> 'city' = 'City 1' FOR UPDATE", ["City 1"])
    for sql in (
        "SELECT min(state)::text, count(*) FROM orders WHERE state < 'paid'",
        "SELECT id FROM orders WHERE (state = 'paid' AND amount::text = '3') OR odd(id)",
        "SELECT count(*) FROM orders WHERE state = 'paid' AND code::int > 5",
        "SELECT count(*) FROM orders WHERE nullif(code, 'no') IS NOT NULL AND code::int > 5",
        "UPDATE orders SET amount = 1 WHERE state = 'new'",
        "DELETE FROM orders WHERE doc ->> 'n' = '3'",
        "SELECT orders::text FROM orders",
    ):
        twin.execute(sql)
    twin.colonnade.execute("ALTER TYPE state RENAME VALUE 'new' TO 'open'")
    with raises("invalid_text_representation"):
        twin.colonnade.execute("DELETE FROM orders WHERE state <> 'open'")


@pytest.fixture
def guarded(twin, server, new_database):
    """Its first row fails any cast of `note` and any division by `n`."""
    twin.execute("""
        CREATE TABLE t (id int, at timestamptz, note text, n int) PARTITION BY RANGE (id);
        CREATE TABLE early PARTITION OF t FOR VALUES FROM (0) TO (10);
        INSERT INTO t VALUES (1, '2026-01-08 12:00+00', 'no', 0), (2, '2026-01-09 12:00+00', '7', 5)""")
    add_node(twin.colonnade, server, new_database()().info.dbname, "PUBLIC")
    move(twin.colonnade, "early")
    return twin


@pytest.mark.parametrize(
    ("condition", "runs_on_node"),
    [
        ("at::date = '2026-01-09' AND note::int > 5", True),
        ("extract(day FROM at) = 9 AND note::int > 5 AND 100 / (note::int - 1) > 5", True),
        ("abs(n) + id > id AND 100 / n > (SELECT 2) * 2 + 1", True),
        ("id * 0 = (SELECT 0) AND n + 0 = 5 AND 1 / n = 0", True),
        ("nullif(n, 0) IS NOT NULL AND 100 / n > 5", False),
        ("greatest(n, 0) > 0 AND 100 / n > 5 AND id > 0", False),
    ],
)
def test_what_can_fail_stays_behind_its_guard(guarded, condition, runs_on_node):
    assert guarded.execute(f"SELECT id FROM t WHERE {condition}") == [("2",)]
    assert bool(is_summarized(guarded, f"SELECT count(*) FROM t WHERE {condition}")) == runs_on_node
    guarded.execute(f"SELECT id FROM t WHERE {condition} ORDER BY 100 / n")
    guarded.execute(f"SELECT id FROM t WHERE {condition} ORDER BY 100 / n LIMIT 1")
    guarded.execute(f"SELECT min(100 / n) FROM t WHERE {condition}")
    guarded.execute(f"DELETE FROM t WHERE {condition}")


def test_a_policy_keeps_its_guards(guarded, new_role):
    """Otherwise the error would quote the hidden note."""
    role = new_role()
    guarded.execute(f"""ALTER TABLE t ENABLE ROW LEVEL SECURITY; GRANT SELECT ON t TO {role};
                        CREATE POLICY p ON t USING (at::date = '2026-01-09' AND note::int > 5); SET ROLE {role}""")
    assert guarded.execute("SELECT id FROM t") == [("2",)]
    assert guarded.execute("SELECT count(*) FROM t") == [("1",)]


@pytest.mark.parametrize("estimates", [False, True])
def test_a_join_keeps_its_guards(guarded, estimates):
    guarded.colonnade.execute(f"ALTER SERVER n1 OPTIONS (use_remote_estimate '{estimates}')")
    for condition in (
        "nullif(a.n, b.n) IS NOT NULL AND 100 / (a.n - b.n) > 5",
        "(a.at::date > b.at::date) AND a.note::int > b.n",
        "a.n + b.n + 0 > 0 AND 1 / (a.n + b.n) = 0 AND a.id = b.id",
        "a.id * b.id > (SELECT 1) * 2 - 1 AND 100 / (a.n + b.n) > 1",
    ):
        for join in ("JOIN", "LEFT JOIN"):
            guarded.compare(f"SELECT a.id, b.id FROM early a {join} early b ON {condition}")
        guarded.compare(f"SELECT id FROM early a WHERE EXISTS (SELECT FROM early b WHERE {condition})")


def test_having_keeps_its_guards_and_plain_conditions_need_none(guarded):
    guarded.execute("SELECT id FROM early GROUP BY id HAVING nullif(sum(n), 0) IS NOT NULL AND 100 / sum(n) > 5")
    guarded.execute("SELECT min(100 / n) FROM t WHERE at::date = '2026-01-09'")
    for first in ("n > 0", "n = 5"):
        assert not sent(guarded, f"SELECT id FROM t WHERE {first} AND at >= current_date - 7", ["CASE"])


def test_collations_that_a_node_would_not_derive(twin, server, new_database):
    blind = "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
    node = new_database()()
    node.execute(blind)
    twin.execute(f"""{blind};
        CREATE TABLE t (n int, a text COLLATE blind, b text COLLATE "C", c text COLLATE "POSIX") PARTITION BY LIST (n);
        CREATE TABLE there PARTITION OF t DEFAULT; INSERT INTO t VALUES (1, 'a', 'a', 'a'), (2, 'A', 'a', 'b')""")
    add_node(twin.colonnade, server, node.info.dbname, "PUBLIC")
    move(twin.colonnade, "there")
    for test in ("""CASE a COLLATE "C" WHEN 'a' THEN true END""", 'b = c COLLATE "C"', "a = 'a'", 'a = b COLLATE "C"'):
        twin.execute(f"SELECT count(*) FROM t WHERE {test}")


def test_fixed_values_in_any_place(sales):
    for sql in (
        "SELECT min(day), max(at) FROM sales WHERE at > now() - interval '900 years'",
        "SELECT (SELECT max(big) FROM winter WHERE at >= date '2026-01-05' AND shop = shops.shop) FROM shops",
        "SELECT count(*) FROM sales WHERE json_value(to_jsonb(shop), '$.z' DEFAULT current_user::text ON EMPTY) <> ''",
        "SELECT count(*) FROM sales WHERE at < date '300000-01-01'",
        "SELECT sum(shop * current_setting('no.such')::int) FROM sales WHERE shop > 999",
    ):
        sales.execute(sql)
    assert is_summarized(sales, "SELECT count(*) FROM sales WHERE kind = current_user OR shop = 3")


def test_top_rows(sales):
    for sql in (
        "SELECT big, kind FROM sales ORDER BY price DESC, big LIMIT 7",
        "SELECT * FROM sales WHERE paid ORDER BY shop * 2 NULLS FIRST, big DESC OFFSET 20 LIMIT 3",
        "SELECT day FROM sales ORDER BY day LIMIT 60",
    ):
        assert sent(sales, sql, ["LIMIT"]), sql
    assert all(
        scan["Async Capable"] for scan in sales.plan("SELECT FROM sales ORDER BY price LIMIT 3").all("Foreign Scan")
    )
    for sql in (
        "SELECT big FROM sales ORDER BY shop FETCH FIRST 3 ROWS WITH TIES",
        "SELECT big FROM sales WHERE to_char(at, 'DD') = '09' ORDER BY big LIMIT 3",
        "SELECT big FROM sales JOIN shops USING (shop) WHERE town = 'town 3' ORDER BY big LIMIT 3",
    ):
        assert not sent(sales, sql, ["LIMIT"]), sql


def test_keys_of_a_small_table_filter_the_rows(sales):
    for sql in (
        "SELECT big, town FROM sales JOIN shops USING (shop) WHERE town = 'town 3'",
        "SELECT sum(price) FROM sales WHERE shop IN (SELECT shop FROM shops WHERE town = 'nowhere')",
    ):
        assert sent(sales, sql, ["= ANY ($1"]), sql
    sales.execute("CREATE TABLE noons AS SELECT timestamp '2026-01-09' AS noon; ANALYZE noons")
    assert not sent(sales, "SELECT big FROM sales JOIN noons ON day = noon", ["ANY"])
    assert not sent(sales, "SELECT big FROM sales s LEFT JOIN shops p ON s.shop = p.shop AND town = 'town 3'", ["ANY"])


def test_row_security(sales, new_role):
    sales.execute(f"""GRANT SELECT ON sales, shops TO {(role := new_role())};
                      ALTER TABLE sales ENABLE ROW LEVEL SECURITY;
                      CREATE POLICY own ON sales USING (shop > current_setting('app.least')::int);
                      SET app.least = 0; SET ROLE {role}""")
    assert is_summarized(sales, "SELECT kind, sum(100 / shop) FROM sales GROUP BY 1")
    assert sent(sales, "SELECT big FROM sales ORDER BY shop, big LIMIT 5", ["LIMIT"])
    assert not is_summarized(sales, "SELECT count(*) FROM sales WHERE 100 / shop > 3")


def test_a_node_uses_its_workers(sales):
    settings = {"parallel_setup_cost": 0, "parallel_tuple_cost": 0, "debug_parallel_query": "on"}
    sales.colonnade.execute(f"""ALTER SERVER n1 OPTIONS (SET options '-c colonnade.fetch_bytes=900
                                {" ".join(f"-c {name}={value}" for name, value in settings.items())}')""")
    assert is_summarized(sales, "SELECT big, count(*) FROM sales GROUP BY 1")
    with sales.colonnade.transaction(), sales.heap.transaction():
        sales.execute("DELETE FROM sales WHERE shop = 3")
        assert is_summarized(sales, "SELECT shop, sum(price) FROM sales GROUP BY 1")
    sales.node.execute("""DROP TABLE none; CREATE TABLE one AS SELECT 1;
        CREATE FUNCTION is_worker() RETURNS bool STABLE PARALLEL SAFE
          RETURN pg_backend_pid() IN (SELECT pid FROM pg_stat_activity WHERE backend_type = 'parallel worker');
        CREATE VIEW none AS SELECT date '2020-01-01' AS day, is_worker() AS paid FROM one""")
    assert sales.colonnade.rows("SELECT paid, count(*) FROM sales WHERE day < '2021-01-01' GROUP BY 1") == [(True, 1)]


def test_indexes_of_the_parent_reach_the_node(sales):
    indexes = "SELECT split_part(indexdef, ' USING ', 2) FROM pg_indexes WHERE tablename = 'winter' ORDER BY 1"
    sales.execute("""CREATE INDEX "a USING b" ON sales (lower(kind)) WHERE paid; CREATE INDEX ON old (shop);
                     CREATE INDEX ON ONLY sales (big)""")
    assert sales.node.column(indexes) == sales.heap.column(indexes) != []
    sales.execute('DROP INDEX "a USING b"; ALTER TABLE sales ALTER shop TYPE bigint, DROP wait')
    assert sales.node.column(indexes) == sales.heap.column(indexes) == ["btree (shop)"]
    for statement in (
        "SET timezone = 'Asia/Tokyo'; CREATE INDEX late ON sales (shop) WHERE at > '2026-02-01'",
        "DROP INDEX late",
        "CREATE INDEX ON sales (shop)",
        "CREATE INDEX twice ON sales (shop); CREATE INDEX thrice ON old (shop)",
        "DROP INDEX twice, thrice",
        "CREATE INDEX alone ON ONLY sales (shop); DROP INDEX alone",
        "ALTER TABLE old DETACH PARTITION winter; CREATE INDEX ON old (paid)",
        "ALTER TABLE old ATTACH PARTITION winter FOR VALUES FROM ('2026-01-01') TO ('2026-03-01')",
    ):
        sales.execute(statement)
        assert len(sales.node.column(indexes)) == len(sales.heap.column(indexes)), statement
    sales.execute("ALTER TABLE sales RENAME small TO little")
    with raises("feature_not_supported"):
        sales.colonnade.execute("CREATE INDEX ON sales (little)")
    sales.colonnade.execute("CREATE INDEX ON sales USING colonnade_rollup (kind) INCLUDE (price)")
    sql = "SELECT kind, avg(price) FROM sales GROUP BY 1"
    assert is_summarized(sales, sql)
    assert "ColonnadeRollupScan" in sales.plan(sql)
    assert "ColonnadeRollupScan" in sales.node.plan(remote_sql(sales.colonnade, sql)[0])


def test_partition_comes_back_or_goes_on(sales, server, new_database):
    db, other = sales.colonnade, new_database()()
    sales.node.execute("ALTER TABLE winter ADD PRIMARY KEY (big), SET (order_by = 'shop')")
    sales.heap.execute("ALTER TABLE winter ADD PRIMARY KEY (big)")
    sales.execute("""CREATE INDEX ON sales (small); ALTER TABLE sales RENAME small TO little;
                     ALTER TABLE sales RENAME shop TO small; ALTER TABLE sales ADD CHECK (little > 9) NOT VALID;
                     CREATE VIEW cold AS TABLE winter; GRANT SELECT ON winter TO PUBLIC""")
    described = """SELECT relacl, conname, convalidated, (SELECT count(*) FROM pg_index WHERE indrelid = c.oid)
                   FROM pg_class c JOIN pg_constraint ON conrelid = c.oid WHERE relname = 'winter' AND contype <> 'n'"""
    db.execute("SELECT colonnade.move_partition('winter', NULL)")
    for sql in ("TABLE cold", "TABLE sales", described):
        sales.execute(sql)
    assert db.value("SELECT value FROM colonnade.options('winter') WHERE name = 'order_by'") == "small"

    db.execute("SELECT colonnade.add_node('n2', %s, dbname => %s)", [str(server.folder), other.info.dbname])
    db.execute("CREATE USER MAPPING FOR PUBLIC SERVER n2 OPTIONS (user 'postgres')")
    db.execute("SELECT colonnade.move_partition('march', 'n2')")
    sales.node.execute("DROP TABLE winter, march")
    sales.execute("TABLE sales")
    assert other.value("SELECT count(*) FROM march") == 31 * 50


def test_the_way_back_loses_nothing(sales):
    db = sales.colonnade
    sales.execute("ALTER TABLE sales ADD tags text[] DEFAULT '{NULL}'; CREATE INDEX ON sales (shop)")
    db.execute("BEGIN; DELETE FROM sales WHERE shop = 3")
    with raises("object_in_use"):
        db.execute("SELECT colonnade.move_partition('winter', NULL)")
    db.execute("ROLLBACK; CREATE TABLE winter_shop_idx (); SET array_nulls = off")
    db.execute("SELECT colonnade.move_partition(p, NULL) FROM unnest('{winter, march}'::regclass[]) p")
    sales.execute("TABLE sales")


def test_a_round_trip_keeps_what_belongs_to_the_partition(sales):
    sales.execute("""ALTER TABLE later ALTER big SET NOT NULL, ADD CONSTRAINT own_key UNIQUE (big), SET UNLOGGED;
                     ALTER TABLE later REPLICA IDENTITY USING INDEX own_key; CREATE INDEX by_shop ON later (shop);
                     COMMENT ON INDEX by_shop IS 'it''s'; COMMENT ON CONSTRAINT own_key ON later IS 'key'""")
    for node in ("n1", None):
        sales.colonnade.execute("SELECT colonnade.move_partition('later', %s)", [node])
    sales.execute("TABLE later")
    sales.execute("""SELECT relpersistence, relreplident, indisreplident, obj_description(indexrelid, 'pg_class'),
                       (SELECT obj_description(oid, 'pg_constraint') FROM pg_constraint WHERE conindid = indexrelid)
                     FROM pg_class JOIN pg_index ON indrelid = oid WHERE oid = 'later'::regclass""")


def test_rows_travel_as_compressed_columns(db):
    db.execute(
        "BEGIN; DECLARE c CURSOR FOR SELECT n, 'é' || n % 3, ARRAY[n], NULL::date FROM generate_series(1, 900) n"
    )
    pack = db.value("SELECT colonnade._pack_rows('c', 1000000)")
    unpack = "SELECT * FROM colonnade._unpack_rows(%s) AS (n int, t text, a int[], d date)"
    assert db.rows(unpack, [pack]) == [(n, f"é{n % 3}", [n], None) for n in range(1, 901)]
    assert len(pack) < 900 * 8
    db.execute("COMMIT")
    with raises("invalid_binary_representation"):
        db.execute(unpack.replace("n int", "n smallint"), [pack])
    for damaged in (pack[:-9], b"", b"x" * 99):
        with raises("invalid_binary_representation"):
            db.execute(unpack, [damaged])
