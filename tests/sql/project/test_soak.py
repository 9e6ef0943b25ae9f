"""The soak runs, and can tell growth from a level line. `make soak` is the real thing."""

import pytest

from soak.ordeal import ordeal
from soak.run import soak
from soak.trend import still_growing
from support import ON_17


def test_a_short_soak_reads_right_answers():
    [figures] = soak(periods=1, period_seconds=2)
    assert figures["events MB"] > 0
    assert figures["transfer ms"] > 0


@pytest.mark.skipif(ON_17, reason="needs compact keys")
def test_a_short_ordeal_leaves_equal_copies():
    counts = ordeal(rounds=2, round_seconds=1)
    assert counts["faults"] == 2
    assert counts["writer 0"] > 0


def test_steady_growth_is_told_from_a_level_line():
    periods = [
        {"leak MB": 10 + 2 * minute, "level MB": min(minute, 3), "noisy ms": 2 + minute % 2} for minute in range(10)
    ]
    assert still_growing(periods) == ["leak MB"]
