"""Documents that are stored by their paths: they come back unchanged, and queries read only what they name."""

import random

import pytest

from support import raises
from support.documents import load_logs
from support.vectors import MODES, SERIAL, check

PATHS = ["level", "seq", "ms", "trace", "retry", "error", "tags", "mixed", "labels", "rare7", "none", "pad", "http"]
PATHS += ["http,status", "http,deep", "http,deep,a", "http,0", "tags,0", "mixed,a", "labels,k7", "level,status"]
OPERANDS = ['"warn"', "500", "500.0", "12.5", "true", "null", "{}", "[7]", '{"a": 1}', '"timeout"']


@pytest.fixture
def logs(twin):
    load_logs(twin, random.Random(1))
    twin.set(**SERIAL)
    return twin


def digest(*values, where="true"):
    return f"SELECT {', '.join(f'sum(hashtext(id || ({v})::text))' for v in values)} FROM logs WHERE {where}"


def buffers(twin, sql):
    top = twin.plan(sql, analyze=True).nodes[0]
    return top["Shared Hit Blocks"] + top["Shared Read Blocks"]


@pytest.mark.parametrize("seed", range(3))
def test_every_document_comes_back_byte_for_byte(twin, seed):
    load_logs(twin, random.Random(seed))
    twin.execute("CREATE CAST (jsonb AS bytea) WITHOUT FUNCTION; CREATE INDEX ON logs (hashint4(id))")
    for statement in (
        "SELECT",
        "VACUUM logs",
        "SELECT colonnade.compact('logs')",
        "CLUSTER logs USING logs_hashint4_idx",
    ):
        twin.colonnade.execute(statement)
        for rest in ("", "WHERE id % 400 < 3", "WHERE id % 9 = 0", "ORDER BY hashint4(id) LIMIT 300"):
            twin.execute(f"SELECT id, md5(doc::bytea) FROM logs {rest}")
        assert twin.colonnade.rows("SELECT * FROM colonnade.verify('logs')") == []
    paths = twin.colonnade.value("SELECT paths FROM colonnade.columns WHERE column_name = 'doc'")
    assert {"{}", "{seq}", "{http,deep,a}", "{labels}"} <= set(paths)
    assert not any("rare" in path for path in paths)


def test_wide_and_deep_documents(twin):
    twin.execute("""
        CREATE TABLE logs AS
        SELECT id, (SELECT jsonb_object_agg('k' || n, id % (n + 1)) FROM generate_series(id % 3, 290) n) ||
                   (repeat('{"a": ', 12) || id || repeat('}', 12))::jsonb AS doc
        FROM generate_series(1, 600) id""")
    twin.execute(digest("doc", "doc ->> 'k7'", "doc -> 'k290'", f"doc #> '{{{','.join('a' * 11)}}}'"))
    assert len(twin.colonnade.value("SELECT paths FROM colonnade.columns WHERE column_name = 'doc'")) == 257


def test_values_at_every_kind_of_path(logs):
    for path in PATHS:
        keys = [f"'{key}'" for key in path.split(",")]
        chain = f"doc -> {' -> '.join(keys)}"
        subscripts = "".join(f"[{key}]" for key in keys)
        text = " ->> ".join(chain.rsplit(" -> ", 1))
        values = [chain, text, f"doc #> '{{{path}}}'", f"doc #>> '{{{path}}}'", f"doc{subscripts}", f"upper({text})"]
        check(logs, digest(*values, f"{chain} -> 0", f"jsonb_typeof({chain})", f"ARRAY[{text}]"), "Scan")
        for condition in (f"{text} = 'warn'", f"{text} IN ('500', 'x')", f"{text} > 'j'", f"{text} IS NULL"):
            logs.execute(digest(condition, where=condition))


def test_keys_and_containment(logs):
    rng = random.Random(1)
    for path in PATHS:
        *above, last = path.split(",")
        subject = f"doc{''.join(f' -> {key!r}' for key in above)}"
        conditions = [f"{subject} ? '{last}'", f"{subject} ?| '{{{last},x}}'", f"{subject} ?& '{{{last},seq}}'"]
        for operand in rng.sample(OPERANDS, 5):
            nested = "".join(f'{{"{key}": ' for key in path.split(",")) + operand + "}" * (len(above) + 1)
            conditions += [f"doc @> '{nested}'", f"""'{{"{last}": {operand}}}' <@ ({subject})"""]
        logs.execute(digest(*conditions))
        logs.execute(" UNION ALL ".join(digest("1", where=condition) for condition in conditions), ordered=True)
    logs.execute(digest("1", where="""doc @> '{"level": "warn", "http": {"status": 500}, "retry": true}'"""))


