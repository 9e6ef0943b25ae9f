"""`make bench`. Each module in `suites/` has a docstring, which is its heading, and a function `run(bench: Bench)`."""

from bench.context import Bench

__all__ = ["Bench"]
