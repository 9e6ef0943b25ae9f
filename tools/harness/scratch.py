"""Temporary folders that go away however this process ends."""

from __future__ import annotations

import atexit
import subprocess
import tempfile
from pathlib import Path

# Waits for a line, or for the end of input that our death brings. Then stops the folder's server and deletes it all.
JANITOR = """
read -r _
if read -r server < "$1/data/postmaster.pid" && kill -QUIT "$server"; then
  for _ in $(seq 500); do [ -e "$1/data/postmaster.pid" ] || break; sleep 0.02; done
fi
rm -rf "$1" || { sleep 2; rm -rf "$1"; }
"""


class ScratchFolder:
    """A folder that a process of its own removes, after stopping any server whose data is in `data/` there.

    That process is outside our process group, so neither Ctrl-C nor `kill -9` leaves anything behind.
    """

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="colonnade-"))
        self._janitor = subprocess.Popen(
            ["sh", "-c", JANITOR, "janitor", self.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        atexit.register(self.remove)

    def remove(self) -> None:
        if self._janitor.returncode is None:
            self._janitor.communicate(b"\n")
