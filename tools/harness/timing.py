"""Timing on a noisy machine: things to compare take turns, so that drift hits them alike."""

import time
from collections.abc import Callable, Mapping
from functools import partial


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def in_turns[Name, Figure](measures: Mapping[Name, Callable[[], Figure]], rounds: int) -> dict[Name, list[Figure]]:
    """Take each measure once a round, in an order that flips every round."""
    figures: dict[Name, list[Figure]] = {name: [] for name in measures}
    names = list(measures)
    for _ in range(rounds):
        for name in names:
            figures[name].append(measures[name]())
        names.reverse()
    return figures


def best_seconds[Name](works: Mapping[Name, Callable[[], object]], rounds: int = 5) -> dict[Name, float]:
    """The shortest time of each work."""
    timed = {name: partial(seconds, work) for name, work in works.items()}
    return {name: min(times) for name, times in in_turns(timed, rounds).items()}
