"""The operators of jsonb."""

import json
import random

import pytest

from support.vectors import SERIAL, check

KEYS = ["", "a", "b", "ab", "é", *(f"key{n}" for n in range(90))]
SCALARS = ["null", "true", "false", '"a"', '""', '"key7"', "0", "1", "1.0", "-0.050", "1e17", "-9223372036854775808"]


def random_document(rng, scalars, depth):
    size = rng.choice([0, 1, 1, 2, 2, 3, 5]) if depth < 3 or rng.random() < 0.9 else rng.randrange(30, len(KEYS))
    match rng.randrange(3) if depth > 0 else 0:
        case 0:
            return rng.choice(scalars)
        case 1:
            return f"[{', '.join(random_document(rng, scalars, depth - 2) for _ in range(size))}]"
    members = (
        f"{json.dumps(key)}: {random_document(rng, scalars, depth - 1)}" for key in rng.sample(KEYS[: size + 3], size)
    )
    return f"{{{', '.join(members)}}}"


@pytest.mark.parametrize("is_ordinary", [True, False], ids=["ordinary", "with_long_numbers"])
def test_operators_give_what_postgresql_does(twin, is_ordinary):
    rng = random.Random(1)
    scalars = SCALARS if is_ordinary else [*SCALARS, "1e30", "1.0e30", "1e-30"]
    rows = [[random_document(rng, scalars, depth) for _ in range(6000)] for depth in (3, 2)]
    twin.execute("CREATE TABLE t (n int, doc jsonb, part jsonb, key text)")
    twin.execute("ALTER TABLE t ALTER doc SET STORAGE PLAIN")
    twin.execute(
        """INSERT INTO t SELECT n, CASE WHEN n %% 50 > 0 THEN doc END, part, key
           FROM unnest(%s::jsonb[], %s::jsonb[], %s::text[]) WITH ORDINALITY u (doc, part, key, n)
           WHERE pg_column_size(doc) < 1500""",
        [*rows, rng.choices([None, *KEYS[:5] * 30, *KEYS], k=6000)],
    )
    twin.execute("ANALYZE t")
    twin.set(**SERIAL)
    has_no_containers = "jsonb_typeof(doc -> key) NOT IN ('object', 'array')"
    for value, condition, has_kernel in (
        ("doc -> key", "true", True),
        ("doc -> 'a' -> (n % 7 - 3)", "true", True),
        ("doc -> (n % 80 - 40)", "true", True),
        ("doc ->> key", has_no_containers, is_ordinary),
        ("doc ->> key", "true", False),
        ("doc ->> 0", "true", False),
        ("doc ? key", "true", True),
        ("doc @> part", "true", is_ordinary),
        ("doc -> 1 <@ doc", "true", is_ordinary),
        ("""doc @> '{"a": [1.00]}'""", "true", is_ordinary),
    ):
        query = f"SELECT n, {value} FROM t WHERE {condition} ORDER BY n DESC OFFSET 1"
        check(twin, query)
        if has_kernel:
            assert "beyond its kernel" not in str(twin.plan(query, analyze=True).nodes), value
            assert "jsonb_typeof" in condition or "no vector" not in str(twin.plan(query).nodes), value


def test_no_text_is_made_of_a_document_past_the_limit(twin):
    twin.execute("""
        CREATE TABLE t AS
        SELECT n, jsonb_build_object('a', CASE n WHEN 20 THEN to_jsonb(array_fill(1e131071, '{8300}'))
                                                 ELSE to_jsonb(n) END) AS doc
        FROM generate_series(1, 9000) n;
        ANALYZE t""")
    twin.set(**SERIAL)
    check(twin, "SELECT n FROM t WHERE doc ->> 'a' = '19' LIMIT 1")
