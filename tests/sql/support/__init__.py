"""What the SQL tests share, beside the fixtures in conftest.py."""

from harness.waiting import wait_until
from support.blocking import Pending, blocked
from support.errors import raises
from support.twin import Twin

__all__ = ["Pending", "Twin", "blocked", "raises", "wait_until"]
