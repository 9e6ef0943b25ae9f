"""What a suite gets from the runner."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from harness import Cluster
from harness.report import markdown_table

# The same for heap and colonnade: two cores, and all data in memory.
SETTINGS = {
    "shared_buffers": "4GB",
    "work_mem": "256MB",
    "maintenance_work_mem": "512MB",
    "max_wal_size": "16GB",
    "max_parallel_workers_per_gather": 1,
    "autovacuum": "off",
}


@dataclass
class Bench:
    scale: float = 1
    section: str = ""  # All that the suite has said.

    def cluster(self, **settings: object) -> Cluster:
        return Cluster(standby_of=None, pg_config=None, **SETTINGS | settings)

    def scaled(self, count: int) -> int:
        """A number of rows or repetitions, times `--scale`."""
        return max(1, round(count * self.scale))

    def say(self, paragraph: str) -> None:
        print(paragraph, end="\n\n", flush=True)
        self.section += f"{paragraph}\n\n"

    def table(self, caption: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        self.say(f"{caption}\n\n{markdown_table(header, rows)}")
