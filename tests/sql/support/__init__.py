"""What the SQL tests share, beside the fixtures in conftest.py."""

from harness.waiting import wait_until
from support.blocking import Pending, blocked
from support.errors import raises
from support.twin import Twin
from support.twin_waits import BlockedTwin
from support.versions import ON_17, needs_18

__all__ = ["ON_17", "BlockedTwin", "Pending", "Twin", "blocked", "needs_18", "raises", "wait_until"]
