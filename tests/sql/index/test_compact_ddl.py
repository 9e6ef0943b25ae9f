"""Making, converting, altering and dumping compact keys."""

import pytest

from support import ON_17, raises
from support.compact import choose_scan, define, methods, needs_compact, pages
from support.writes import contents, is_sound

TABLE = "CREATE TABLE t (id bigint PRIMARY KEY WITH (compact), kind int, note text) USING colonnade"
LOAD = "INSERT INTO t SELECT i, i % 10, 'note ' || i FROM generate_series(1, 20000) i"
PARTITIONED = """
    CREATE TABLE t (id bigint, kind int, note text, PRIMARY KEY (id) {}) PARTITION BY RANGE (id) USING colonnade;
    CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (5000);
    CREATE TABLE high PARTITION OF t DEFAULT PARTITION BY HASH (id);
    CREATE TABLE all_high PARTITION OF high FOR VALUES WITH (MODULUS 1, REMAINDER 0)"""
COMPACT = "colonnade_index"
CITEXT = "CREATE EXTENSION citext"


def check_key(db, table="t"):
    assert methods(db, table)[f"{table}_pkey"] == COMPACT
    with raises("unique_violation", r"Key \(id\)=\(7\) already exists"):
        db.execute(f"INSERT INTO {table} (id) VALUES (7)")
    assert db.execute(f"INSERT INTO {table} (id) VALUES (7) ON CONFLICT (id) DO NOTHING").rowcount == 0
    assert is_sound(db, table)


@pytest.mark.skipif(not ON_17, reason="only PostgreSQL 17 refuses")
def test_postgresql_17_gives_its_reason(db):
    db.execute("CREATE TABLE plain (id int PRIMARY KEY) USING colonnade")
    for statement in (TABLE, f"CREATE INDEX ON plain USING {COMPACT} (id)", "SELECT colonnade.compact_keys('plain')"):
        with raises("feature_not_supported", "need PostgreSQL 18"):
            db.execute(statement)


def test_heap_tables_work_where_the_library_is_not_preloaded(new_cluster):
    cluster = new_cluster()
    with cluster.connect() as db:
        db.execute("CREATE TABLE t USING colonnade AS SELECT 1 AS id; CREATE TABLE h USING heap AS TABLE t")
    cluster.restart(shared_preload_libraries="")
    with cluster.connect() as db, raises("object_not_in_prerequisite_state", "shared_preload_libraries"):
        db.execute("LOAD 'colonnade'")
    with cluster.connect() as db:
        assert db.rows("SELECT * FROM h JOIN h other USING (id) WHERE id = 1 ORDER BY 1") == [(1,)]
        for statement in ("TABLE t", "SELECT colonnade.compact_keys('h')"):
            with raises("object_not_in_prerequisite_state", "shared_preload_libraries"):
                db.execute(statement)


