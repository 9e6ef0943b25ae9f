"""The tools in contrib that read pages either work on a colonnade table or refuse it. None changes its rows."""

import pytest

from support import raises
from support.scans import only_scan
from support.shapes import create_items, pages

EXTENSIONS = ["pg_visibility", "pg_surgery", "pgstattuple", "pageinspect", "pgrowlocks", "amcheck", "pg_freespacemap"]
EXTENSIONS += ["pg_prewarm"]
ROWS = 20000
FOR_HEAP_ONLY = [
    "pg_check_visible('t')",
    "pg_check_frozen('t')",
    "pg_visibility('t')",
    "pg_visibility('t', 5)",
    "heap_force_kill('t', ARRAY['(5,1)'::tid])",
    "heap_force_freeze('t', ARRAY['(5,1)'::tid])",
    "pgstattuple('t')",
    "pgstattuple_approx('t')",
    "pgrowlocks('t')",
    "verify_heapam('t')",
]


@pytest.fixture
def db(db):
    """Has `t`, with more virtual blocks than pages."""
    db.execute("; ".join(f"CREATE EXTENSION {name}" for name in EXTENSIONS))
    create_items(db, rows=ROWS, options="USING colonnade")
    db.execute("VACUUM t")
    assert pages(db) < ROWS // 256
    return db


def test_tools_for_heap_pages_refuse(db):
    db.execute("CREATE TABLE on_heap USING heap AS TABLE t; ALTER FUNCTION pg_check_frozen RENAME TO renamed")
    for call in FOR_HEAP_ONLY:
        call = call.replace("pg_check_frozen", "renamed")
        with raises("feature_not_supported"):
            db.execute(f"SELECT * FROM {call}")
        db.execute("SELECT * FROM " + call.replace("'t'", "'on_heap'"))
    db.execute("CREATE INDEX ON t USING brin (id)")
    with only_scan(db, "Bitmap Heap Scan"):
        assert db.value("SELECT count(*) FROM t WHERE id > 0") == ROWS


def test_a_function_that_runs_inside_a_tool_leaves_it_refused(db, connect):
    db.execute("ALTER FUNCTION colonnade.handler SET search_path = pg_catalog")
    # A new session calls the handler when the tool opens the table.
    with raises("feature_not_supported"):
        connect().execute("SELECT * FROM pg_check_visible('t')")


def test_tools_for_any_page_see_the_file(db):
    length = pages(db)
    assert db.value("SELECT pg_relpages('t')") == length
    assert db.value("SELECT count(*) FROM pg_freespace('t')") == length
    for mode in ("buffer", "read", "prefetch"):
        assert db.value("SELECT pg_prewarm('t', %s)", [mode]) == length
    with raises("invalid_parameter_value"):
        db.execute("SELECT get_raw_page('t', %s)", [length])
    on_data_pages = "SELECT count(*) FROM generate_series(4, %s - 1) block, heap_page_items(get_raw_page('t', block))"
    assert db.value(on_data_pages, [length]) == 0
    db.execute("SELECT bt_index_parent_check('t_pkey', heapallindexed => true)")


def test_the_visibility_map_can_be_shown_and_dropped(db):
    marked = "SELECT count(*) FROM pg_visibility_map('t') WHERE all_visible"
    assert db.value(marked) == ROWS // 256 + 1
    db.execute("SELECT pg_truncate_visibility_map('t'); DELETE FROM t WHERE id = 7")
    assert db.value(marked) == 0
    db.execute("VACUUM t")
    with only_scan(db, "Index Only Scan"):
        assert db.value("SELECT count(*) FROM t WHERE id > 0") == ROWS - 1