def test_json_paths(logs):
    for path in ["$.http.status ? (@ > 400)", '$.level == "warn"', "$.tags[*].a", "strict $.http.deep.a", "$.*.status"]:
        logs.execute(digest(f"doc @? '{path}'", f"doc @@ '{path}'", f"json_value(doc, '{path}')"))
    logs.execute(digest("jsonb_path_query_array(doc, '$.tags[$.http.deep.a]', silent => true)"))


@pytest.mark.parametrize("type_name", ["smallint", "int", "bigint", "numeric", "float8", "real", "boolean"])
def test_casts_and_their_errors(logs, type_name):
    for rows in ("id <= 3000", "id BETWEEN 3001 AND 6000", "id > 6000"):
        for key in ("seq", "ms", "retry", "error", "none"):
            for value in (f"(doc ->> '{key}')::{type_name}", f"(doc -> '{key}')::{type_name}"):
                logs.compare(digest(value, where=rows))
                logs.compare(digest("1", where=f"CASE WHEN {rows} THEN {value}::text < '5' END"))
    guarded = "CASE WHEN jsonb_typeof(doc -> 'seq') = 'number' THEN (doc -> 'seq')::numeric END"
    logs.execute(digest(guarded))
    logs.execute("SELECT count(*) FROM (SELECT FROM logs WHERE (doc ->> 'seq')::int > 2000 LIMIT 5) s")
    with raises("invalid_text_representation"):
        logs.colonnade.execute("SELECT count(*) FROM logs WHERE (doc ->> 'seq')::numeric < 0")


@pytest.mark.parametrize("mode", MODES)
def test_groupings_joins_windows_and_sets(logs, mode):
    logs.colonnade.set(**MODES[mode])
    for sql in (
        """SELECT doc ->> 'level', doc #>> '{http,status}', count(DISTINCT doc ->> 'trace') FROM logs
           GROUP BY CUBE (1, 2)""",
        """SELECT a.doc ->> 'level', b.doc ? 'retry', count(*), max(b.doc ->> 'ms') FROM logs a
           LEFT JOIN logs b ON a.doc ->> 'seq' = b.doc #>> '{http,status}' AND b.id % 50 = 0
           WHERE b.doc ->> 'error' IS NULL GROUP BY ROLLUP (1, 2)""",
        """SELECT a.doc -> 'ms', b.doc ->> 'tags' FROM logs a FULL JOIN logs b ON a.doc ->> 'trace' = b.doc ->> 'trace'
           AND a.id < 99""",
        "SELECT id, lag(doc ->> 'trace') OVER (PARTITION BY doc ->> 'level' ORDER BY id) FROM logs",
        "SELECT doc ->> 'level', tag FROM logs, jsonb_path_query(doc, '$.tags[*]') tag",
        "SELECT doc ->> 'seq', k FROM logs, jsonb_object_keys(doc -> 'labels') k WHERE id <= 3000",
        # 7 and 7.0 are one group, which shows whichever a process met first.
        """SELECT jsonb_hash(a.doc -> 'http'), replace(a.doc -> 'http' ->> 'status', '7.0', '7'), count(*)
           FROM logs a JOIN logs b USING (id) GROUP BY ROLLUP (a.doc -> 'http')
           HAVING a.doc -> 'http' ->> 'deep' IS NULL""",
        """SELECT x FROM logs, LATERAL (SELECT * FROM jsonb_path_query(doc -> 'tags', '$[*]')
                                        UNION ALL SELECT * FROM jsonb_path_query(doc -> 'tags', '$[0]')) x""",
        "SELECT doc ->> 'trace', doc FROM logs ORDER BY 1, id LIMIT 20",
    ):
        check(logs, sql, "Scan")


