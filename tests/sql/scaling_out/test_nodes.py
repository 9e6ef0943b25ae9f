"""colonnade.add_node() and move_partition(). Most tests take another database of the same server for the node."""

import pytest

from support import Pending, blocked, raises, wait_until
from support.nodes import add_node, move

SALES = """
    CREATE TABLE sales (day int NOT NULL, amount numeric CHECK (amount >= 0), note text)
        PARTITION BY RANGE (day) USING colonnade WITH (compression = lz4);
    CREATE TABLE early PARTITION OF sales FOR VALUES FROM (0) TO (10) WITH (encode_effort = fast, fillfactor = 90);
    CREATE TABLE late PARTITION OF sales FOR VALUES FROM (10) TO (20) USING heap;
    INSERT INTO sales SELECT i % 20, i / 4.0, nullif(md5(i::text), md5('7')) FROM generate_series(1, 4000) i"""
ANY_TRIGGER = "EXECUTE FUNCTION suppress_redundant_updates_trigger()"
MOVE = "SELECT colonnade.move_partition('early', 'n1')"


def contents(db, table="sales"):
    return sorted(db.column(f"SELECT t::text FROM {table} t"))


def is_foreign(db, table="early"):
    return db.value("SELECT relkind = 'f' FROM pg_class WHERE oid = %s::regclass", [table])


@pytest.fixture
def node(db, server, new_database):
    node = new_database()()
    db.execute(SALES)
    add_node(db, server, node.info.dbname)
    return node


def test_add_node_makes_a_server_without_credentials(db):
    db.execute(
        """SELECT colonnade.add_node('n', '/nowhere', 5433, 'd', '{"batch_size": 5, "options": "-c jit=off"}')"""
    )
    assert dict(db.rows("SELECT o.* FROM pg_foreign_server, pg_options_to_table(srvoptions) o")) == {
        "host": "/nowhere",
        "port": "5433",
        "dbname": "d",
        "fetch_size": "1",
        "async_capable": "true",
        "batch_size": "5",
        "options": "-c colonnade.fetch_bytes=2MB -c jit=off",
    }
    with raises("fdw_invalid_option_name"):
        db.execute("""SELECT colonnade.add_node('m', '/nowhere', options => '{"password": "secret"}')""")
    with raises("invalid_parameter_value"):
        db.execute("SELECT colonnade.add_node('m', '/nowhere', options => '[]')")
    with raises("duplicate_object"):
        db.execute("SELECT colonnade.add_node('n', '/nowhere')")


def test_move_takes_rows_options_constraints_and_indexes(db, node):
    db.execute("CREATE INDEX ON sales (lower(note)) WHERE day > 3; ALTER TABLE early ADD PRIMARY KEY (amount)")
    before, moved = contents(db), contents(db, "early")
    indexes = "SELECT indexdef FROM pg_indexes WHERE tablename = 'early' ORDER BY 1"
    local_indexes = db.column(indexes)
    db.execute(MOVE)
    db.execute(MOVE)

    assert is_foreign(db)
    assert (contents(db), contents(node, "early")) == (before, moved)
    assert node.column(indexes) == local_indexes
    method, options = node.rows(
        "SELECT amname, reloptions FROM pg_class JOIN pg_am a ON a.oid = relam WHERE relname = 'early'"
    )[0]
    assert (method, sorted(options)) == ("colonnade", ["compression=lz4", "encode_effort=fast", "fillfactor=90"])
    with raises("check_violation", "out of a partition"):
        db.execute("UPDATE sales SET day = 15 WHERE day = 5")
    with raises("check_violation"):
        db.execute("INSERT INTO sales VALUES (1, -1)")
    db.execute("ALTER TABLE sales RENAME note TO remark; INSERT INTO sales VALUES (1, 1e6, 'new')")
    assert node.value("SELECT note FROM early WHERE amount = 1e6") == "new"


