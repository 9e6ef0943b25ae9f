"""Statements that change a table after some of its partitions have moved."""

import pytest

from support import ON_17, raises
from support.nodes import AS_IN_A_RESTORE, add_node, make_like_version_0_1, move

# Each is followed by a look at the rows, and by writes that the change may allow or forbid.
CHANGES = [
    "ALTER TABLE t ADD c int",
    "ALTER TABLE t ADD c text NOT NULL DEFAULT 'it''s \\ $$ %s' CHECK (c <> '')",
    "ALTER TABLE t ADD c int, ALTER c SET DEFAULT 2, ADD d int DEFAULT 1, ALTER d SET DEFAULT 3",
    "SET TimeZone = 'Asia/Tokyo'; ALTER TABLE t ADD c text DEFAULT current_setting('TimeZone')",
    "SET extra_float_digits = -9; ALTER TABLE t ADD c float8 DEFAULT 1 / 3::float8; RESET extra_float_digits",
    "ALTER TABLE t ADD c int NOT NULL",
    "ALTER TABLE t DROP note; ALTER TABLE t ADD note text",
    "ALTER TABLE t DROP note, ADD note int",
    "ALTER TABLE t RENAME note TO old; ALTER TABLE t ADD note text DEFAULT 'new' CHECK (note <> old)",
    "ALTER TABLE t ADD c int DEFAULT 4; ALTER TABLE t RENAME c TO d",
    "ALTER TABLE t RENAME n TO m; ALTER TABLE t ADD c int GENERATED ALWAYS AS (m * 2) STORED;"
    " ALTER TABLE t RENAME m TO n",
    "ALTER TABLE t ADD c int GENERATED ALWAYS AS (n * 2) STORED; ALTER TABLE t ALTER c SET EXPRESSION AS (n * 3)",
    "ALTER TABLE t ADD c int GENERATED ALWAYS AS (n * 2) STORED; ALTER TABLE t ALTER c DROP EXPRESSION",
    "ALTER TABLE t ADD c text GENERATED ALWAYS AS (note || '!') STORED; ALTER TABLE t DROP note CASCADE",
    "ALTER TABLE t ALTER n TYPE numeric(8, 2)",
    "ALTER TABLE t ALTER note TYPE varchar(3)",
    'ALTER TABLE t ALTER note TYPE text COLLATE "en-x-icu"',
    "ALTER TABLE t ADD c timestamp DEFAULT '2020-01-01'; SET TimeZone = 'Asia/Tokyo';"
    " ALTER TABLE t ALTER c TYPE timestamptz",
    "ALTER TABLE t ALTER n SET NOT NULL",
    "ALTER TABLE there ALTER note SET NOT NULL",
    "ALTER TABLE t ALTER n SET NOT NULL; ALTER TABLE t ALTER n DROP NOT NULL",
    "ALTER TABLE t ADD CHECK (n <> 1)",
    "ALTER TABLE t ADD CHECK (n < 100)",
    "ALTER TABLE t ADD CHECK (n <> 1) NOT VALID",
    "ALTER TABLE t ADD CONSTRAINT c CHECK (n <> 1) NOT VALID; ALTER TABLE t VALIDATE CONSTRAINT c",
    "ALTER TABLE t ADD CHECK (n <> 1 OR current_user = '')",
    "SET my.top = 100; ALTER TABLE t ADD CHECK (n < current_setting('my.top')::int)",
    "ALTER TABLE t DROP CONSTRAINT t_n_check",
    "ALTER TABLE t RENAME CONSTRAINT t_n_check TO c; ALTER TABLE t DROP CONSTRAINT c",
    "CREATE TABLE three PARTITION OF t FOR VALUES IN (3)",
    "CREATE TABLE three (LIKE t INCLUDING ALL); ALTER TABLE t ATTACH PARTITION three FOR VALUES IN (3)",
    "DELETE FROM t WHERE k = 3; CREATE TABLE three PARTITION OF t FOR VALUES IN (3)",
    "ALTER TABLE t DETACH PARTITION there; ALTER TABLE t ATTACH PARTITION there FOR VALUES IN (1)",
    "ALTER TABLE t DETACH PARTITION there; ALTER TABLE t ATTACH PARTITION there FOR VALUES IN (1, 2, 7)",
]
CHANGES_OF_18 = [
    "ALTER TABLE t ADD c int GENERATED ALWAYS AS (n * 2) CHECK (c < 900)",
    "ALTER TABLE t ADD NOT NULL note NOT VALID",
    "ALTER TABLE t ADD CHECK (n < 9) NOT ENFORCED",
]
PROBES = [
    "TABLE t",
    "SELECT n FROM t WHERE k = 2 AND n IS NOT NULL",
    "SELECT count(*) FROM t WHERE k = 3",
    "INSERT INTO t (k, n) VALUES (1, -1)",
    "INSERT INTO t (k, n) VALUES (7, NULL)",
    "UPDATE t SET n = 500 WHERE n = 6",
    "UPDATE t SET n = NULL WHERE n = 11",
    "UPDATE t SET n = 1 WHERE n = 16",
    "TABLE t",
]


