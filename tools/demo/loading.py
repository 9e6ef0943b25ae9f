"""Loading a Parquet file, whatever its columns."""

import shutil
from pathlib import Path

from harness import Cluster, Session


def hand_to_server(cluster: Cluster, file: Path) -> str:
    """The path of a copy that the server's user can read."""
    copy = cluster.folder / "input.parquet"
    shutil.copyfile(file, copy)
    copy.chmod(0o644)
    return str(copy)


def column_definitions(db: Session, path: str) -> str:
    definitions = "SELECT format('%%I %%s', column_name, data_type) FROM colonnade.parquet_schema(%s)"
    return ", ".join(db.column(definitions, [path]))


def load(db: Session, table: str, path: str) -> int:
    return int(db.value("SELECT colonnade.import_parquet(%s, %s)", [table, path]))