def test_odd_names_types_and_settings_arrive_unchanged(db, node):
    db.execute(r'''
        CREATE SCHEMA "a 'b";
        CREATE TABLE "a 'b".whole (gone int, k int GENERATED ALWAYS AS IDENTITY, p text COLLATE "POSIX", "%s""" float8,
            d date, i interval, m money, a text[], b bytea, j jsonb, twice int GENERATED ALWAYS AS (k * 2) STORED)
            PARTITION BY HASH (k);
        CREATE TABLE "a 'b"."P $$ 1" PARTITION OF "a 'b".whole FOR VALUES WITH (MODULUS 1, REMAINDER 0);
        ALTER TABLE "a 'b".whole DROP gone;
        INSERT INTO "a 'b".whole (p, "%s""", d, i, m, a, b, j) VALUES
            ('é''"\, ()', 1 / 3::float8, '2020-02-03', '-1 day -2 hours', 1.5,
             '{NULL,"NULL",""}', '\x00ff', '{"\"": 1}'),
            (repeat('x', 100000), '-0', 'infinity', NULL, NULL, '{}', '', 'null'),
            ('', NULL, NULL, NULL, NULL, NULL, NULL, NULL)''')
    before = contents(db, """"a 'b".whole""")
    db.set(DateStyle="SQL, DMY", IntervalStyle="sql_standard", extra_float_digits=-5)
    db.execute("SELECT colonnade.move_partition(%s, 'n1')", ['''"a 'b"."P $$ 1"'''])
    db.execute("RESET ALL")
    assert contents(db, """"a 'b".whole""") == before
    db.execute("""INSERT INTO "a 'b".whole DEFAULT VALUES""")
    assert node.value('''SELECT max(twice) FROM "a 'b"."P $$ 1"''') == 8


def test_foreign_partition_keeps_all_that_belongs_to_the_partition(db, node, new_role):
    owner, reader, friend = new_role(), new_role(), new_role()
    db.execute(f"""
        ALTER TABLE sales ADD code varchar(5), ADD CHECK (code IN ('a', 'b')), ADD CHECK (code IN ('a')) NOT VALID;
        CREATE TABLE odd (code varchar(5), note text DEFAULT 'x' NOT NULL, day int NOT NULL, amount numeric,
                          CONSTRAINT own CHECK (day <> 25) NO INHERIT,
                          CONSTRAINT sales_amount_check CHECK (amount >= 0),
                          CONSTRAINT sales_code_check CHECK (code IN ('a', 'b')));
        ALTER TABLE odd ADD CONSTRAINT sales_code_check1 CHECK (code IN ('a')) NOT VALID;
        ALTER TABLE sales ATTACH PARTITION odd FOR VALUES FROM (20) TO (30);
        ALTER TABLE odd OWNER TO {owner}, ALTER note SET STATISTICS 7, ALTER day SET (n_distinct = 4);
        CREATE SEQUENCE counter; ALTER SEQUENCE counter OWNER TO {owner}; ALTER SEQUENCE counter OWNED BY odd.day;
        CREATE STATISTICS pair ON day, note FROM odd;
        CREATE TRIGGER inherited BEFORE UPDATE ON sales FOR EACH ROW {ANY_TRIGGER};
        CREATE TRIGGER own BEFORE UPDATE OF note ON odd FOR EACH ROW WHEN (NEW.day > 3) {ANY_TRIGGER};
        ALTER TABLE odd DISABLE TRIGGER inherited, ENABLE ALWAYS TRIGGER own;
        CREATE VIEW recent WITH (security_barrier) AS SELECT * FROM odd WHERE day > 22 WITH CHECK OPTION;
        COMMENT ON TABLE odd IS 'a'; COMMENT ON COLUMN odd.note IS 'b'; COMMENT ON CONSTRAINT own ON odd IS 'c';
        GRANT SELECT, UPDATE (note) ON odd TO {reader} WITH GRANT OPTION; REVOKE TRUNCATE ON odd FROM {owner};
        SET ROLE {reader}; GRANT SELECT, UPDATE (note) ON odd TO {friend}; RESET ROLE;
        ALTER DEFAULT PRIVILEGES GRANT DELETE ON TABLES TO {friend}""")
    description = """
        SELECT format('%s %s %s', relowner, relacl, obj_description(oid)) FROM pg_class WHERE relname = 'odd'
        UNION ALL SELECT concat_ws(' ', attnum, attname, attacl, attnotnull, attstattarget, attoptions,
                                   col_description(attrelid, attnum)) FROM pg_attribute WHERE attrelid = 'odd'::regclass
        UNION ALL SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef
        UNION ALL SELECT concat(conname, pg_get_constraintdef(oid), obj_description(oid)) FROM pg_constraint
                  WHERE conrelid = 'odd'::regclass
        UNION ALL SELECT concat(pg_get_triggerdef(oid), tgenabled) FROM pg_trigger
        UNION ALL SELECT pg_get_statisticsobjdef(oid) FROM pg_statistic_ext
        UNION ALL SELECT concat(pg_get_viewdef(oid), reloptions) FROM pg_class WHERE relname = 'recent'
        UNION ALL SELECT concat(refobjid, objsubid, deptype) FROM pg_shdepend WHERE objid = 'odd'::regclass
        UNION ALL SELECT pg_get_serial_sequence('odd', 'day') ORDER BY 1"""
    before = db.column(description)
    move(db, "odd")
    assert db.column(description) == before
    db.execute("INSERT INTO recent VALUES ('a', 'n', 23, 1)")
    assert node.rows("TABLE odd") == [("a", "n", 23, 1)]


