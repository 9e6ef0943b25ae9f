"""How a test's server is set up, and what its log must not show."""

import re

import pytest

# Autovacuum is off so that a test decides which rows are sealed.
TEST_SETTINGS = {"fsync": "off", "autovacuum": "off", "max_prepared_transactions": 10, "jit": "off"}
TROUBLE = re.compile(r"TRAP:|PANIC:|terminated by signal (?!9)|WARNING: .*(leak|was not closed|problem in alloc set)")


def check_log(cluster, start=0):
    with cluster.log.open(errors="replace") as log:
        log.seek(start)
        text = log.read()
    if trouble := TROUBLE.search(text):
        pytest.fail(f"the server's log shows trouble:\n{text[max(0, trouble.start() - 500) :][:4000]}", pytrace=False)
