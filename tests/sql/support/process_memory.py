"""For tests that ask the kernel how much memory a backend has."""

import os

import pytest

measures_process_memory = pytest.mark.skipif(
    "libasan" in os.environ.get("SERVER_PRELOAD", ""), reason="AddressSanitizer holds on to freed memory"
)