def test_mapped_roles_have_their_privileges_on_the_node(db, node, new_role):
    early, later, account, other_account = (new_role() for _ in range(4))

    def map_to(role, account):
        db.execute(f"CREATE USER MAPPING FOR {role} SERVER n1 OPTIONS (user '{account}', password_required 'false')")

    def granted(account):
        return node.column(
            """SELECT p FROM unnest('{SELECT, INSERT, UPDATE, DELETE}'::text[]) p
               WHERE has_table_privilege(%(a)s, 's.early', p)
               UNION ALL SELECT 'note' WHERE has_column_privilege(%(a)s, 's.early', 'note', 'UPDATE')""",
            {"a": account},
        )

    db.execute(f"CREATE SCHEMA s; ALTER TABLE early SET SCHEMA s; GRANT SELECT, UPDATE (note) ON sales TO {early}")
    map_to(early, account)
    move(db, "s.early")
    assert granted(account) == ["SELECT", "note"]
    db.execute(f"SET ROLE {early}; UPDATE sales SET note = 'x' WHERE day = 1; RESET ROLE")

    db.execute(f"GRANT INSERT ON sales TO {later}; REVOKE UPDATE ON sales FROM {early}")
    map_to("PUBLIC", other_account)
    assert (granted(account), granted(other_account)) == (["SELECT"], ["INSERT"])

    # With this privilege the role can read its password, and so get around the policies.
    db.execute(f"ALTER TABLE sales ENABLE ROW LEVEL SECURITY; GRANT USAGE ON FOREIGN SERVER n1 TO {early}")
    assert granted(account) == []


def test_the_owner_can_alter_what_a_superuser_moved(db, connect, node, new_role):
    owner = new_role()
    db.execute("".join(f"ALTER TABLE {table} OWNER TO {owner};" for table in ("sales", "early", "late")))
    db.execute(f"CREATE USER MAPPING FOR {owner} SERVER n1 OPTIONS (user '{owner}', password_required 'false')")
    db.execute(MOVE)
    connect(user=owner).execute("ALTER TABLE sales DROP note")
    assert len(node.rows("TABLE early")[0]) == 2


def test_a_superusers_mapping_serves_only_a_table_that_was_moved_for_its_owner(db, connect, node, new_role):
    owner, heir, reader = (new_role() for _ in range(3))
    db.execute("".join(f"ALTER TABLE {table} OWNER TO {owner};" for table in ("sales", "early")))
    move(db, "early", "late")

    def may_read(table):
        return node.value("SELECT has_table_privilege(%s, %s, 'SELECT')", [reader, table])

    db.execute(f"ALTER TABLE sales DETACH PARTITION late; ALTER ROLE {owner} RENAME TO {owner}_renamed")
    connect(user=f"{owner}_renamed").execute(f"""ALTER FOREIGN TABLE early OPTIONS (SET table_name 'late');
                                                 GRANT SELECT ON early TO {reader}""")
    db.execute(f"CREATE USER MAPPING FOR {reader} SERVER n1 OPTIONS (user '{reader}')")
    assert not may_read("late")

    db.execute(f"""ALTER FOREIGN TABLE early OPTIONS (SET table_name 'early'); ALTER TABLE early OWNER TO {heir};
                   REVOKE ALL ON early FROM {reader}""")
    assert not may_read("early")
    db.execute(f"GRANT SELECT ON early TO {reader}")
    assert may_read("early")


@pytest.mark.parametrize("change", ["ALTER ROLE {role} NOBYPASSRLS", "ALTER GROUP {team} DROP USER {role}"])
def test_an_account_loses_what_its_role_loses(db, node, new_role, change):
    role, team = new_role(), new_role()
    db.execute(f"""ALTER TABLE sales ENABLE ROW LEVEL SECURITY; GRANT SELECT ON sales TO {team}; GRANT {team} TO {role};
                   ALTER ROLE {role} BYPASSRLS; GRANT USAGE ON FOREIGN SERVER n1 TO {role};
                   CREATE USER MAPPING FOR {role} SERVER n1 OPTIONS (user '{role}'); {MOVE}""")
    may_read = f"SELECT has_table_privilege('{role}', 'early', 'SELECT')"
    assert node.value(may_read)
    db.execute(change.format(role=role, team=team))
    assert not node.value(may_read)


