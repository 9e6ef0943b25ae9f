"""Heap tables for the suites to start from. All are the same in every run."""

import io

import pyarrow.csv
import pyarrow.parquet

from demo import FLIGHTS
from harness import Session

HOSTS = 400
GAUGES = [f"gauge_{number}" for number in range(12)]


def noise(seed: str, salt: int, choices: int) -> str:
    """SQL for an evenly spread integer from 0 up to `choices`, which depends only on `seed` and `salt`."""
    return f"abs(hashint8extended({seed}, {salt}) % {choices})::int"


def flights(db: Session, rows: int) -> None:
    """The demo's real flights, or the first of them."""
    text = io.BytesIO()
    pyarrow.csv.write_csv(pyarrow.parquet.read_table(FLIGHTS).slice(0, rows), text)
    db.execute("CREATE TABLE flights (date timestamp, delay bigint, distance bigint, origin text, destination text)")
    with db.cursor().copy("COPY flights FROM STDIN (FORMAT csv, HEADER)") as copy:
        copy.write(text.getvalue())


def readings(db: Session, rows: int) -> None:
    """Monitoring data in 20 columns: each host reports its labels and gauges once a minute."""
    labels = {"zone": 6, "rack": 80, "service": 25, "image": 4, "owner": 10}
    columns = [f"'{label}-' || {noise('host', salt, n)} AS {label}" for salt, (label, n) in enumerate(labels.items())]
    columns += [
        f"round(500 + 300 * sin(minute / {40.0 + salt} + host) + {noise('id', salt, 50)}) / 10 AS {gauge}"
        for salt, gauge in enumerate(GAUGES)
    ]
    db.execute(f"""
        CREATE TABLE readings AS
        SELECT id, timestamp '2025-01-01' + minute * interval '1 min' AS at, 'host-' || host AS host,
               {", ".join(columns)}
        FROM generate_series(0, {rows - 1}) id, LATERAL (VALUES (id / {HOSTS}, id % {HOSTS})) AS v (minute, host)""")


def orders(db: Session, rows: int) -> None:
    """`orders`, with money as numeric, many buyers and text that seldom repeats, and the `shops` that they name."""
    db.execute(f"""
        CREATE TABLE shops AS
        SELECT shop, 'town-' || {noise("shop", 1, 60)} AS town, {noise("shop", 2, 2000)} AS floor_area
        FROM generate_series(0, 29999) shop;
        CREATE TABLE orders AS
        SELECT id, {noise("id", 3, 30_000)} AS shop, hashint8({noise("id", 4, rows // 5 + 1)}) AS buyer,
               (ARRAY['sent', 'paid', 'open', 'lost'])[1 + {noise("id", 5, 4)}] AS status,
               ({noise("id", 6, 50_000)} / 100.0)::numeric(9, 2) AS amount,
               ({noise("id", 7, 20)} / 100.0)::numeric(3, 2) AS rebate,
               'depot/' || left(md5(({noise("id", 8, 600)} * {noise("id", 9, 600)})::text), 16) AS note
        FROM generate_series(0, {rows - 1}) id""")


def clicks(db: Session, rows: int) -> None:
    """A shop's web log over two months, in visits of a few pages, with `people` and `campaigns`."""
    people = rows // 40 + 1
    sources = "(ARRAY['search', 'mail', 'ad', 'direct', 'social'])"
    kind = f"(ARRAY['buy', 'cart', 'cart', 'cart'])[1 + {noise('id', 3, 25)}]"
    db.execute(f"""
        CREATE TABLE people AS
        SELECT person, 'country-' || {noise("person", 1, 9)} * {noise("person", 2, 9)} AS country,
               (ARRAY['free', 'team', 'large'])[1 + {noise("person", 3, 3)}] AS plan
        FROM generate_series(0, {people}) person;
        CREATE TABLE campaigns AS
        SELECT id, {sources}[1 + id % 5] AS source, starts, starts + {noise("id", 2, 180)} * interval '1 min' AS ends
        FROM generate_series(1, 2000) id,
             LATERAL (VALUES (timestamp '2025-01-01' + {noise("id", 1, 86_400)} * interval '1 min')) AS v (starts);
        CREATE TABLE clicks AS
        SELECT id, {noise("visit", 1, people)} AS person,
               timestamp '2025-01-01' + (id * 5184000::bigint / {rows}) * interval '1 s' AS ts,
               '/page/' || {noise("id", 1, 30)} * {noise("id", 2, 30)} AS page, kind,
               {sources}[1 + {noise("visit", 2, 5)}] AS source,
               (CASE WHEN kind = 'buy' THEN {noise("id", 4, 30_000)} / 100.0 END)::numeric(9, 2) AS amount,
               {noise("id", 5, 1000)} AS millis,
               (ARRAY['new', 'phone', 'night', 'sale', 'tag-' || {noise("id", 6, 50)}])
                   [1 + {noise("id", 7, 5)}:] AS tags
        FROM generate_series(0, {rows - 1}) id,
             LATERAL (VALUES (id / 100 * 20 + id % 20, coalesce({kind}, 'view'))) AS v (visit, kind)""")
