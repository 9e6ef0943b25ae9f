"""Files on S3."""

import random
import threading

import psycopg
import pytest

from support import raises, wait_until
from support.files import decode, encode
from support.store import refusal
from support.vectors import PARALLEL, SERIAL

SUM = "SELECT sum(id) FROM colonnade.read_parquet('s3://lake/a', server => 's3') AS (id int8)"


def noise(count, seed=1):
    rng = random.Random(seed)
    return [rng.getrandbits(40) for _ in range(count)]


def test_out_and_in_by_every_way(db, store, method):
    db.execute("CREATE TABLE t AS SELECT n AS id, n % 3 AS part FROM generate_series(1, 5000) n")
    db.execute("COPY t TO 's3://lake/in parts' (FORMAT parquet, SERVER s3, PARTITION_BY (part))")
    db.execute("SELECT colonnade.export_arrow('t', 's3://lake/é+.arrow', server => 's3')")
    assert [name.split("/data-")[0] for name in store.names()] == [
        *(f"in parts/part={n}" for n in range(3)),
        "é+.arrow",
    ]
    assert decode(store.read("é+.arrow")).num_rows == 5000

    db.execute("SELECT colonnade.create_table_from('loaded', 's3://lake/*.arrow', server => 's3')")
    db.execute("COPY loaded FROM 's3://lake/in parts/' (FORMAT parquet, SERVER s3)")
    assert db.value("SELECT count(*) FROM loaded JOIN t USING (id, part)") == 10_000
    db.execute("""CREATE SCHEMA lake; IMPORT FOREIGN SCHEMA "s3://lake" FROM SERVER s3 INTO lake""")
    for settings in (SERIAL, PARALLEL):
        db.set(**settings)
        assert db.value('SELECT sum(id * part) FROM lake."in parts"') == db.value("SELECT sum(id * part) FROM t")


def test_only_the_ranges_of_the_used_columns_are_fetched_and_neighbours_together(db, store):
    columns = {name: noise(200_000) for name in "abcdefgh"}
    store.write("a", columns, use_dictionary=False)
    db.execute("SELECT colonnade.create_foreign_table_from('t', 's3://lake/a', 's3'); ANALYZE t")
    db.set(**SERIAL)
    store.requests.clear()
    scan = db.plan("SELECT sum(b + c) FROM t", analyze=True)["ColonnadeFileScan"]
    assert scan["Bytes Read"] < len(store.read("a")) / 3
    assert sum("Range" in request.headers for request in store.requests) == 3  # Two are for the footer.
    assert db.value("SELECT sum(b + c) FROM t") == 2 * sum(columns["b"])


def test_a_listing_is_read_to_its_last_page(db, store):
    data = encode({"id": [1]})
    for number in range(1001):
        store.client.put_object(Bucket="lake", Key=f"a/n={number:04}/f", Body=data)
    source = "colonnade.read_parquet('s3://lake/a', 's3') AS (id int, n int)"
    assert db.rows(f"SELECT * FROM {source} WHERE n > 999") == [(1, 1000)]
    store.intercept = lambda request: refusal(404, "NoSuchBucket") if "continuation-token" in request.args else None
    with raises("undefined_file"):
        db.execute(f"SELECT * FROM {source} WHERE n > 999")


def test_passing_errors_are_retried_and_lasting_ones_show_no_secret(db, server, store):
    store.write("a", {"id": [1, 2], "room for an answer": ["x" * 2000, ""]}, compression="none")
    store.intercept = lambda _: refusal(503, "SlowDown") if len(store.requests) % 3 == 1 else None
    assert db.value(SUM) == 3
    for status, code, sqlstate in ((403, "AccessDenied", "42501"), (500, "InternalError", "58030")):
        store.intercept = lambda request, answer=(status, code): (
            refusal(*answer, str(request.headers)) if request.method == "GET" else None
        )
        with pytest.raises(psycopg.Error) as caught:
            db.execute(SUM)
        assert caught.value.sqlstate == sqlstate, caught.value
        assert not any(secret in server.log.read_text() for secret in ("the-secret", "the-token"))


def test_a_stalled_store_can_be_cancelled(db, connect, store):
    store.write("a", {"id": [1, 2]})
    released = threading.Event()
    store.intercept = lambda _: released.wait(30) and None
    for statement in (SUM, "COPY (SELECT 1) TO 's3://lake/b' (FORMAT parquet, SERVER s3)"):
        with connect() as session, raises("query_canceled"):
            session.set(statement_timeout="500ms")
            session.execute(statement)
    others = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    wait_until(lambda: db.value(others) == 0, "the sessions to end")
    released.set()
    assert db.value(SUM) == 3


def test_an_object_that_changes_under_a_scan_is_an_error(db, store):
    options = {"row_group_size": 100_000, "compression": "none", "use_dictionary": False, "write_statistics": False}
    store.write("a", {"id": noise(600_000)}, **options)
    with raises("object_not_in_prerequisite_state", match="changed"), db.transaction():
        db.execute(f"DECLARE c NO SCROLL CURSOR FOR {SUM.replace('sum(id)', 'id')}; FETCH c")
        store.write("a", {"id": noise(600_000, seed=2)}, **options)
        db.execute("MOVE ALL IN c")


