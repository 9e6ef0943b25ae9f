"""For the tests of compact indexes."""

from support.versions import needs_18

needs_compact = needs_18("compact indexes")
SCANS = {
    "Index Scan": {"enable_indexscan": True, "enable_indexonlyscan": False, "enable_bitmapscan": False},
    "Index Only Scan": {"enable_indexscan": True, "enable_indexonlyscan": True, "enable_bitmapscan": False},
    "Bitmap Index Scan": {"enable_indexscan": False, "enable_indexonlyscan": False, "enable_bitmapscan": True},
}


def define(twin, sql):
    """Heap gets B-trees in the place of what is compact."""
    twin.colonnade.execute(sql)
    twin.heap.execute(sql.replace("WITH (compact)", "").replace("colonnade_index", "btree"))


def choose_scan(session, name="Index Only Scan"):
    session.set(enable_seqscan=False, **SCANS[name], **{"colonnade.vectorize": False})


def methods(session, table="t"):
    return dict(
        session.rows(
            """SELECT relname, amname FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_am a ON a.oid = relam
               WHERE indrelid = %s::regclass""",
            [table],
        )
    )


def pages(session, index="t_pkey"):
    return session.value("SELECT pg_relation_size(%s) / 8192", [index])


def long_key(number, length=300):
    """It neither compresses nor shares much with its neighbours, so that few fill a page."""
    hashes = " || ".join(f"md5(({number} + {part * 10**7})::text)" for part in range(length // 32))
    return f"lpad(({number})::text, 7, '0') || {hashes}"