@needs_compact
class TestCompactKeys:
    def test_only_what_is_asked_for_is_compact(self, db):
        db.execute(f"{TABLE}; {LOAD}; ALTER TABLE t ADD UNIQUE (note) WITH (compact), ADD UNIQUE (id, kind)")
        db.execute("ALTER TABLE t ADD UNIQUE (kind, id) WITH (compact = off)")
        assert methods(db) == {
            "t_pkey": COMPACT,
            "t_note_key": COMPACT,
            "t_id_kind_key": "btree",
            "t_kind_id_key": "btree",
        }
        check_key(db)
        assert 10 * pages(db) < pages(db, "t_id_kind_key")

    @pytest.mark.parametrize(
        ("statement", "condition", "reason"),
        [
            (TABLE.replace("t (", "h (").replace("colonnade", "heap"), "wrong_object_type", "not a colonnade table"),
            ("ALTER TABLE t SET ACCESS METHOD heap", "wrong_object_type", "not a colonnade table"),
            (f"CREATE INDEX ON t USING {COMPACT} (point(id, kind))", "undefined_object", "no default operator class"),
            (
                f"{CITEXT}; ALTER TABLE t ADD mail citext UNIQUE WITH (compact)",
                "feature_not_supported",
                "default operator",
            ),
            (f"{CITEXT}; ALTER TABLE t ALTER id TYPE citext", "feature_not_supported", "default operator"),
            (
                f"{CITEXT}; CREATE UNIQUE INDEX ON t USING {COMPACT} (note); ALTER TABLE t ALTER note TYPE citext",
                "feature_not_supported",
                "default operator",
            ),
            ("ALTER INDEX t_pkey RESET (compact)", "feature_not_supported", "cannot become a B-tree"),
            ("ALTER INDEX t_pkey SET (compact = off)", "feature_not_supported", "cannot become a B-tree"),
            ("ALTER TABLE t ADD UNIQUE (kind) WITH (compact)", "unique_violation", "is duplicated"),
            (
                f"""CREATE INDEX ON t USING {COMPACT} (note);
                    INSERT INTO t SELECT 0, 0, string_agg(md5(n::text), '') FROM generate_series(1, 200) n""",
                "program_limit_exceeded",
                "exceeds maximum",
            ),
        ],
    )
    def test_refusals(self, db, statement, condition, reason):
        db.execute(f"{TABLE}; {LOAD}")
        with raises(condition, reason):
            db.execute(statement)
        check_key(db)

    @pytest.mark.parametrize("table", [TABLE, PARTITIONED.format("WITH (compact)")], ids=["plain", "partitioned"])
    @pytest.mark.parametrize(
        "change",
        [
            "ALTER TABLE t ALTER kind TYPE bigint",
            "ALTER TABLE t ALTER note TYPE varchar",
            "ALTER TABLE t ALTER note TYPE bytea USING note::bytea, ADD later int DEFAULT random() * 5",
            "REINDEX TABLE CONCURRENTLY t",
            "VACUUM FULL t",
            "CLUSTER t USING t_pkey",
            "SELECT colonnade.compact('t')",
        ],
    )
    def test_keys_outlast_rebuilds(self, db, table, change):
        db.execute(f"{table}; {LOAD}; ALTER TABLE t ADD CONSTRAINT pair UNIQUE (id, kind, note) WITH (compact)")
        db.execute(f"CREATE INDEX plain ON t USING {COMPACT} (note DESC, kind) WHERE kind > 2")
        db.execute("CREATE TABLE child (id bigint REFERENCES t)")
        db.execute(change)
        assert methods(db) == dict.fromkeys(["t_pkey", "pair", "plain"], COMPACT)
        check_key(db)
        with raises("foreign_key_violation"):
            db.execute("INSERT INTO child VALUES (0)")

    @pytest.mark.parametrize(
        "table", [TABLE.replace("WITH (compact)", ""), PARTITIONED.format("")], ids=["plain", "partitioned"]
    )
    def test_conversion_keeps_names_and_what_rests_on_them(self, db, new_role, connect, table):
        owner = connect(user=new_role())
        owner.execute(f"""{table}; {LOAD}; CREATE TABLE child (id bigint REFERENCES t); INSERT INTO child VALUES (9);
            CREATE INDEX by_kind ON t (kind) INCLUDE (note); CREATE INDEX by_pattern ON t (note text_pattern_ops);
            ALTER TABLE t ADD CONSTRAINT pair UNIQUE (id, note) DEFERRABLE, REPLICA IDENTITY USING INDEX t_pkey;
            COMMENT ON INDEX by_kind IS 'kept'; CREATE VIEW by_key AS SELECT id, note FROM t GROUP BY id""")
        with raises("insufficient_privilege"):
            connect(user=new_role()).execute("SELECT colonnade.compact_keys('t')")
        assert owner.value("SELECT colonnade.compact_keys('t')") == 3
        assert owner.value("SELECT colonnade.compact_keys('t')") == 0
        assert methods(db) == {"t_pkey": COMPACT, "by_kind": COMPACT, "pair": COMPACT, "by_pattern": "btree"}
        assert db.value("SELECT obj_description('by_kind'::regclass)") == "kept"
        assert db.value("SELECT indisreplident AND indisvalid FROM pg_index WHERE indexrelid = 't_pkey'::regclass")
        db.execute("BEGIN; SET CONSTRAINTS pair DEFERRED; ALTER TABLE t DROP CONSTRAINT pair; COMMIT")
        check_key(db)
        with raises("foreign_key_violation"):
            db.execute("DELETE FROM t WHERE id = 9")
        with raises("dependent_objects_still_exist"):
            db.execute("ALTER TABLE t DROP CONSTRAINT t_pkey")
        assert owner.value("SELECT colonnade.compact_keys('t', false)") == 2
        assert set(methods(db).values()) == {"btree"}
        with raises("foreign_key_violation"):
            db.execute("DELETE FROM t WHERE id = 9")
        assert (
            db.value("SELECT count(*) FROM pg_class c JOIN pg_am a ON a.oid = relam WHERE amname = %s", [COMPACT]) == 0
        )

    def test_conversion_leaves_what_it_must_and_keeps_statistics_targets(self, db):
        db.execute(f"""{CITEXT}; CREATE TABLE t (id int, mail citext UNIQUE) USING colonnade;
            CREATE INDEX as_text ON t (mail text_ops); CREATE INDEX whole ON t ((t IS NULL));
            CREATE INDEX doubled ON t ((2 * id)) WITH (fillfactor = 70);
            ALTER INDEX doubled ALTER 1 SET STATISTICS 500""")
        assert db.value("SELECT colonnade.compact_keys('t')") == 1
        assert db.value("SELECT attstattarget FROM pg_attribute WHERE attrelid = 'doubled'::regclass") == 500

    @pytest.mark.parametrize(
        ("script", "method"),
        [
            (f"{TABLE}; ALTER TABLE t DROP CONSTRAINT t_pkey, ALTER id TYPE int, ADD PRIMARY KEY (id)", "btree"),
            (
                """CREATE TYPE shape AS (id int);
                CREATE TABLE t OF shape (PRIMARY KEY (id) WITH (compact)) USING colonnade;
                   ALTER TYPE shape ALTER ATTRIBUTE id TYPE bigint CASCADE""",
                COMPACT,
            ),
            (
                """CREATE TABLE parent (n int, id int GENERATED ALWAYS AS (n) STORED);
                   CREATE TABLE t (PRIMARY KEY (id) WITH (compact)) INHERITS (parent) USING colonnade;
                   ALTER TABLE ONLY parent ALTER id SET EXPRESSION AS (-n)""",
                COMPACT,
            ),
        ],
        ids=["replaced", "typed", "only the parent"],
    )
    def test_a_key_has_the_option_just_if_it_is_compact(self, db, script, method):
        db.execute(script)
        assert methods(db) == {"t_pkey": method}
        options = db.value("SELECT reloptions FROM pg_class WHERE relname = 't_pkey'")
        assert options == (["compact=true"] if method == COMPACT else None)

    def test_new_partitions_and_copies_get_the_same_kind(self, db):
        db.execute(f"{PARTITIONED.format('WITH (compact)')}; {LOAD}")
        db.execute("CREATE TABLE copy (LIKE t INCLUDING ALL) USING colonnade; INSERT INTO copy SELECT * FROM low")
        check_key(db, "copy")
        db.execute(
            "ALTER TABLE t DETACH PARTITION low; ALTER TABLE t ATTACH PARTITION copy FOR VALUES FROM (0) TO (5000)"
        )
        check_key(db, "low")
        check_key(db)

    @pytest.mark.parametrize("is_converted", [False, True])
    def test_dump_and_restore(self, server, db, new_database, is_converted):
        db.execute(f"{PARTITIONED.format('' if is_converted else 'WITH (compact)')}; {LOAD}")
        db.execute(f"CREATE TABLE child (id bigint REFERENCES t); CREATE INDEX ON t USING {COMPACT} (lower(note))")
        db.execute("SELECT colonnade.compact_keys('t')")
        copy = new_database()()
        dump = server.client("pg_dump", "--restrict-key=k", db.info.dbname)
        server.client("psql", "-X", "-v", "ON_ERROR_STOP=1", copy.info.dbname, stdin=dump)
        assert server.client("pg_dump", "--restrict-key=k", copy.info.dbname) == dump
        assert set(methods(copy, "all_high").values()) == {COMPACT}
        check_key(copy)

    def test_deferred_checks(self, twin):
        define(twin, "CREATE TABLE t (id int PRIMARY KEY WITH (compact) DEFERRABLE, n int)")
        twin.execute("INSERT INTO t SELECT i, i FROM generate_series(1, 3000) i; UPDATE t SET id = id + 1")
        assert twin.compare("UPDATE t SET id = least(id + 1, 3001)").sqlstate == "23505"
        twin.execute(
            "BEGIN; SET CONSTRAINTS ALL DEFERRED; INSERT INTO t VALUES (5, 0), (6, 0); DELETE FROM t WHERE n = 4"
        )
        assert twin.compare("COMMIT").sqlstate == "23505"
        twin.execute(contents())

    def test_every_type_with_a_class(self, twin):
        values = {
            "bool": "i % 2 = 0", "date": "date '2026-01-01' + i", "interval": "i * interval '7 h'",
            "money": "i::numeric", "name": "md5(i::text)", "char(5)": "i % 700", "varchar": "i",
            "float8": "CASE i % 9 WHEN 0 THEN 'NaN' WHEN 1 THEN '-0' ELSE i / 7.0::float8 END",
            '"char"': "chr(33 + i % 90)", "oid": "i * 2000000::bigint", "bytea": "int4send(-i)", "mood": "'sad'",
            "inet": "inet '10.0.0.0' + i * 999", "int[]": "ARRAY[i % 5, -i]", "jsonb": "to_jsonb(i % 99)",
            "int4range": "int4range(i % 9, i + 9)", "timetz": "timetz '1:00+2' + i * interval '1 min'",
            'text COLLATE "und-x-icu"': "(ARRAY['a', 'B', 'é'])[i % 3 + 1] || i", "pair": "ROW(i % 3, i)",
            "macaddr": "lpad(to_hex(i), 12, '0')", "tid": "format('(%s,1)', i)", "xid8": "i::text",
            "pg_lsn": "'0/' || i", "varbit": "i::bit(12)", "positive": "i",
        }  # fmt: skip
        twin.execute(
            "CREATE TYPE mood AS ENUM ('sad'); CREATE TYPE pair AS (a int, b int); CREATE DOMAIN positive AS int"
        )
        choose_scan(twin.colonnade)
        for kind, value in values.items():
            define(twin, f"CREATE TABLE t (v {kind}); CREATE INDEX ON t USING {COMPACT} (v)")
            twin.execute(f"INSERT INTO t SELECT ({value})::{kind} FROM generate_series(1, 2000) i")
            query = "SELECT v = lag(v) OVER (ORDER BY v), rank() OVER (ORDER BY v) FROM t"
            assert "Index Only Scan" in twin.plan(query), kind
            twin.execute(query)
            twin.execute("SELECT v::text FROM t WHERE v >= (SELECT v FROM t ORDER BY v OFFSET 1500 LIMIT 1)")
            assert is_sound(twin.colonnade), kind
            twin.execute("DROP TABLE t")

    def test_plans_that_a_btree_serves(self, twin):
        define(twin, "CREATE TABLE t (kind int, id int, note text, PRIMARY KEY (kind, id) WITH (compact))")
        twin.execute("INSERT INTO t SELECT i % 10, i, 'x' FROM generate_series(1, 50000) i; ANALYZE t")
        assert "Colonnade Skip Scan" in twin.plan("SELECT DISTINCT ON (kind) * FROM t ORDER BY kind, id")
        twin.execute("SELECT DISTINCT ON (kind) * FROM t ORDER BY kind DESC, id DESC")
        next_page = "SELECT * FROM t WHERE (kind, id) > (4, 40000) ORDER BY kind, id LIMIT 5"
        assert "ROW(4, 40000)" in twin.plan(next_page)["Index Scan"]["Index Cond"]
        twin.execute(next_page, ordered=True)
        choose_scan(twin.colonnade)
        twin.set(enable_hashjoin=False, enable_nestloop=False, enable_material=False)
        join = "SELECT count(*), sum(a.id - b.id) FROM t a JOIN t b USING (kind) WHERE a.id < 30"
        assert twin.plan(join).names.count("Index Only Scan") == 2
        twin.execute(join)

    @pytest.mark.parametrize("method", ["heap", "colonnade"])
    @pytest.mark.parametrize("key", ["i", "md5(i::text)::uuid", "i % 50"])
    def test_the_estimate_is_near_the_size(self, db, method, key):
        db.execute(f"CREATE TABLE t USING {method} AS SELECT {key} AS key, i FROM generate_series(1, 200000) i")
        db.execute("CREATE INDEX by_key ON t (key); CREATE INDEX by_hash ON t USING hash (key)")
        sizes = "SELECT column_name, heap_bytes / 8192, bytes / 8192 FROM colonnade.estimate(%s)"
        ((name, before, after),) = db.rows(sizes, ["by_key"])
        assert (name, before) == ("by_key", pages(db, "by_key"))
        assert db.rows(sizes, ["by_hash"]) == [("by_hash", *[pages(db, "by_hash")] * 2)]
        db.execute("ALTER TABLE t SET ACCESS METHOD colonnade; SELECT colonnade.compact_keys('t')")
        assert after == pytest.approx(pages(db, "by_key"), rel=0.25, abs=3)
