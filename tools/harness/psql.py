"""`make psql`: a prompt on a server that lasts as long as the prompt does. Its data may stay in the folder $DATA."""

import os
import signal
import subprocess
import sys
from pathlib import Path

from harness import Cluster
from harness.installation import give_to_server_user


class KeptCluster(Cluster):
    """Its data directory is a link, so removing the cluster leaves the data."""

    def __init__(self, kept: Path) -> None:
        super().__init__()
        self._is_new = not (kept / "PG_VERSION").exists()
        if self._is_new and kept.exists() and any(kept.iterdir()):
            sys.exit(f"{kept} has other files. DATA must name a new folder, or one that `make psql` has made.")
        kept.mkdir(parents=True, exist_ok=True)
        for path in (self.folder, kept):
            give_to_server_user(path)
        self.data.symlink_to(kept)

    def create(self) -> None:
        if self._is_new:
            super().create()

    def _create_extension(self) -> None:
        if self._is_new:
            super()._create_extension()


def main() -> int:
    kept = Path(os.environ["DATA"]).resolve() if os.environ.get("DATA") else None
    with KeptCluster(kept) if kept else Cluster() as cluster:
        fate = f"Its data stays in {kept}." if kept else "Its data goes away when you quit. DATA=folder keeps it."
        print(f"This server has the extension. {fate}", file=sys.stderr)
        # Ctrl-C is for psql, which cancels the query.
        signal.signal(signal.SIGINT, lambda *_: None)
        status = subprocess.call([cluster.installation.bin / "psql", *sys.argv[1:]], env=cluster.client_environment())
        cluster.stop()  # With a checkpoint, which unlogged tables need.
    return status


if __name__ == "__main__":
    sys.exit(main())
