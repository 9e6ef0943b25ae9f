"""`make psql`: a prompt on a server that lasts as long as the prompt does. Its data may stay in the folder $DATA."""

import fcntl
import os
import signal
import subprocess
import sys
from pathlib import Path

from harness import Cluster
from harness.installation import give_to_server_user, is_open_to_server_user

MARK = "made-by-make-psql"


def claim(kept: Path) -> None:
    """Refuses a folder that isn't ours alone, since its server is stopped when we end."""
    if kept.exists() and not (kept / MARK).exists() and (not kept.is_dir() or any(kept.iterdir())):
        sys.exit(f"{kept} has other files. DATA must name a new folder, or one that `make psql` has made.")
    if closed := [folder for folder in kept.parents if folder.exists() and not is_open_to_server_user(folder)]:
        sys.exit(f"The server's user can't enter {closed[-1]}. Choose another DATA folder.")
    kept.mkdir(parents=True, exist_ok=True)
    try:
        fcntl.flock(os.open(kept, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)  # Held until we end.
    except BlockingIOError:
        sys.exit(f"Another `make psql` is using {kept}.")
    if (pid_file := kept / "postmaster.pid").exists():
        sys.exit(f"A server is using {kept}. If none is, delete {pid_file}.")


class KeptCluster(Cluster):
    """Its data directory is a link, so removing the cluster leaves the data."""

    def __init__(self, kept: Path) -> None:
        claim(kept)
        super().__init__()
        self._is_new = not (kept / MARK).exists()
        for path in (self.folder, kept):
            give_to_server_user(path)
        self.data.symlink_to(kept)

    def create(self) -> None:
        if self._is_new:
            super().create()
            (self.data / MARK).touch()
            give_to_server_user(self.data / MARK)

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
