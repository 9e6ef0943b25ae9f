"""Parquet and Arrow files for tests, in a folder that the server can use."""

import io
import itertools
from contextlib import contextmanager

import pyarrow.ipc
import pyarrow.parquet
import pytest

serial_numbers = itertools.count(1)


def encode(table, kind="parquet", **options):
    """The bytes of a pyarrow table or a dict of columns, as "parquet", an Arrow "stream" or an Arrow "file"."""
    table = pyarrow.table(table)
    sink = io.BytesIO()
    if kind == "parquet":
        pyarrow.parquet.write_table(table, sink, **options)
    else:
        rows = options.pop("max_chunksize", None)
        new_writer = pyarrow.ipc.new_stream if kind == "stream" else pyarrow.ipc.new_file
        with new_writer(sink, table.schema, options=pyarrow.ipc.IpcWriteOptions(**options)) as writer:
            writer.write_table(table, max_chunksize=rows)
    return sink.getvalue()


def annotated(table, notes, **options):
    """Parquet as another writer leaves it: with these notes in the footer, and no Arrow schema."""
    table, sink = pyarrow.table(table), io.BytesIO()
    with pyarrow.parquet.ParquetWriter(sink, table.schema, store_schema=False, **options) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata(notes)
    return sink.getvalue()


def with_footer_changed(data, *changes):
    """Replaces bytes in a Parquet footer, to make what pyarrow won't write."""
    start = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    footer = data[start:-8]
    for old, new in changes:
        assert old in footer
        footer = footer.replace(old, new)
    return data[:start] + footer + len(footer).to_bytes(4, "little") + b"PAR1"


def decode(data):
    if data.startswith(b"PAR1"):
        return pyarrow.parquet.read_table(pyarrow.BufferReader(data))
    return (pyarrow.ipc.open_file if data.startswith(b"ARROW1") else pyarrow.ipc.open_stream)(data).read_all()


def format_of(kind):
    return "parquet" if kind == "parquet" else "arrow"


class Files:
    def __init__(self, db, folder):
        self.db = db
        self.folder = folder

    def path(self, name):
        return str(self.folder / name)

    def save(self, data, name=None):
        path = self.folder / (name or f"file_{next(serial_numbers)}")
        for folder in reversed(path.relative_to(self.folder).parents[:-1]):
            (self.folder / folder).mkdir(exist_ok=True)
            (self.folder / folder).chmod(0o755)
        path.write_bytes(data)
        path.chmod(0o644)
        return str(path)

    def write(self, table, kind="parquet", name=None, **options):
        return self.save(encode(table, kind, **options), name)

    def load(self, target, table, kind="parquet", **options):
        """Write a file and import it. Returns the number of rows."""
        path = self.write(table, kind, **options)
        return self.db.execute(f"COPY {target} FROM '{path}' (FORMAT {format_of(kind)})").rowcount

    def create(self, name="", table="t"):
        """Make a table of the files at this path, and return the name and type of each column."""
        self.db.execute("SELECT colonnade.create_table_from(%s, %s)", [table, self.path(name)])
        columns = """SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
                     WHERE attrelid = %s::regclass AND attnum > 0 ORDER BY attnum"""
        return self.db.rows(columns, [table])

    @contextmanager
    def trace(self):
        """Collects the debug messages that say how many rows went by column."""
        messages = []
        self.db.add_notice_handler(lambda notice: messages.append(notice.message_primary))
        self.db.set(client_min_messages="debug1")
        yield messages
        self.db.set(client_min_messages="notice")


def copy_in(db, sql, data, piece=1 << 20):
    with db.cursor() as cursor:
        with cursor.copy(sql) as copy:
            for start in range(0, len(data), piece):
                copy.write(data[start : start + piece])
        return cursor.rowcount


def copy_out(db, sql):
    with db.cursor().copy(sql) as copy:
        return b"".join(copy)


def limit_backend(db, limit):
    """Lowers a resource limit of this session's process, as in "--nproc=1"."""
    db.execute(f"COPY (SELECT WHERE false) TO PROGRAM 'prlimit --pid {db.info.backend_pid} {limit}'")


@pytest.fixture
def files(db, server):
    """`Files` in a folder of the test's own."""
    return Files(db, server.make_folder(f"files_{next(serial_numbers)}"))


@pytest.fixture(params=["heap", "colonnade"])
def method(db, request):
    """Runs the test with each as the default access method: an import fills one by row and the other by column."""
    db.set(default_table_access_method=request.param)
    return request.param
