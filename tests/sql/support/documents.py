"""Logs whose documents mostly share their paths, but for some rows of every other kind."""

import json

ODD_VALUES = [
    "null",
    "true",
    '"7"',
    '"x"',
    "7",
    "7.0",
    "-0.050",
    "1e30",
    "3000000000",
    "[]",
    '["x", 7]',
    "{}",
    '{"a": 1}',
]


def log_document(rng, number, oddity):
    """As text. `oddity` is the chance that a value is not what its path usually has."""

    def members(**usual):
        kept = {
            key: rng.choice(ODD_VALUES) if rng.random() < oddity else value
            for key, value in usual.items()
            if value is not None and rng.random() >= oddity
        }
        return f"{{{', '.join(f'{json.dumps(key)}: {value}' for key, value in kept.items())}}}"

    if rng.random() < oddity / 3:
        return rng.choice([*ODD_VALUES, '"level"', '["retry", {"level": "warn"}]', None])
    return members(
        level=json.dumps(rng.choice(["info", "warn", "é"])),
        seq=number,
        ms=f"{rng.randrange(900) / 8:.{rng.choice([0, 1, 1, 3])}f}",
        trace=f'"{rng.getrandbits(48):x}"',
        retry=rng.choice([None, None, "true", "false"]),
        error=rng.choice(["null", '"timeout"']),
        tags=json.dumps(rng.sample(["x", "y", 7, {"a": 1}], rng.randrange(3))),
        mixed=rng.choice(ODD_VALUES),
        http=members(status=rng.choice([200, 404, 500]), deep=members(a=number % 5), **{"0": '"zero"'}),
        labels=members(**{f"k{rng.randrange(900)}": 1}),
        **{f"rare{rng.randrange(300)}": rng.choice([None, None, number % 3])},
    )


def load_logs(twin, rng):
    """The first group has only usual values, and the third other paths. Some rows are toasted, changed or unsealed."""
    twin.execute("CREATE TABLE logs (id int, doc jsonb)")
    insert = "INSERT INTO logs SELECT %s + n, doc FROM unnest(%s::jsonb[]) WITH ORDINALITY u (doc, n)"
    for first, oddity in ((0, 0), (3000, 0.02)):
        twin.execute(insert, [first, [log_document(rng, first + n, oddity) for n in range(1, 3001)]])
    twin.execute("""
        INSERT INTO logs SELECT id + 6000,
          jsonb_build_object('seq', id::text, 'http', ARRAY[id], 'level', doc -> 'http',
            'pad', CASE WHEN id % 500 = 0 THEN (SELECT string_agg(md5(id || '' || n), '')
              FROM generate_series(1, 400) n) END)
        FROM logs WHERE id <= 2000;
        DELETE FROM logs WHERE id % 101 = 0 AND id > 3000;
        UPDATE logs SET doc = doc || '{"level": "new"}' WHERE id % 211 = 0 AND id > 3000;
        ANALYZE logs""")