def test_only_the_named_paths_are_read(twin):
    twin.execute("""
        CREATE TABLE logs AS
        SELECT id, jsonb_build_object('a', id / 100, 'b', jsonb_build_object('c', 'c' || id / 100), 'r' || id, 1,
                                      'pad', md5(id::text) || sha512(id::text::bytea)) AS doc
        FROM generate_series(1, 20000) id; ANALYZE logs""")
    twin.set(**SERIAL, plan_cache_mode="force_generic_plan")
    twin.execute("PREPARE p (text, jsonb) AS SELECT max(doc ->> $1) FROM logs WHERE doc @> $2")
    whole = buffers(twin, digest("doc"))
    for sql in (
        digest("doc ->> 'a'", "doc['b']", "doc ? 'r7'", "doc @? '$.b.c'", "ROW(doc #>> '{b,c}')"),
        "SELECT doc -> 'b' ->> 'c' FROM logs WHERE id % 2 = 0",
        "SELECT max(x.doc ->> 'a'), max(y.doc ->> 'a') FROM logs x JOIN logs y USING (id)",
        """EXECUTE p ('a', '{"b": {"c": "c7"}}')""",
    ):
        twin.execute(sql)
        assert buffers(twin, sql) < whole / 3, sql
    for condition in ("(doc ->> 'a')::int < 3", "doc #>> '{b,c}' = 'c1'", """doc @> '{"a": 150.0}'"""):
        twin.execute(digest("1", where=condition))
        assert twin.plan(digest("1", where=condition), analyze=True)["ColonnadeScan"]["Vectors Read"] <= 2


def test_indexes_on_paths_still_serve_joins_and_orders(logs):
    logs.execute("CREATE INDEX ON logs ((doc ->> 'trace')); ANALYZE logs")
    sql = "SELECT b.doc ->> 'seq' FROM logs a JOIN logs b ON b.doc ->> 'trace' = a.doc ->> 'trace' WHERE a.id = 7"
    logs.set(enable_hashjoin="off", enable_mergejoin="off")
    logs.execute(sql)
    assert "logs_expr_idx" in str(logs.plan(sql))


def test_rare_documents_stay_whole(db):
    db.execute("""CREATE TABLE t USING colonnade AS
                  SELECT CASE n % 100 WHEN 0 THEN jsonb_build_object('a', n) END AS doc
                    FROM generate_series(1, 9000) n""")
    assert db.rows("SELECT paths FROM colonnade.columns") == [(None,)]


def test_toasted_documents_are_opened_only_for_the_rows_of_a_join(twin):
    twin.execute("""CREATE TABLE t (id int, doc jsonb); ALTER TABLE t ALTER doc SET STORAGE EXTERNAL;
        INSERT INTO t SELECT n, jsonb_build_object('k', n, 'pad', repeat(md5(n::text), 900))
          FROM generate_series(1, 300) n;
        CREATE TABLE few AS SELECT 7 AS n; ANALYZE""")
    sql = "SELECT doc ->> 'k' FROM t JOIN few ON id % 100 = n"
    twin.execute(sql)
    assert buffers(twin, sql) < 100


def test_estimates(db, connect, new_role):
    db.execute("""CREATE TABLE t USING colonnade AS
                  SELECT jsonb_build_object('k', 'v' || n % 4, 'n', CASE n % 100 WHEN 0 THEN 'a b('
                    ELSE (n % 1000)::text
                    END) AS doc
                  FROM generate_series(1, 120000) n; ANALYZE t""")
    db.set(**SERIAL)
    for sql, rows in (
        ("SELECT FROM t WHERE doc ->> 'k' = 'v1'", 30_000),
        ("SELECT FROM t WHERE (doc ->> 'n')::int < 100", 12_000),
        ("SELECT FROM t GROUP BY doc -> 'k'", 4),
        ("SELECT FROM t, generate_series(1, 3000) g GROUP BY g", 3000),
    ):
        assert db.plan(sql).nodes[0]["Plan Rows"] == pytest.approx(rows, rel=0.25), sql
    assert db.rows("SELECT FROM t WHERE doc ->> 'k' = ANY ('{}')") == []
    assert db.rows("SELECT (doc ->> 'n')::regtype FROM t WHERE doc ? 'none' GROUP BY 1") == []
    db.execute(f"GRANT SELECT ON t TO {(role := new_role())}")
    stranger = connect(user=role)
    assert stranger.rows("SELECT paths FROM colonnade.columns") == [(None,)]
    db.execute("ALTER TABLE t ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON t USING (doc ? 'none')")
    estimates = {stranger.plan(f"SELECT FROM t WHERE doc ->> 'k' = '{v}'").nodes[0]["Plan Rows"] for v in ("v1", "x")}
    assert len(estimates) == 1
    assert stranger.rows("SELECT paths FROM colonnade.columns") == []
