"""What the SQL tests share, beside the fixtures in conftest.py."""

from harness.waiting import wait_until
from support.blocking import Pending, blocked
from support.errors import raises
from support.twin import Twin
from support.twin_waits import BlockedTwin

__all__ = ["BlockedTwin", "Pending", "Twin", "blocked", "raises", "wait_until"]
