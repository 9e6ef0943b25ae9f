"""FETCH limited by bytes."""

import socket
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from threading import Thread

from bench import Bench
from bench.usage import usage_of
from harness import Cluster
from harness.timing import best_seconds

SOCKET_NAME = ".s.PGSQL.5432"
DELAY_SECONDS = 0.001
SERVERS = {
    "by_100": "fetch_size '100'",
    "by_10000": "fetch_size '10000'",
    "by_bytes": "fetch_size '1', options '-c colonnade.fetch_bytes=2MB'",
}
HEADER = ["`fetch_size` 100", "`fetch_size` 10,000", "2 MB"]


def forward(source: socket.socket, sink: socket.socket, delay: float) -> None:
    with suppress(OSError):
        while data := source.recv(1 << 18):
            if delay:
                time.sleep(delay)
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


def delayed_socket_folder(cluster: Cluster) -> Path:
    """Another way into `cluster`, on which each request is held up as on a network."""
    folder = cluster.make_folder("delayed")
    listener = socket.create_server(str(folder / SOCKET_NAME), family=socket.AF_UNIX)
    (folder / SOCKET_NAME).chmod(0o777)

    def accept() -> None:
        while True:
            client, server = listener.accept()[0], socket.socket(socket.AF_UNIX)
            server.connect(str(cluster.folder / SOCKET_NAME))
            Thread(target=forward, args=(client, server, DELAY_SECONDS), daemon=True).start()
            Thread(target=forward, args=(server, client, 0), daemon=True).start()

    Thread(target=accept, daemon=True).start()
    return folder


def fetch_all(server: str, table: str) -> str:
    return f"SELECT count(pad) FROM (TABLE {server}.{table} OFFSET 0) AS every_row"


def megabytes_taken(cluster: Cluster, query: str) -> float:
    """How far the query raises the peak memory of a new backend."""
    with cluster.connect() as db:
        return usage_of(db, query).megabytes


def run(bench: Bench) -> None:
    rows, widths = bench.scaled(200_000), (4, 150, 1500)
    with bench.cluster() as remote, Cluster(shared_preload_libraries="") as local, local.connect() as db:
        with remote.connect() as there:
            for width in widths:
                there.execute(
                    f"CREATE TABLE w{width} AS SELECT repeat('x', {width}) pad FROM generate_series(1, {rows})"
                )
            there.execute(f"""CREATE TABLE sudden AS SELECT repeat('x', CASE WHEN i > 0 THEN 1000000 ELSE 1 END) AS pad
                              FROM generate_series(-5000, {bench.scaled(300)}) i""")
        db.execute("CREATE EXTENSION postgres_fdw")
        host = delayed_socket_folder(remote)
        for name, options in SERVERS.items():
            db.execute(f"""CREATE SERVER {name} FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '{host}', {options});
                           CREATE USER MAPPING FOR PUBLIC SERVER {name} OPTIONS (user 'postgres');
                           CREATE SCHEMA {name}; IMPORT FOREIGN SCHEMA public FROM SERVER {name} INTO {name}""")

        def milliseconds(table: str) -> list[float]:
            works = {server: partial(db.execute, fetch_all(server, table)) for server in SERVERS}
            return [1000 * best for best in best_seconds(works, rounds=3).values()]

        bench.table(
            f"Milliseconds for {rows:,} rows through postgres_fdw, with 1 ms added to each round trip.",
            ["bytes in a row", *HEADER],
            ([width, *milliseconds(f"w{width}")] for width in widths),
        )
        bench.table(
            "Growth of the local backend's memory, in MB.",
            ["rows", *HEADER],
            [["5,000 tiny, then 1 MB each", *(megabytes_taken(local, fetch_all(name, "sudden")) for name in SERVERS)]],
        )
