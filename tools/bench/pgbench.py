"""Throughput by pgbench, for heap and colonnade in turns."""

import re
from collections.abc import Callable, Mapping
from statistics import median

from harness import Cluster
from harness.timing import in_turns

METHODS = ("heap", "colonnade")


def transactions_per_second(cluster: Cluster, *arguments: object, script: str | None = None) -> float:
    if script:
        path = cluster.folder / "pgbench.sql"
        path.write_text(script)
        arguments = (f"--file={path}", *arguments)
    output = cluster.client("pgbench", "--no-vacuum", "--protocol=prepared", *arguments)
    return float(re.findall(r"^tps = ([\d.]+)", output, re.MULTILINE)[0])


def median_rates(measures: Mapping[str, Callable[[], float]], rounds: int = 7) -> dict[str, float]:
    return {name: median(rates) for name, rates in in_turns(measures, rounds).items()}
