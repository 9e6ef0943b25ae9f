"""`make demo` and `make cluster-demo`."""

from pathlib import Path

FLIGHTS = Path(__file__).parent / "data" / "flights.parquet"
