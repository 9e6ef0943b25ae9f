"""Runs the benchmarks, and prints their figures as Markdown."""

import argparse
import importlib
import os
import pkgutil
import re
from pathlib import Path

from bench import Bench, folder, suites
from bench.chart import MANUAL_PAGE
from harness.installation import find_installation

SUITES = [module.name for module in pkgutil.iter_modules(suites.__path__)]


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    gigabytes = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    server = find_installation().run("postgres", "--version").split(maxsplit=2)[2].strip()
    cores = f"{os.cpu_count()} cores" + (f" ({model[1]})" if model else "")
    return f"Measured with PostgreSQL {server} on {cores}, {gigabytes:.0f} GB."


def record(section: str) -> None:
    """Put a section in the manual, in place of the one with the same heading."""
    heading = re.escape(section.splitlines()[0])
    old_section = re.compile(rf"^{heading}\n.*?(?=^## |\Z)|\Z", re.MULTILINE | re.DOTALL)
    page = old_section.sub(lambda _: section, MANUAL_PAGE.read_text() + "\n", count=1)
    page = re.sub(r"^Measured with .*", describe_machine(), page, count=1, flags=re.MULTILINE)
    MANUAL_PAGE.write_text(page.rstrip() + "\n")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)}; by default all")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the amount of data")
    parser.add_argument("--record", action="store_true", help=f"put the figures in {MANUAL_PAGE}")
    parser.add_argument("--folder", type=Path, help="run the schema, data and queries in this folder instead")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"no suite is named {', '.join(unknown)}; there are {', '.join(SUITES)}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    print(describe_machine(), end="\n\n")
    if arguments.folder:
        folder.run(Bench(), arguments.folder)
        return
    for name in arguments.suites or SUITES:
        suite = importlib.import_module(f"{suites.__name__}.{name}")
        bench = Bench(arguments.scale)
        bench.say(f"## {(suite.__doc__ or name).splitlines()[0].rstrip('.')}")
        suite.run(bench)
        if arguments.record:
            record(bench.section)


if __name__ == "__main__":
    main()
