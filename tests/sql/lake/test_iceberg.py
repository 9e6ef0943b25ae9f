"""Iceberg tables, which pyiceberg writes and is the oracle for."""

import datetime
import decimal
import json
import shutil
import uuid
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg import manifest as manifests
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table.snapshots import Operation, Snapshot, Summary
from pyiceberg.table.update import AddSnapshotUpdate, SetSnapshotRefUpdate
from pyiceberg.transforms import DayTransform, MonthTransform
from pyiceberg.typedef import Record
from pyiceberg.types import DoubleType, LongType, StringType

from support import raises
from support.vectors import PARALLEL, SERIAL


def events(first, last):
    numbers = range(first, last)
    return pa.table(
        {
            "id": pa.array(numbers, pa.int32()),
            "kind": pa.array([["a", "é/b", None][n % 3] for n in numbers], pa.string()),
            "at": [datetime.datetime(1969, 12, 30) + datetime.timedelta(minutes=n) for n in numbers],
            "price": pa.array([decimal.Decimal(n - 50) / 4 for n in numbers], pa.decimal128(10, 2)),
            "ratio": pa.array([n / 4 for n in numbers], pa.float32()),
        }
    )


class Lake:
    def __init__(self, db, folder, **properties):
        self.db = db
        self.catalog = SqlCatalog("test", uri="sqlite://", **({"warehouse": f"file://{folder}"} | properties))
        self.catalog.create_namespace("n")

    def create(self, rows, **properties):
        self.table = self.catalog.create_table("n.t", rows.schema, properties=properties)
        self.folder = self.table.location().removeprefix("file://")
        return self.table

    def open(self, path=None, **options):
        self.db.execute("DROP FOREIGN TABLE IF EXISTS t")
        arguments = [path or self.folder, options.get("server"), options.get("snapshot")]
        self.db.execute("SELECT colonnade.create_foreign_table_from('t', %s, %s, %s)", arguments)

    def check(self, condition="true", **options):
        """Both understand the condition. Returns what EXPLAIN says of our scan."""
        expected = self.table.scan(condition, **options).to_arrow().sort_by("id").to_pylist()
        query = f"SELECT * FROM t WHERE {condition} ORDER BY id"
        for settings in (PARALLEL, SERIAL):
            self.db.set(**settings)
            assert self.db.rows(query) == [tuple(row.values()) for row in expected]
        return self.db.plan(query, analyze=True)["ColonnadeFileScan"]

    def commit_deletes(self, columns, equality_ids=None):
        """pyiceberg has no call for this. `columns` has the name, field id and values of each."""
        path = f"{self.folder}/data/{uuid.uuid4()}.parquet"
        fields = [pa.field(name, values.type, metadata={"PARQUET:field_id": str(id)}) for name, id, values in columns]
        pq.write_table(pa.table([values for *_, values in columns], pa.schema(fields)), path)
        file = manifests.DataFile.from_args(
            content=manifests.DataFileContent(2 if equality_ids else 1),
            file_path=path,
            file_format=manifests.FileFormat.PARQUET,
            partition=Record(),
            record_count=len(columns[0][2]),
            file_size_in_bytes=Path(path).stat().st_size,
            equality_ids=equality_ids,
        )

        class Writer(manifests.ManifestWriterV2):
            def content(self):
                return manifests.ManifestContent.DELETES

        table, parent = self.table, self.table.current_snapshot()
        number, sequence = parent.snapshot_id ^ 1 << 20 + len(table.snapshots()), parent.sequence_number + 1
        manifest, listing = (table.io.new_output(f"{table.location()}/metadata/{uuid.uuid4()}.avro") for _ in range(2))
        with Writer(table.spec(), table.schema(), manifest, number, "deflate") as writer:
            writer.add(manifests.ManifestEntry.from_args(status=1, snapshot_id=number, data_file=file))
        with manifests.write_manifest_list(2, listing, number, parent.snapshot_id, sequence, "deflate") as all_of:
            all_of.add_manifests([writer.to_manifest_file(), *parent.manifests(table.io)])
        snapshot = Snapshot(
            snapshot_id=number,
            parent_snapshot_id=parent.snapshot_id,
            sequence_number=sequence,
            manifest_list=listing.location,
            summary=Summary(Operation.DELETE),
            schema_id=table.schema().schema_id,
        )
        reference = SetSnapshotRefUpdate(snapshot_id=number, ref_name="main", type="branch")
        self.catalog.commit_table(table, (), (AddSnapshotUpdate(snapshot=snapshot), reference))
        table.refresh()


