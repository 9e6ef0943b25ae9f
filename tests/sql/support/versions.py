"""For tests that depend on the server's version."""

import pytest

from harness.installation import find_installation

ON_17 = " 17." in find_installation().run("postgres", "--version")


def needs_18(feature):
    """A mark for a test or a parameter."""
    return pytest.mark.skipif(ON_17, reason=f"PostgreSQL 17 has no {feature}")
