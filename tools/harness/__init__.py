"""Throwaway PostgreSQL clusters for the tests, the benchmarks and the demos."""

from harness.cluster import Cluster
from harness.plan import Plan
from harness.session import Session

__all__ = ["Cluster", "Plan", "Session"]