def test_any_aggregate_by_the_partition_key_runs_on_the_node(db, node):
    query = "SELECT day, count(DISTINCT note), sum(amount) FROM sales WHERE amount > 5 GROUP BY day"
    expected = sorted(db.rows(query))
    db.execute("SELECT colonnade.move_partition(p, 'n1') FROM unnest('{early, late}'::regclass[]) p")
    db.execute("ANALYZE sales; SET enable_partitionwise_aggregate = on")
    scans = db.plan(query).all("Foreign Scan")
    assert [("GROUP BY" in scan["Remote SQL"], scan["Async Capable"]) for scan in scans] == [(True, True)] * 2
    assert sorted(db.rows(query)) == expected


@pytest.mark.parametrize(
    ("query", "vector_node"),
    [
        ("SELECT * FROM sales WHERE amount > 900", "ColonnadeScan"),
        ("SELECT day, sum(amount) FROM sales GROUP BY day", "ColonnadeAggregate"),
    ],
)
def test_the_node_runs_its_part_on_vectors(db, server, node, query, vector_node):
    expected = sorted(db.rows(query))
    db.execute(MOVE)
    for setting in ("session_preload_libraries = auto_explain", "auto_explain.log_min_duration = 0"):
        node.execute(f"ALTER DATABASE {node.info.dbname} SET {setting}")
    db.execute("SELECT colonnade.postgres_fdw_disconnect_all()")
    start = server.log.stat().st_size
    db.execute("ANALYZE sales; SET enable_partitionwise_aggregate = on")
    assert sorted(db.rows(query)) == expected
    assert vector_node.encode() in server.log.read_bytes()[start:]


@pytest.mark.parametrize(
    ("setup", "condition"),
    [
        ("CREATE UNIQUE INDEX ON sales (day, amount)", "wrong_object_type"),
        ("CREATE MATERIALIZED VIEW v AS TABLE early", "dependent_objects_still_exist"),
        ("CREATE TABLE holder (row early)", "dependent_objects_still_exist"),
        (f"CREATE CONSTRAINT TRIGGER t AFTER UPDATE ON sales FOR EACH ROW {ANY_TRIGGER}", "0A000"),
        (f"CREATE TRIGGER t AFTER UPDATE ON sales REFERENCING OLD TABLE AS o {ANY_TRIGGER}", "0A000"),
        ("CREATE POLICY p ON early USING (true)", "0A000"),
        ("CREATE TABLE d (k int PRIMARY KEY); ALTER TABLE sales ADD k int REFERENCES d", "0A000"),
        ("CREATE PUBLICATION p FOR ALL TABLES", "0A000"),
        ("ALTER TABLE early ENABLE ROW LEVEL SECURITY", "0A000"),
        ("ALTER TABLE sales DETACH PARTITION early", "wrong_object_type"),
        ("SET default_transaction_isolation = 'repeatable read'", "invalid_transaction_state"),
        ("ALTER SERVER n1 RENAME TO n2", "undefined_object"),
        ("DROP USER MAPPING FOR CURRENT_USER SERVER n1", "undefined_object"),
        ("CREATE TYPE only_here AS ENUM (); ALTER TABLE sales ADD extra only_here", "undefined_object"),
    ],
)
def test_a_refused_move_changes_nothing(db, node, setup, condition):
    db.execute(setup)
    with raises(condition):
        db.execute(MOVE)
    assert len(contents(db, "early")) == 2000
    assert not is_foreign(db)
    assert node.value("SELECT to_regclass('early')") is None


def test_only_the_owner_may_move(db, connect, node, new_role):
    stranger = new_role()
    db.execute(f"GRANT ALL ON sales, early TO {stranger}; GRANT USAGE ON FOREIGN SERVER n1 TO {stranger}")
    with raises("insufficient_privilege", "must be owner"):
        connect(user=stranger).execute(MOVE)


def test_an_owner_who_is_no_superuser_moves_with_a_password(db, connect, new_role, new_cluster):
    owner, cluster = new_role(), new_cluster()
    rules = cluster.data / "pg_hba.conf"
    rules.write_text(f"local all mover scram-sha-256\n{rules.read_text()}")
    cluster.restart()
    with cluster.connect() as node:
        node.execute("CREATE ROLE mover LOGIN PASSWORD 'secret'; GRANT CREATE ON SCHEMA public TO mover")
    add_node(db, cluster, "postgres")
    db.execute(f"GRANT USAGE ON FOREIGN SERVER n1 TO {owner}")

    mine = connect(user=owner)
    mine.execute(f"{SALES}; CREATE USER MAPPING FOR CURRENT_USER SERVER n1 OPTIONS (user 'mover', password 'secret')")
    before = contents(mine)
    mine.execute(MOVE)
    assert is_foreign(mine)
    assert contents(mine) == before
    mine.execute("ALTER TABLE sales ADD extra int DEFAULT 1 CHECK (extra > 0)")
    assert mine.value("SELECT sum(extra) FROM sales") == 4000


