"""Runs the `sql` blocks of each page of the manual through psql, in order, in a database of the page's own.

`<!-- setup: SQL -->` adds statements that the reader needn't see, and `<!-- not run: why -->` skips the next block.
Paths under /data/, and relative ones, lead to a folder that has the demo's flights.parquet.
"""

import re
import shutil
from pathlib import Path

import pytest

from demo import FLIGHTS
from support import ON_17

ROOT = Path(__file__).parents[3]
EXAMPLE = re.compile(r"<!-- not run:.*?```sql.*?```|<!-- setup:(?P<setup>.*?)-->|```sql\n(?P<shown>.*?)```", re.DOTALL)


def script_of(page):
    examples = EXAMPLE.finditer((ROOT / page).read_text())
    return "".join(f"{sql};\n" for example in examples if (sql := example["setup"] or example["shown"]))


PAGES = [str(path.relative_to(ROOT)) for path in sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])]


@pytest.mark.parametrize("page", [page for page in PAGES if script_of(page)])
def test_examples_run(server, db, page):
    folder = server.make_folder(db.info.dbname)
    shutil.copyfile(FLIGHTS, folder / FLIGHTS.name)
    (folder / FLIGHTS.name).chmod(0o644)
    script = script_of(page).replace("'/data/", f"'{folder}/")
    if ON_17:
        script = re.sub(r" WITH \(compact\)|(?m:^SELECT colonnade.compact_keys.*)", "", script).replace(
            "colonnade_index", "btree"
        )
    if re.search("CREATE EXTENSION (IF NOT EXISTS )?colonnade", script):
        db.execute("DROP EXTENSION colonnade")
    server.client("psql", "-X", "-v", "ON_ERROR_STOP=1", db.info.dbname, stdin=f"\\cd {folder}\n{script}")


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", (ROOT / page).read_text())
    assert [target for target in targets if not (ROOT / page).parent.joinpath(target).exists()] == []
