"""Finds PostgreSQL's programs, and runs them as a user whom the server accepts."""

from __future__ import annotations

import functools
import os
import pwd
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.scratch import ScratchFolder

# PostgreSQL refuses to run as root.
SERVER_USER = pwd.getpwnam("nobody") if os.geteuid() == 0 else None


@dataclass(frozen=True)
class Installation:
    bin: Path
    environment: dict[str, str] = field(default_factory=dict)

    def spawn(self, program: str, *args: object, **options: Any) -> subprocess.Popen[str]:
        """Start one of PostgreSQL's programs as the server's user."""
        command = [str(self.bin / program), *map(str, args)]
        environment = environment_without_postgres() | self.environment
        options.setdefault("cwd", "/")
        return subprocess.Popen(command, env=environment, text=True, **_as_server_user(), **options)

    def run(self, program: str, *args: object, **options: Any) -> str:
        """The same, to its end. Returns what it printed."""
        with self.spawn(program, *args, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options) as process:
            output = process.communicate()[0]
        if process.returncode != 0:
            raise RuntimeError(f"{program} failed:\n{output}")
        return output


@functools.cache
def find_installation(pg_config: str | None = None) -> Installation:
    """The server of `pg_config`: by default that of $PG_CONFIG, or else the one beside this Python."""
    program = pg_config or os.environ.get("PG_CONFIG") or str(Path(sys.executable).with_name("pg_config"))
    paths = subprocess.check_output([program, "--bindir", "--pkglibdir", "--sharedir"], text=True)
    programs, modules, share = map(Path, paths.splitlines())
    if is_open_to_server_user(programs / "postgres"):
        return Installation(programs, _preloading(Path("/")))
    return _mirror(programs, modules, share)


def environment_without_postgres() -> dict[str, str]:
    """This process's environment, less the variables that could lead a program to someone's own server."""
    return {name: value for name, value in os.environ.items() if not name.startswith("PG")}


def is_open_to_server_user(path: Path) -> bool:
    """Whether that user may run the program, or enter the folder."""
    return subprocess.run(["test", "-x", path], check=False, **_as_server_user()).returncode == 0


def give_to_server_user(path: Path) -> None:
    if SERVER_USER:
        os.chown(path, SERVER_USER.pw_uid, SERVER_USER.pw_gid)


def _preloading(root: Path) -> dict[str, str]:
    """$SERVER_PRELOAD is LD_PRELOAD for PostgreSQL's programs alone, as a sanitizer's runtime needs."""
    libraries = [str(_within(root, Path(path))) for path in os.environ.get("SERVER_PRELOAD", "").split(":") if path]
    return {"LD_PRELOAD": ":".join(libraries)} if libraries else {}


def _as_server_user() -> dict[str, Any]:
    return {"user": SERVER_USER.pw_uid, "group": SERVER_USER.pw_gid, "extra_groups": []} if SERVER_USER else {}


def _mirror(programs: Path, modules: Path, share: Path) -> Installation:
    """A temporary copy of an installation that the server's user cannot reach, such as one under /root.

    PostgreSQL finds its files relative to its programs, so the copy keeps every file's whole path. Only conda's
    builds hold absolute paths.
    """
    root = ScratchFolder().path
    binaries = [path for pattern in ("pg*", "postgres", "initdb", "psql") for path in programs.glob(pattern)]
    binaries += [path for path in modules.glob("*.so") if not re.match("lib(?!pq)", path.name)]
    libraries = _private_libraries(binaries)
    for path in {*binaries, *libraries, *share.rglob("*")}:
        if path.is_file():
            _copy_readable(path, _within(root, path))
    for folder, _, _ in os.walk(root):
        os.chmod(folder, 0o755)
    if (programs.parent / "conda-meta").exists():
        (root / "prefix").symlink_to(_within(root, programs.parent))
        for program in _within(root, programs).iterdir():
            _replace_prefix(program, bytes(programs.parent), bytes(root / "prefix"))
    library_path = ":".join({str(_within(root, path.parent)) for path in libraries})
    return Installation(_within(root, programs), {"LD_LIBRARY_PATH": library_path} | _preloading(root))


def _within(root: Path, path: Path) -> Path:
    return root / path.relative_to("/")


def _private_libraries(binaries: list[Path]) -> set[Path]:
    """The shared libraries that `binaries` load, other than the system's."""
    listing = subprocess.run(["ldd", *binaries], capture_output=True, text=True, check=False).stdout
    libraries = {Path(os.path.normpath(path)) for path in re.findall(r"=> (/.*) \(0x", listing)}
    return {path for path in libraries if not str(path).startswith(("/lib", "/usr/lib"))}


def _copy_readable(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)
    target.chmod(0o755)


def _replace_prefix(program: Path, old: bytes, new: bytes) -> None:
    """Rewrite the paths in a conda build, as conda does when it installs one: zero bytes after each leave room."""

    def replace(string: re.Match[bytes]) -> bytes:
        text = string[0].rstrip(b"\0").replace(old, new)
        return text.ljust(len(string[0]), b"\0") if len(text) < len(string[0]) else string[0]

    program.write_bytes(re.sub(re.escape(old) + b"[^\0]*\0+", replace, program.read_bytes()))