def test_a_change_means_what_it_does_for_local_partitions(moved):
    def attempt(statement):
        sqlstate = moved.compare(f"SAVEPOINT s; {statement}").sqlstate
        moved.execute("ROLLBACK TO s" if sqlstate else "RELEASE s")
        return sqlstate

    for change in CHANGES + ([] if ON_17 else CHANGES_OF_18):
        print(change)
        moved.execute("BEGIN")
        assert attempt(change) in (None, "23502", "23514", "22001")
        for probe in PROBES:
            attempt(probe)
        moved.execute("ROLLBACK")


def test_a_random_default_differs_for_each_row_and_a_sequence_is_refused(moved):
    moved.execute("ALTER TABLE t ADD c uuid DEFAULT gen_random_uuid(); SELECT count(DISTINCT c) FROM t")
    with raises("feature_not_supported", "only this server"):
        moved.colonnade.execute("ALTER TABLE t ADD d serial")


def test_what_cascade_drops_goes_on_the_node_too(spread):
    function = "CREATE FUNCTION small(int) RETURNS boolean IMMUTABLE RETURN $1 < 100; CREATE DOMAIN d AS int"
    spread.node.execute(function)
    spread.execute(f"{function}; ALTER TABLE t ADD CHECK (small(n)), ADD secret d DEFAULT 7")
    move(spread.colonnade, "there")
    spread.execute("DROP FUNCTION small CASCADE; DROP DOMAIN d CASCADE; INSERT INTO t VALUES (1, 500)")
    assert len(spread.node.rows("TABLE there")[0]) == 3


def test_a_column_that_0_1_left_on_the_node_is_put_aside(moved):
    moved.node.execute(
        "ALTER TABLE there ADD c text NOT NULL DEFAULT 'private'; ALTER TABLE there ALTER c DROP DEFAULT"
    )
    make_like_version_0_1(moved.colonnade, "there")
    moved.execute("ALTER TABLE t ADD c text; INSERT INTO t VALUES (1); TABLE t")
    assert moved.node.value("SELECT count(*) FROM there t WHERE t::text LIKE '%private%'") == 24


def test_bounds_that_0_1_left_on_the_node_give_way_to_new_ones(moved):
    moved.node.execute("ALTER TABLE there ADD CONSTRAINT partition_bounds CHECK (k IN (1, 2))")
    make_like_version_0_1(moved.colonnade, "there")
    moved.execute("""ALTER TABLE t DETACH PARTITION there; ALTER TABLE t ATTACH PARTITION there FOR VALUES IN (1, 2, 7);
                     INSERT INTO t VALUES (7)""")


def test_hash_bounds_and_those_of_ancestors_are_checked(spread):
    spread.execute("""
        CREATE TABLE top (k int, h int) PARTITION BY LIST (k);
        CREATE TABLE middle PARTITION OF top DEFAULT PARTITION BY HASH (h);
        CREATE TABLE leaf PARTITION OF middle FOR VALUES WITH (MODULUS 1, REMAINDER 0);
        INSERT INTO top SELECT i, i FROM generate_series(1, 300) i""")
    move(spread.colonnade, "leaf")
    for change in (
        "CREATE TABLE other PARTITION OF top FOR VALUES IN (299)",
        "ALTER TABLE middle DETACH PARTITION leaf;"
        " ALTER TABLE middle ATTACH PARTITION leaf FOR VALUES WITH (MODULUS 2, REMAINDER 0)",
    ):
        assert spread.compare(change).sqlstate == "23514"
    spread.execute("CREATE TABLE other PARTITION OF top FOR VALUES IN (301)")


