"""The demos, as a user runs them."""

import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = range(3000)
FILES = {
    "odd names": {
        'The "key"': [f"it's {i}" for i in ROWS],
        "t": [i % 3 == 0 for i in ROWS],
        "50% {x}": [None if i % 5 == 0 else i / 7 for i in ROWS],
        "list": [[i, None] for i in ROWS],
    },
    "no numbers": {"a": ["x", "y", None]},
    "no rows": {"a": pa.array([], pa.int32())},
}


def demo(module, *args):
    command = [sys.executable, "-m", f"demo.{module}", *args]
    return subprocess.run(command, cwd=Path(__file__).parents[3] / "tools", capture_output=True, text=True)


@pytest.mark.parametrize("module", ["side_by_side", "cluster"])
def test_flights(module):
    done = demo(module)
    assert done.returncode == 0, done.stderr
    assert "966,409" in done.stdout
    assert "the same answers" in done.stdout


@pytest.mark.parametrize("name", FILES)
def test_a_users_own_file(tmp_path, name):
    pq.write_table(pa.table(FILES[name]), tmp_path / "my data.parquet")
    done = demo("side_by_side", tmp_path / "my data.parquet")
    assert done.returncode == 0, done.stderr
    assert "the same answers" in done.stdout


@pytest.mark.parametrize("file", ["missing.parquet", __file__])
def test_a_wrong_file_gets_a_short_message(file):
    done = demo("side_by_side", file)
    assert done.returncode == 1
    assert done.stderr.startswith(f"{file}: ")
