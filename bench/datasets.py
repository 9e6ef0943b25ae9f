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
