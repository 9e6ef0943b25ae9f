"""Installing the extension, and updating it from each release. `releases/` has their scripts, which never change."""

import shutil
from pathlib import Path

import pytest

from support import needs_18, raises

RELEASES = sorted(Path(__file__).with_name("releases").glob("colonnade--*.sql"))
# Each member, with its definition, its privileges now and at first, its comment, and what it depends on.
MEMBERS = """
    SELECT pg_describe_object(classid, objid, 0), pg_get_viewdef(c.oid), c.reloptions,
           CASE prokind WHEN 'a' THEN (SELECT a::text FROM pg_aggregate a WHERE aggfnoid = p.oid)
                        ELSE pg_get_functiondef(p.oid) END,
           coalesce(p.proacl, c.relacl)::text, obj_description(objid, classid::regclass::name),
           (SELECT initprivs::text FROM pg_init_privs WHERE (classoid, objoid, objsubid) = (classid, objid, 0)),
           ARRAY(SELECT pg_describe_object(refclassid, refobjid, refobjsubid) FROM pg_depend d
                 WHERE (d.classid, d.objid) = (m.classid, m.objid) ORDER BY 1)
    FROM pg_depend m JOIN pg_extension e ON e.oid = refobjid AND extname = 'colonnade' AND deptype = 'e'
    LEFT JOIN pg_proc p ON (p.tableoid, p.oid) = (classid, objid)
    LEFT JOIN pg_class c ON (c.tableoid, c.oid) = (classid, objid)
    ORDER BY 1"""
EXTENSION = """
    SELECT extversion, extrelocatable, extconfig, nspname, nspacl::text, obj_description(e.oid, 'pg_extension')
    FROM pg_extension e JOIN pg_namespace n ON n.oid = extnamespace WHERE extname = 'colonnade'"""
# A closer match for an array of text than the built-in function, which takes any array.
OVERLOAD = "CREATE FUNCTION colonnade.unnest(text[]) RETURNS SETOF text LANGUAGE sql AS 'SELECT NULL::text'"


@pytest.fixture(
    params=[pytest.param(path, id=path.stem, marks=needs_18("extension_control_path")) for path in RELEASES]
)
def install_release(request, server, db):
    """Empties `db`, and returns a function that installs a release's objects there, over today's library."""
    root = server.make_folder(db.info.dbname)
    folder = server.make_folder(f"{db.info.dbname}/extension")
    shutil.copyfile(request.param, folder / request.param.name)
    (folder / "colonnade.control").write_text(
        "comment = 'columnar table access method'\nmodule_pathname = '$libdir/colonnade'\nschema = colonnade\n"
    )
    for path in folder.iterdir():
        path.chmod(0o644)
    db.execute("DROP SCHEMA colonnade CASCADE")

    def install():
        db.set(extension_control_path=root)
        db.execute(f"CREATE EXTENSION colonnade VERSION '{request.param.stem.partition('--')[2]}'")
        db.execute("RESET extension_control_path")

    return install


def test_update_gives_what_a_new_installation_has(db, new_database, install_release):
    install_release()
    new = new_database()()
    assert db.rows(EXTENSION) != new.rows(EXTENSION)
    db.execute("ALTER EXTENSION colonnade UPDATE")
    assert db.rows(EXTENSION) == new.rows(EXTENSION)
    assert db.rows(MEMBERS) == new.rows(MEMBERS)


def test_update_keeps_users_views_and_revocations(db, connect, new_role, install_release):
    def work():
        db.execute("SELECT colonnade.compact('t'), colonnade.recluster('t'), colonnade.vacuum_sorted('t')")
        return [db.rows(f"TABLE user_view_{number}") for number in range(len(sources))]

    install_release()
    db.execute("CREATE TABLE t USING colonnade WITH (order_by = 'a') AS SELECT generate_series(1, 2000) AS a")
    sources = ["tables", "columns", "row_groups", "progress", "options('t')", "verify('t')"]
    for number, source in enumerate(sources):
        db.execute(f"CREATE VIEW user_view_{number} AS SELECT * FROM colonnade.{source}")
    db.execute("REVOKE SELECT ON colonnade.tables FROM PUBLIC")
    before = work()
    db.execute("ALTER EXTENSION colonnade UPDATE")
    assert work() == before
    with raises("insufficient_privilege"):
        connect(user=new_role()).execute("TABLE colonnade.tables")


def test_update_lets_go_of_other_functions_in_the_schema(db, install_release):
    db.execute(f"CREATE SCHEMA colonnade; {OVERLOAD}")
    install_release()
    db.execute("ALTER EXTENSION colonnade UPDATE; DROP FUNCTION colonnade.unnest")


def test_script_uses_nothing_else_in_its_schema_and_keeps_the_path(db):
    db.execute(f"DROP EXTENSION colonnade; {OVERLOAD}")
    with db.transaction():
        db.execute("SET LOCAL search_path = mine; CREATE EXTENSION colonnade")
        assert db.value("SHOW search_path") == "mine"
    db.execute("DROP FUNCTION colonnade.unnest")


def test_schema_of_an_ordinary_role_is_refused(db, connect, new_role):
    db.execute(f"""DROP SCHEMA colonnade CASCADE; CREATE SCHEMA colonnade AUTHORIZATION {new_role()};
                   ALTER DATABASE {db.info.dbname} SET check_function_bodies = off""")
    for session in (db, connect()):
        with raises("insufficient_privilege", "superuser"):
            session.execute("CREATE EXTENSION colonnade")


def test_a_dump_is_no_excuse_for_a_schema_that_it_did_not_make(db, new_role):
    db.execute(f"DROP SCHEMA colonnade CASCADE; CREATE SCHEMA colonnade AUTHORIZATION {(role := new_role())}")
    db.execute("SET check_function_bodies = off; CREATE SCHEMA IF NOT EXISTS colonnade")
    with raises("insufficient_privilege", role):
        db.execute("CREATE EXTENSION colonnade")


@pytest.mark.parametrize(
    "content", ["FUNCTION colonnade.compact(text) RETURNS int RETURN 1", "DOMAIN colonnade.verify text"]
)
def test_schema_that_holds_an_ordinary_roles_object_is_refused(db, new_role, content):
    db.execute(f"""DROP EXTENSION colonnade; GRANT CREATE ON SCHEMA colonnade TO {(role := new_role())};
                   SET ROLE {role}; CREATE {content}; RESET ROLE; SET check_function_bodies = off""")
    with raises("insufficient_privilege", role):
        db.execute("CREATE EXTENSION colonnade")


@pytest.mark.parametrize(
    ("change", "remedy"),
    [
        ("ALTER SCHEMA colonnade OWNER TO {}", "ALTER SCHEMA colonnade OWNER TO CURRENT_USER"),
        (
            "CREATE FUNCTION colonnade.mine() RETURNS int RETURN 1; ALTER FUNCTION colonnade.mine OWNER TO {}",
            "DROP FUNCTION colonnade.mine",
        ),
    ],
)
def test_update_waits_until_no_ordinary_role_owns_anything_in_the_schema(db, new_role, install_release, change, remedy):
    install_release()
    db.execute(change.format(role := new_role()))
    with raises("insufficient_privilege", role):
        db.execute("ALTER EXTENSION colonnade UPDATE")
    db.execute(f"{remedy}; ALTER EXTENSION colonnade UPDATE")


def test_tables_outlive_the_public_schema(db):
    db.execute("CREATE SCHEMA s CREATE TABLE t (a int) USING colonnade; DROP SCHEMA public CASCADE")
    assert db.column("SELECT table_name::text FROM colonnade.tables") == ["s.t"]
