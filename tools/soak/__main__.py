"""Runs a mixed load with autovacuum, a standby and a long snapshot. Fails unless its figures level off."""

import argparse
import sys

from harness.report import markdown_table
from soak.ordeal import ordeal
from soak.run import soak
from soak.trend import still_growing


def main() -> int:
    parser = argparse.ArgumentParser(prog="make soak ARGS=", description=__doc__)
    parser.add_argument("--minutes", type=int, default=10)
    parser.add_argument("--faults", action="store_true", help="instead, use every feature at once, and kill servers")
    arguments = parser.parse_args()
    minutes = arguments.minutes
    if arguments.faults:
        counts = ordeal(3 * minutes, 20)
        print(markdown_table(["what", "count"], sorted(counts.items())))
        if not counts["errors 53100"] or not counts["rows from the rollup"]:
            sys.exit("No writer met a full disk, or no query used the rollup. Run it for longer.")
        print("\nEvery copy had the heap twin's rows.")
        return 0
    if minutes < 3:
        parser.error("a trend takes at least 3 minutes to show")

    print(f"Running for {minutes} minutes.", end="\n\n", flush=True)
    periods = soak(minutes, 60)
    rows = ([name, *(period[name] for period in periods)] for name in periods[0])
    print(markdown_table(["minute", *map(str, range(1, minutes + 1))], rows), end="\n\n")
    growing = still_growing(periods)
    print(f"Still growing: {', '.join(growing)}." if growing else "All figures levelled off.")
    return 1 if growing else 0


if __name__ == "__main__":
    sys.exit(main())
