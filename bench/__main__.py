"""Runs the benchmarks, and prints their figures as Markdown."""

import argparse
import importlib
import os
import pkgutil
import re
from pathlib import Path

from bench import Bench, suites
from harness.installation import find_installation


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    gigabytes = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    server = find_installation().run("postgres", "--version").split(maxsplit=2)[2].strip()
    return f"PostgreSQL {server} on {os.cpu_count()} cores ({model[1] if model else 'unknown'}), {gigabytes:.0f} GB."


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(names)}; by default all")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the amount of data")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(names):
        parser.error(f"no suite is named {', '.join(unknown)}; there are {', '.join(names)}")

    bench = Bench(arguments.scale)
    print(describe_machine(), end="\n\n")
    for name in arguments.suites or names:
        suite = importlib.import_module(f"{suites.__name__}.{name}")
        print(f"## {(suite.__doc__ or name).splitlines()[0].rstrip('.')}\n", flush=True)
        suite.run(bench)


if __name__ == "__main__":
    main()
