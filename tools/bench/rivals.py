"""The same tables in heap, colonnade and DuckDB."""

import math
from collections.abc import Iterable, Sequence
from decimal import Decimal
from pathlib import Path

import duckdb

from harness import Cluster, Session

ON_COLONNADE = "-c search_path=columnar"
DEFAULT_SETTINGS = {"shared_buffers": "128MB", "work_mem": "4MB", "max_parallel_workers_per_gather": 2}


def copy_to_duckdb(db: Session, duck: duckdb.DuckDBPyConnection, table: str, file: Path) -> None:
    db.execute(f"COPY {table} TO '{file}' (FORMAT parquet)")
    duck.execute(f"CREATE TABLE {table} AS FROM '{file}'")
    file.unlink()


def copy_tables(cluster: Cluster, db: Session, duck: duckdb.DuckDBPyConnection, tables: Iterable[str]) -> str:
    """From heap to the schema `columnar` and to DuckDB. Returns their sizes in words."""
    db.execute("CREATE SCHEMA columnar")
    sizes = []
    for table in tables:
        db.execute(f"CREATE TABLE columnar.{table} USING colonnade AS TABLE {table}")
        copy_to_duckdb(db, duck, table, cluster.folder / "table.parquet")
        sizes.append(f"{db.value(f'SELECT count(*) FROM {table}'):,} {table}")
    duck.execute("CHECKPOINT")
    db.execute("VACUUM ANALYZE")
    return ", ".join(sizes)


def agree(ours: Sequence[Sequence[object]], theirs: Sequence[Sequence[object]]) -> bool:
    """The systems differ in the types of their numbers, and in how they round."""

    def is_same(a: object, b: object) -> bool:
        if isinstance(a, int | float | Decimal) and isinstance(b, int | float | Decimal):
            return math.isclose(a, b, rel_tol=1e-9)
        return a == b

    return len(ours) == len(theirs) and all(all(map(is_same, a, b)) for a, b in zip(ours, theirs, strict=True))