@pytest.fixture
def lake(db, files):
    return Lake(db, files.folder)


@pytest.mark.parametrize("version", ["1", "2"])
def test_changed_schemas_and_partitionings(lake, version):
    table = lake.create(events(0, 1), **{"format-version": version})
    lake.open()
    lake.check()
    table.append(events(0, 3000))
    with table.update_spec() as spec:
        spec.add_identity("kind")
    table.append(events(3000, 6000))
    table.delete("id < 100")
    with table.update_schema() as schema:
        schema.update_column("id", LongType()).update_column("ratio", DoubleType()).rename_column("price", "cost")
    with table.update_schema() as schema:
        schema.add_column("price", StringType())
    more = events(6000, 7000).rename_columns({"price": "cost"}).append_column("price", pa.array(["new"] * 1000))
    older_files = len(table.scan().plan_files())
    table.append(more)
    assert lake.db.value("SELECT sum(price) FROM t") == sum(events(100, 7000)["price"].to_pylist())
    lake.open()
    for condition in ("true", "kind IS NULL", "price IS NULL", "cost >= 1400.25"):
        lake.check(condition)
    # pyiceberg itself can't read the bounds of a column that has been widened.
    widened = "SELECT count(*) FROM t WHERE id >= 6500"
    assert lake.db.value(widened) == 500
    assert lake.db.plan(widened, analyze=True)["ColonnadeFileScan"]["Files Skipped"] == older_files > 0
    assert lake.db.value("SELECT count(*) FROM t WHERE ratio < 30") == 20
    assert lake.check("kind = 'é/b'")["Files Skipped"] == 6  # Each of the three loads has a file for each kind.


@pytest.mark.parametrize("transform", [DayTransform(), MonthTransform()])
def test_manifests_are_skipped_by_their_partitions(lake, files, transform):
    table = lake.create(events(0, 1))
    with table.update_spec() as spec:
        spec.add_field("at", transform)
    for day in (0, 2, 40, 70):
        table.add_files([files.write(events(1440 * day, 1440 * (day + 1)))])
    lake.open()
    assert lake.check("at >= '1970-02-08T23:59:00' AND at < '1970-03-01T00:00:00'")["Manifests Skipped"] == 3
    assert lake.check("at <= '1969-12-30T00:00:00'")["Manifests Skipped"] >= 2


def test_snapshots_by_number_tag_and_metadata_file(lake):
    table = lake.create(events(0, 1))
    table.append(events(0, 10))
    first, its_metadata = table.current_snapshot().snapshot_id, table.metadata_location.removeprefix("file://")
    table.manage_snapshots().create_tag(first, "early").commit()
    with table.update_schema() as schema:
        schema.delete_column("ratio")
    table.overwrite(events(10, 30).drop_columns("ratio"))
    for options in ({"snapshot": str(first)}, {"snapshot": "early"}, {"path": its_metadata}):
        lake.open(**options)
        lake.check(snapshot_id=first)
    with raises("undefined_object"):
        lake.open(snapshot="late")


def test_nested_columns_go_by_field_id(lake):
    rows = pa.table({"id": [1], "place": [{"x": 1, "y": 2}], "tags": [["a", None]]})
    table = lake.create(rows)
    table.append(rows)
    with table.update_schema() as schema:
        schema.rename_column("place.x", "z").delete_column("place.y")
    with table.update_schema() as schema:
        schema.add_column(("place", "x"), StringType())
    lake.open()
    assert lake.db.rows("TABLE t") == [(1, {"z": 1, "x": None}, ["a", None])]


def test_files_without_field_ids_go_by_the_name_mapping(lake, files):
    table = lake.create(events(0, 1))
    table.add_files([files.write(events(0, 50), name="added.parquet")])
    with table.update_schema() as schema:
        schema.rename_column("kind", "sort")
    lake.open()
    lake.check("sort = 'a'")


