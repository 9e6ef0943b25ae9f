"""Runs clang-tidy on a build folder's sources, or on some of them: `tidy.py BUILD [FILE...]`."""

import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path


def tidy(arguments: list[str], source: str) -> bool:
    done = subprocess.run(["clang-tidy", *arguments, source], capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main(build: str, *chosen: str) -> int:
    # A source that is compiled twice, as for the sanitizers, is checked once.
    commands = {entry["file"]: entry for entry in json.loads(Path(build, "compile_commands.json").read_text())[::-1]}
    # Clang can't read GCC's precompiled header, which would also hide a missing include.
    for entry in commands.values():
        entry["command"] = re.sub(r"-include \S+cmake_pch.hxx", "", entry["command"])
    # What the build generates doesn't exist before it.
    written = sorted(name for name in commands if not Path(name).is_relative_to(Path(build).resolve()))
    sources = [name for name in chosen if name.endswith(".cc")] or written
    compiler = next(iter(commands.values()))["command"].split()[0]
    sysroot = subprocess.check_output([compiler, "-print-sysroot"], text=True).strip()

    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(os.cpu_count()) as pool:
        Path(database, "compile_commands.json").write_text(json.dumps(list(commands.values())))
        arguments = ["--quiet", "--experimental-custom-checks", "-p", database, "--extra-arg=-w"]
        arguments.append(f"--extra-arg=--sysroot={sysroot}")
        failures = list(pool.map(partial(tidy, arguments), sources)).count(False)
    print(f"clang-tidy: {failures} of {len(sources)} files have findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