def test_exclusion_constraints_of_the_parent_come_and_go(moved):
    moved.execute("ALTER TABLE t ADD CONSTRAINT x EXCLUDE (k WITH =, n WITH =)")
    assert moved.compare("INSERT INTO t VALUES (1, 1)").sqlstate == "23P01"
    moved.execute("ALTER TABLE t DROP CONSTRAINT x; INSERT INTO t VALUES (1, 1)")


def test_a_transaction_that_has_used_the_node_sees_a_rewritten_partition(moved):
    reader = moved.another()
    moved.execute("ALTER TABLE t DETACH PARTITION there")
    reader.execute("BEGIN; TABLE rest")
    moved.execute("ALTER TABLE there ALTER n TYPE bigint")
    assert len(reader.execute("TABLE there")) == 24


def test_a_table_that_was_linked_by_hand_is_not_altered(moved):
    make_like_version_0_1(moved.colonnade, "there")
    moved.node.execute("COMMENT ON TABLE there IS NULL")
    moved.execute("ALTER TABLE t DROP note")
    assert moved.node.value("SELECT count(note) FROM there") == 18


def test_a_node_that_is_down_stops_only_what_needs_it(moved, new_role):
    db, role = moved.colonnade, new_role()
    db.execute("ALTER SERVER n1 OPTIONS (SET dbname 'no_such_database')")
    with raises("sqlclient_unable_to_establish_sqlconnection"):
        db.execute("ALTER TABLE t DROP note")
    notices = []
    db.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    db.execute(f"GRANT SELECT ON there TO {role}")
    assert notices == ['could not change the privileges of partition "there" on its node']
    db.execute("""ALTER TABLE t RENAME note TO remark; ALTER TABLE t ALTER n SET DEFAULT 1;
                  SELECT FROM t WHERE k = 0 * length(current_user) AND remark < 'a';
                  ALTER TABLE t DETACH PARTITION there; DROP FOREIGN TABLE there; DROP TABLE t""")


def test_a_move_needs_no_other_node(spread, server):
    db = spread.colonnade
    move(db, "rest")
    db.execute("ALTER SERVER n1 OPTIONS (SET dbname 'no_such_database'); ALTER SERVER n1 RENAME TO down")
    add_node(db, server, spread.node.info.dbname)
    move(db, "there")
    spread.execute("TABLE there")


TRANSITION = """CREATE TRIGGER r AFTER INSERT ON t REFERENCING NEW TABLE AS added
                EXECUTE FUNCTION suppress_redundant_updates_trigger()"""


def test_what_needs_the_rows_here_is_refused(moved):
    for statement in [
        "CREATE PUBLICATION p FOR TABLE t",
        "CREATE PUBLICATION p FOR ALL TABLES",
        "CREATE PUBLICATION p FOR TABLE here; ALTER PUBLICATION p ADD TABLES IN SCHEMA public",
        "CREATE SCHEMA s; CREATE PUBLICATION p FOR TABLES IN SCHEMA s; ALTER TABLE t SET SCHEMA s",
        "ALTER TABLE t DETACH PARTITION there; CREATE TABLE u (LIKE t) PARTITION BY LIST (k);"
        " CREATE PUBLICATION p FOR TABLE u; ALTER TABLE u ATTACH PARTITION there DEFAULT",
        TRANSITION,
    ]:
        with raises("feature_not_supported", "is on a node"):
            moved.colonnade.execute(statement)


def test_an_older_conflict_does_not_stop_other_statements(moved):
    db = moved.colonnade
    db.execute(f"{AS_IN_A_RESTORE}; CREATE PUBLICATION p FOR TABLE public.t; RESET ALL")
    db.execute("CREATE PUBLICATION q FOR TABLE here; ALTER PUBLICATION p DROP TABLE t")