def test_a_table_on_the_node_is_replaced_only_if_it_is_our_leftover(db, node):
    node.execute("CREATE TABLE early AS SELECT 'precious' AS a")
    with raises("duplicate_table"):
        db.execute(MOVE)
    assert node.value("TABLE early") == "precious"
    node.execute("DROP TABLE early")

    with db.transaction(force_rollback=True):
        db.execute(MOVE)
    db.execute("DELETE FROM sales WHERE day = 3")
    before = contents(db)
    db.execute(MOVE)
    assert contents(db) == before


def test_writes_before_and_during_a_move_are_kept(db, connect, node):
    with db.transaction():
        db.execute("INSERT INTO sales VALUES (1, 0, 'before')")
        first_move = blocked(connect(), MOVE)
        write = blocked(connect(), "INSERT INTO sales VALUES (1, 0, 'during')")
        same_move = blocked(connect(), MOVE)
    for pending in (first_move, write, same_move):
        pending.result()
    assert sorted(node.column("SELECT note FROM early WHERE amount = 0")) == ["before", "during"]


@pytest.mark.parametrize(("level", "by_itself"), [("repeatable read", False), ("read committed", True)])
def test_no_transaction_sees_the_partition_empty_through_an_old_snapshot(db, connect, node, level, by_itself):
    move(db, "late")
    db.set(default_transaction_isolation=level)
    with db.transaction():
        # This takes a snapshot of the node, and keeps no lock.
        db.execute("SAVEPOINT s; TABLE late; ROLLBACK TO s")
        (db if by_itself else connect()).execute(MOVE)
        assert len(contents(db)) == 4000


def test_a_move_waits_for_readers_only_at_the_switch(db, connect, node):
    with db.transaction():
        db.execute("TABLE sales")
        pending = blocked(connect(), MOVE)
        assert node.value("SELECT count(*) FROM early") == 2000
    pending.result()


def test_a_clone_of_the_coordinator_never_replaces_a_copy_in_use(server, new_database, new_cluster):
    node, primary = new_database()(), new_cluster()
    with primary.connect() as db:
        db.execute(SALES)
        add_node(db, server, node.info.dbname)
        clone = new_cluster(standby_of=primary)
        clone.promote()
        db.execute(f"{MOVE}; INSERT INTO sales VALUES (1, 0)")
    with clone.connect() as db, raises("duplicate_table", "another move"):
        db.execute(MOVE)
    assert node.value("SELECT count(*) FROM early") == 2001


def test_node_that_dies_gives_an_error_and_never_a_partial_answer(db, connect, new_cluster):
    cluster = new_cluster()
    db.execute(SALES)
    add_node(db, cluster, "postgres")
    before = contents(db)

    def interrupt(sql, obstacle, how):
        """Run `sql` until it waits for the obstacle on the node, then fail it."""
        with cluster.connect() as holder, cluster.connect() as observer:
            holder.execute(f"BEGIN; {obstacle}")
            pending = Pending(db, sql)
            wait_until(lambda: observer.value("SELECT count(*) FROM pg_locks WHERE NOT granted"), "the node to wait")
            how()
            holder.close()
        return pending

    # The node has all the rows by the time that it comes to the index.
    db.execute("CREATE INDEX wanted ON early (day)")
    with raises("query_canceled"):
        interrupt(MOVE, "CREATE TABLE wanted ()", db.cancel).result()
    with raises("connection_failure"):
        interrupt(MOVE, "CREATE TABLE wanted ()", cluster.kill).result()
    assert not is_foreign(db)
    assert contents(db) == before

    cluster.start()
    db.execute(MOVE)
    with raises("connection_failure"):
        interrupt(
            "SELECT * FROM sales FOR UPDATE", "SELECT FROM early WHERE amount > 900 FOR UPDATE", cluster.kill
        ).result()
    with raises("sqlclient_unable_to_establish_sqlconnection"):
        db.execute("SELECT count(*) FROM sales")
    assert db.value("SELECT count(*) FROM sales WHERE day >= 10") == 2000
    cluster.start()
    assert contents(db) == before
