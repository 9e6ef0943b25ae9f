"""`make psql`: a prompt on a server that lasts as long as the prompt does."""

import signal
import subprocess
import sys

from harness import Cluster


def main() -> int:
    with Cluster() as cluster:
        print("This server has the extension. It goes away, with its data, when you quit.", file=sys.stderr)
        # Ctrl-C is for psql, which cancels the query.
        signal.signal(signal.SIGINT, lambda *_: None)
        return subprocess.call([cluster.installation.bin / "psql", *sys.argv[1:]], env=cluster.client_environment())


if __name__ == "__main__":
    sys.exit(main())