@pytest.mark.parametrize("failure", ["query", "part", "completion"])
def test_a_failed_upload_leaves_the_object_as_it_was(db, store, failure):
    store.write("a", {"id": [1, 2]})
    is_spoiled = {
        "query": lambda _: False,
        "part": lambda request: request.args.get("partNumber") == "2",
        "completion": lambda request: request.method == "POST" and "uploadId" in request.args,
    }[failure]
    store.intercept = lambda request: refusal(403, "AccessDenied") if is_spoiled(request) else None
    last = 30_000 if failure == "query" else 0
    rows = f"SELECT repeat('x', 1000) || n / (n - {last}) FROM generate_series(1, 30000) n"
    with raises("division_by_zero" if failure == "query" else "insufficient_privilege"):
        db.execute(f"COPY ({rows}) TO 's3://lake/a' (FORMAT arrow, SERVER s3)")
    if failure != "completion":
        wait_until(lambda: "Uploads" not in store.client.list_multipart_uploads(Bucket="lake"), "the parts to go")
    assert db.value(SUM) == 3


def test_a_write_that_was_cancelled_is_not_tried_again(db, store):
    released, answered = threading.Event(), threading.Event()

    def stall_once(request):
        store.intercept = lambda _: None
        request.get_data()
        released.wait(30)
        return refusal(503, "SlowDown"), answered.set()

    export = "COPY (SELECT {} AS id) TO 's3://lake/a' (FORMAT parquet, SERVER s3)"
    db.execute(export.format(0))
    store.intercept = lambda request: stall_once(request)[0]
    with raises("query_canceled"):
        db.execute(f"SET LOCAL statement_timeout = '500ms'; {export.format(1)}")
    db.execute(export.format(2))
    released.set()
    answered.wait(30)
    assert [db.value(SUM) for _ in range(5)] == [2] * 5


def test_a_failed_export_into_folders_is_removed(db, store):
    store.intercept = lambda request: refusal(403, "AccessDenied") if "k=40" in request.path else None
    rows = "SELECT k AS id, k FROM generate_series(10, 40) k"
    with raises("insufficient_privilege"):
        db.execute(f"COPY ({rows}) TO 's3://lake/a' (FORMAT parquet, SERVER s3, PARTITION_BY (k))")
    assert [name for name in store.names() if not name.endswith("/")] == []


def test_an_object_is_read_without_the_right_to_list(db, store):
    store.write("a", {"id": [1, 2]})
    store.intercept = lambda request: None if request.path == "/lake/a" else refusal(403, "AccessDenied")
    assert db.value(SUM) == 3


def test_odd_keys_in_a_folder_are_read_or_refused(db, store):
    store.client.put_object(Bucket="lake", Key="a", Body=b"")
    store.write("a/one", {"id": [1, 2]})
    assert db.value(SUM) == 3
    for key in ("a//two", "a/one/two"):
        store.write(key, {"id": [4]})
        with raises("invalid_name"):
            db.execute(SUM)
        store.client.delete_object(Bucket="lake", Key=key)


def test_each_pass_of_a_statement_reads_the_same_version(db, store):
    store.write("a", {"id": [1]})
    source = "colonnade.read_parquet('s3://lake/a', 's3') AS (id int8)"
    with raises("object_not_in_prerequisite_state"), db.transaction():
        passes = f"SELECT (SELECT sum(id + n) FROM {source}) FROM generate_series(1, 2) n"
        db.execute(f"DECLARE c NO SCROLL CURSOR FOR {passes}; FETCH c")
        store.write("a", {"id": [2]})
        db.execute("FETCH c")


def test_a_role_needs_usage_and_its_own_mapping(db, connect, store, new_role):
    role = new_role()
    session = connect(user=role)
    store.write("a", {"id": [1, 2]})
    db.execute(f"SELECT colonnade.create_foreign_table_from('t', 's3://lake/a', 's3'); GRANT SELECT ON t TO {role}")
    db.execute(f"CREATE VIEW shown AS TABLE t; GRANT SELECT ON shown TO {role}")
    assert session.value("SELECT sum(id) FROM shown") == 3
    store.requests.clear()
    for step, condition in (
        ("SELECT", "insufficient_privilege"),
        (f"GRANT USAGE ON FOREIGN SERVER s3 TO {role}", "undefined_object"),
    ):
        db.execute(step)
        for statement in (SUM, "TABLE t", "COPY (SELECT 1) TO 's3://lake/b' (FORMAT parquet, SERVER s3)"):
            with raises(condition):
                session.execute(statement)
    assert store.requests == []
    session.execute(f"CREATE USER MAPPING FOR CURRENT_USER SERVER s3 OPTIONS ({store.KEYS})")
    assert session.value(SUM) == 3
    session.execute("SELECT colonnade.create_foreign_table_from('own', 's3://lake/a', 's3')")
    with raises("insufficient_privilege"):
        session.execute("ALTER FOREIGN TABLE own OPTIONS (SET path 'PG_VERSION')")


def test_only_a_superuser_chooses_where_requests_go_and_with_whose_keys(db, connect, store, new_role):
    role = new_role()
    db.execute(f"GRANT USAGE ON FOREIGN DATA WRAPPER colonnade_files TO {role}")
    for option, condition in (
        (f"endpoint '{store.url}'", "insufficient_privilege"),
        ("machine_credentials 'true'", "insufficient_privilege"),
        ("region 'a.b/'", "fdw_invalid_attribute_value"),
    ):
        with raises(condition):
            connect(user=role).execute(f"CREATE SERVER own FOREIGN DATA WRAPPER colonnade_files OPTIONS ({option})")


def test_what_is_missing_is_named(db, store):
    for path, condition in (("s3://lake/none", "undefined_file"), ("s3://none/a", "undefined_file"),
                            ("s3://", "invalid_name"), ("gs://lake/a", "feature_not_supported")):  # fmt: skip
        with raises(condition):
            db.execute(SUM.replace("s3://lake/a", path))
