"""Tells whether figures have levelled off."""

from statistics import median

from soak.run import Figures

# Sizes rise and fall with VACUUM, so their peaks count. Latency depends on whatever else the machine is doing.
ALLOWED_PEAK_GROWTH = 1.2
ALLOWED_LATENCY_GROWTH = 2


def still_growing(periods: list[Figures]) -> list[str]:
    """The figures that are higher in the last third of the run than before it."""
    third = max(1, len(periods) // 3)

    def grows(name: str) -> bool:
        values = [period[name] for period in periods]
        earlier, late = values[:-third], values[-third:]
        if name.endswith(" ms"):
            return median(late) > ALLOWED_LATENCY_GROWTH * median(earlier[-third:])
        return max(late) > ALLOWED_PEAK_GROWTH * max(earlier)

    return [name for name in periods[0] if grows(name)]
