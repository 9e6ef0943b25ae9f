"""For the tests of large writes."""

import re
from contextlib import contextmanager

ROWS = "SELECT n AS id, n % 100 AS kind, n % 7 AS level, 'note ' || n AS note FROM generate_series(1, 30000) n"
LONG_TEXT = "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 500) n)"


def contents(table="t"):
    return f"SELECT tableoid::regclass, count(*), sum(hashtext({table}::text)) FROM {table} GROUP BY 1"


def rows_by_vector(twin, statement):
    """How many rows vector nodes write for it. It is rolled back."""
    twin.colonnade.execute("BEGIN")
    plan = twin.plan(statement, analyze=True)
    twin.colonnade.execute("ROLLBACK")
    return sum(node.get(f"Rows {verb}", 0) for node in plan.nodes for verb in ("Inserted", "Updated", "Deleted"))


def is_sound(session, table="t"):
    return session.rows("SELECT * FROM colonnade.verify(%s)", [table]) == []


@contextmanager
def copied_by_vector(session):
    """Gives a list that gets that number for each COPY."""
    counts = []

    def note(notice):
        counts.extend(map(int, re.findall(r"^copied (\d+) rows by vector", notice.message_primary)))

    session.add_notice_handler(note)
    session.set(client_min_messages="debug1")
    try:
        yield counts
    finally:
        session.remove_notice_handler(note)
