"""`make bench` with a suite of the user's."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from bench import Bench, folder


def test_a_folder_as_windows_saves_it(tmp_path):
    files = {
        "schema.sql": """CREATE TABLE "shop; 1" (id int PRIMARY KEY, town char(9));
                         CREATE TABLE sale (shop int REFERENCES "shop; 1", price int)""",
        "indexes.sql": "CREATE INDEX ON sale (shop)",
        "data/shop; 1.csv": 'id,town\n1,Ærø\n2,""\n',
        "queries/towns.sql": """SELECT town, avg(price) FROM sale JOIN "shop; 1" ON id = shop
                                WHERE id % 3 > 0 GROUP BY 1;""",
        "queries/halves.sql": "SELECT price / 2 FROM sale",
        "queries/whole.sql": "SELECT price / 2 FROM sale",
        "queries/whole.duckdb.sql": "SELECT price // 2 FROM sale",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
    pq.write_table(pa.table({"shop": [1, 1, 2], "price": [3, 4, 5]}), tmp_path / "data/sale.parquet")
    bench = Bench()
    folder.run(bench, tmp_path)
    cells = [[cell.strip() for cell in line.split("|")] for line in bench.section.splitlines() if line.startswith("|")]
    assert [(row[1], row[5]) for row in cells[2:5]] == [("halves", "differ"), ("towns", "same"), ("whole", "same")]


def test_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(SystemExit, match=r"needs schema\.sql"):
        folder.run(Bench(), tmp_path)
