"""What a statement costs its backend."""

import re
import threading
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness import Session
from harness.timing import seconds

SAMPLE_SECONDS = 0.005


@dataclass(frozen=True)
class Usage:
    seconds: float
    megabytes: float  # The most private memory that the backend was seen to hold, beyond what it began with.


def private_megabytes(db: Session) -> float:
    status = Path(f"/proc/{db.info.backend_pid}/status").read_text()
    return int(re.findall(r"RssAnon:\s*(\d+)", status)[0]) / 1024


def usage_of(db: Session, statement: str) -> Usage:
    samples = [private_megabytes(db)]
    done = threading.Event()

    def sample() -> None:
        while not done.wait(SAMPLE_SECONDS):
            samples.append(private_megabytes(db))

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        time = seconds(partial(db.execute, statement))
    finally:
        done.set()
        sampler.join()
    return Usage(time, max(*samples, private_megabytes(db)) - samples[0])