def test_the_name_mapping_reaches_into_structs(lake, files):
    rows = pa.table({"id": [1], "places": [[{"x": 1, "y": 2}]]})
    table = lake.create(rows)
    table.add_files([files.write(rows, name="added.parquet")])
    with table.update_schema() as schema:
        schema.rename_column("places.element.x", "z")
    lake.open()
    lake.check()


def test_position_deletes(lake):
    table = lake.create(events(0, 1), **{"write.parquet.row-group-limit": "1500"})
    table.append(events(0, 5000))
    [task] = table.scan().plan_files()
    table.append(events(5000, 6000))
    gone = [0, 1499, 1500, *range(2000, 4100), 4999]
    paths = pa.array([task.file.file_path] * len(gone))
    lake.commit_deletes([("file_path", 2147483546, paths), ("pos", 2147483545, pa.array(gone))])
    lake.open()
    lake.check()
    lake.check("id > 4000")
    assert lake.db.rows("SELECT count(*), min(id) FROM t") == [(6000 - len(gone), 1)]


def test_equality_deletes_apply_to_older_files_only(lake):
    table = lake.create(events(0, 1))
    table.append(events(0, 3000))
    keys = [("id", 1, pa.array([0, 1, 2, 2999], pa.int32())), ("kind", 2, pa.array(["a", "a", None, None]))]
    lake.commit_deletes(keys, equality_ids=[1, 2])
    lake.commit_deletes([("price", 4, events(7, 9)["price"].chunk(0))], equality_ids=[4])
    table.append(events(0, 1))
    lake.open()
    assert lake.db.column("SELECT id FROM t ORDER BY id") == [n for n in range(2999) if n not in (2, 7, 8)]
    assert lake.db.value("SELECT count(*) FROM t") == 2996


def test_a_copied_table_reads_its_own_files(lake, files):
    lake.create(events(0, 1)).append(events(0, 10))
    shutil.move(lake.folder, files.path("copy [1]"))
    lake.open(files.path("copy [1]"))
    assert lake.db.value("SELECT count(*) FROM t") == 10


def test_what_is_not_understood_is_refused_by_name(lake):
    table = lake.create(events(0, 1))
    table.append(events(0, 10))
    path = Path(table.metadata_location.removeprefix("file://"))
    text = path.read_text()
    for changed, name in ((json.dumps(json.loads(text) | {"format-version": 3}), "version 3"),
                          (text.replace('"float"', '"geometry"'), "geometry")):  # fmt: skip
        path.write_text(changed)
        with raises("feature_not_supported", match=name):
            lake.open()
    path.write_text(text)
    lake.open()
    for file in Path(lake.folder).glob("metadata/*"):
        whole = file.read_bytes()
        file.write_bytes(whole[:-20])
        if file == path or file.suffix == ".avro":
            with pytest.raises(Exception, match=r"Iceberg|changed"):
                lake.db.execute("TABLE t")
        file.write_bytes(whole)


def test_a_table_on_s3_names_a_local_file_only_for_those_who_may_read_it(db, connect, files, store, new_role):
    keys = {"s3.access-key-id": "test", "s3.secret-access-key": "test", "s3.region": "us-east-1"}
    lake = Lake(db, None, warehouse="s3://lake/house", **{"s3.endpoint": store.url}, **keys)
    table = lake.create(events(0, 1))
    table.append(events(0, 2000))
    lake.open(server="s3")
    lake.check("id > 1000")
    role = new_role()
    db.execute(f"GRANT USAGE ON FOREIGN SERVER s3 TO {role}; GRANT SELECT ON t TO {role}")
    db.execute(f"CREATE USER MAPPING FOR {role} SERVER s3 OPTIONS ({store.KEYS})")
    assert connect(user=role).value("SELECT count(*) FROM t") == 2000
    table.add_files(["file://" + files.write(events(2000, 2001))])
    assert db.value("SELECT max(id) FROM t") == 2000
    with raises("insufficient_privilege"):
        connect(user=role).execute("SELECT max(id) FROM t")