def test_a_subscription_is_refused_in_either_order_and_leaves_no_slot(spread, new_cluster):
    db, publisher = spread.colonnade, new_cluster(wal_level="logical")
    subscribe = f"CREATE SUBSCRIPTION s CONNECTION '{publisher.conninfo()}' PUBLICATION p WITH (enabled = false)"
    with publisher.connect() as source:
        source.execute("CREATE TABLE t (k int); CREATE PUBLICATION p FOR TABLE t")
        db.execute(subscribe)
        with raises("feature_not_supported", "Subscription"):
            move(db, "there")
        db.execute("DROP SUBSCRIPTION s")
        move(db, "there")
        with raises("feature_not_supported", "Subscription"):
            db.execute(subscribe)
        assert source.rows("TABLE pg_replication_slots") == []


@pytest.mark.parametrize("options", [[], ["--jobs=2"], ["--clean", "--if-exists"]])
def test_a_restore_needs_no_node_and_keeps_the_meaning(spread, server, new_database, tmp_path, options):
    spread.execute("""CREATE TABLE z PARTITION OF t FOR VALUES IN (9);
                      ALTER TABLE t ADD CONSTRAINT c CHECK (n <> 1) NOT VALID; ALTER TABLE t RENAME note TO remark""")
    db = spread.colonnade
    move(db, "there", "rest")
    spread.execute("ALTER TABLE t RENAME remark TO label; ALTER TABLE t ADD remark int DEFAULT 3")
    server.client("pg_dump", "-Fc", "-f", tmp_path / "dump", db.info.dbname)
    spread.colonnade = db if "--clean" in options else new_database()()
    db.execute(f"ALTER DATABASE {spread.node.info.dbname} ALLOW_CONNECTIONS false")
    # With heap partitions too, a job that adds a NOT VALID constraint to the parent can deadlock with one that loads.
    stages = [["--section=pre-data", "--section=data"], ["--section=post-data"]] if "--jobs=2" in options else [[]]
    for stage in stages:
        target = spread.colonnade.info.dbname
        server.client("pg_restore", "--exit-on-error", "-d", target, *options, *stage, tmp_path / "dump")
    db.execute(f"ALTER DATABASE {spread.node.info.dbname} ALLOW_CONNECTIONS true")

    for statement in ("UPDATE rest SET k = 9", "CREATE TABLE three PARTITION OF t FOR VALUES IN (3)", *PROBES):
        spread.compare(statement)
    spread.execute("ALTER TABLE t DROP label, ADD label text; TABLE t")


def test_an_imported_table_that_is_updatable_is_no_moved_partition(spread):
    db = spread.colonnade
    spread.node.execute(
        "CREATE TABLE linked AS SELECT 9 AS k, 1 AS n, 'kept' AS note; ALTER TABLE linked ALTER k SET NOT NULL"
    )
    db.execute("""ALTER SERVER n1 OPTIONS (DROP options, ADD updatable 'false');
                  IMPORT FOREIGN SCHEMA public FROM SERVER n1 INTO public;
                  ALTER FOREIGN TABLE linked OPTIONS (updatable 'true'), ADD CONSTRAINT t_n_check CHECK (n >= 0);
                  ALTER TABLE t ATTACH PARTITION linked FOR VALUES IN (9);
                  ALTER TABLE t DROP note""")
    assert spread.node.rows("TABLE linked") == [(9, 1, "kept")]
    db.execute("CREATE PUBLICATION p FOR TABLE t")


@pytest.mark.parametrize("change", ["ADD CHECK (n < 99)", "ALTER note SET NOT NULL"])
def test_a_migration_with_the_settings_of_a_dump_still_constrains(moved, change):
    moved.execute(f"{AS_IN_A_RESTORE}; UPDATE public.t SET n = 99, note = NULL WHERE k = 1")
    assert moved.compare(f"ALTER TABLE public.t {change}").sqlstate in ("23502", "23514")
    moved.execute(f"DELETE FROM public.t WHERE k = 1 OR note IS NULL; ALTER TABLE public.t {change}")
    assert moved.compare("UPDATE public.t SET n = 99, note = NULL WHERE k = 2").sqlstate in ("23502", "23514")
