// Any bytes, as a Parquet, Arrow or Avro file: the readers, every layout of an array, decimals, and the columns that go
// straight into vectors. Turning values into Datums needs a server, so test_file_damage.py does that.
#include <array>

#include "fuzzer.h"
#include "interchange/convert/array_vectors.h"
#include "interchange/data/decimal.h"
#include "interchange/data/describe.h"
#include "interchange/format/ipc.h"
#include "interchange/format/parquet_reader.h"
#include "interchange/iceberg/avro.h"
#include "interchange/io/reader.h"
#include "interchange/parquet/chunk_reader.h"
#include "interchange/parquet/side_indexes.h"
#include "interchange_loader/interchange_library.h"
#include "pg/boundary.h"

extern "C" {
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
}

// The little of a server that this code uses. Its database knows only ASCII.
int GetDatabaseEncoding() { return PG_SQL_ASCII; }
int pg_encoding_verifymbchar(int /*encoding*/, const char* text, int /*length*/) { return *text == 0 ? -1 : 1; }
int pg_encoding_verifymbstr(int /*encoding*/, const char* /*text*/, int /*length*/) { std::abort(); }
uint64_t colonnade::new_dictionary() { return 1; }
int64_t colonnade::interchange_loader::file_memory_limit() { return int64_t{16} << 20; }
const colonnade::interchange_loader::Interchange& colonnade::interchange_loader::loaded_interchange() {
  using namespace colonnade::interchange;
  static const Interchange readers{.open_parquet_reader = open_parquet_reader,
                                   .open_ipc_file_reader = open_ipc_file_reader,
                                   .open_ipc_stream_reader = open_ipc_stream_reader};
  return readers;
}
int work_mem = 4096;
volatile sig_atomic_t InterruptPending = 0;
volatile uint32 InterruptHoldoffCount = 0;
sigjmp_buf* PG_exception_stack = nullptr;
ErrorContextCallback* error_context_stack = nullptr;
MemoryContext CurrentMemoryContext = nullptr;
void ProcessInterrupts() { std::abort(); }

namespace colonnade::interchange {
namespace {

// Runs and NULLs take no room, so a small file may have very many rows.
constexpr int64_t kMostRows = 200;
constexpr int kMostBatches = 8;

class MemoryInput final : public Input {
 public:
  explicit MemoryInput(std::string_view bytes) : bytes_(bytes) {}

  std::string name() const override { return "the input"; }
  uint64_t size() override { return bytes_.size(); }
  size_t read(uint64_t offset, std::span<char> out) override {
    return offset < bytes_.size() ? bytes_.copy(out.data(), out.size(), offset) : 0;
  }

 private:
  std::string_view bytes_;
};

void check_decimal(std::string_view bytes) {
  const std::optional<WideInteger> parsed = parse_decimal(decimal_text(bytes, 0).data(), kMaxDecimal256Digits, 0);
  promise(!parsed || std::memcmp(parsed->data(), bytes.data(), bytes.size()) == 0);
}

void read_value(const Field& field, Cell value) {
  describe(field, value);
  if (value.is_null() || field.is_nested() || field.kind == Kind::kBool) return;
  touch(value.bytes());
  if (field.kind == Kind::kDecimal) check_decimal(value.bytes());
}

void read_vectors(const Field& field, const Array& array, int64_t first, int64_t count) {
  constexpr std::array kWordTypes{BOOLOID,   INT2OID, INT4OID, INT8OID,      FLOAT4OID,
                                  FLOAT8OID, DATEOID, TIMEOID, TIMESTAMPOID, TIMESTAMPTZOID};
  Arena arena;
  const auto read_as = [&](Oid type, bool by_value) {
    FormData_pg_attribute attribute{.atttypid = type, .atttypmod = -1, .attbyval = by_value};
    const auto vector = vector_of_array({.field = &field, .array = &array}, &attribute, first, count, arena);
    if (!vector) return;
    promise(vector->size == count);
    for (int64_t row = 0; vector->bytes != nullptr && row < count; ++row) touch(vector->bytes_at(row));
  };
  for (const Oid type : kWordTypes) read_as(type, true);
  for (const Oid type : {TEXTOID, BYTEAOID, UUIDOID, NUMERICOID}) read_as(type, false);
}

// Its last rows, which are the likeliest to lie beyond a buffer.
void read_column(const Field& field, const Array& array, int64_t rows) try {
  const int64_t first = std::max<int64_t>(rows - kMostRows, 0);
  read_vectors(field, array, first, rows - first);
  for (int64_t row = first; row < rows; ++row) read_value(field, Cell(array, row));
} catch (const Error&) {
  return;
}

void read_file(std::string_view bytes, int column_step) try {
  MemoryInput input(bytes);
  const std::unique_ptr<Reader> reader = open_reader(input, detect_format(input));
  std::vector<int> selected;
  for (int i = 0; i < std::ssize(reader->fields()); i += column_step) {
    if (reader->fields()[i].problem == nullptr) selected.push_back(i);
  }
  reader->estimated_rows();
  reader->select(selected);
  for (int count = 0; count < kMostBatches; ++count) {
    const FileBatch* batch = reader->next();
    if (batch == nullptr) return;
    if (batch->rows == 0) continue;
    for (const int i : selected) read_column(reader->fields()[i], batch->columns[i], batch->rows);
  }
} catch (const Error&) {
  return;
}

void read_chunk(Input& input, const ParquetMetadata& metadata, int group, int index) try {
  const ColumnChunk chunk = metadata.chunk(group, index);
  const Field& field = metadata.fields()[index];
  if (const PageIndex pages(input, chunk); !pages.empty()) touch(pages.bounds_of(pages.page_of(5)).lower.value_or(""));
  if (chunk.bloom_filter != 0) BloomFilter(input, chunk).may_contain("value");
  if (!chunk.is_plain) return;
  int64_t held_bytes = 0;
  ChunkReader reader(input, metadata.column(index), field, held_bytes);
  reader.open(chunk);
  // Every other stretch is skipped.
  constexpr int64_t kStretch = 19;
  for (int64_t first = 0, rows = std::min(metadata.rows_in(group), kMostRows); first < rows; first += 2 * kStretch) {
    Arena arena;
    const RawRows& raw = reader.read(first, std::min(kStretch, rows - first));
    read_column(field, reader.array_of(raw, arena), raw.count);
  }
} catch (const Error&) {
  return;
}

void read_without_libparquet(std::string_view bytes) try {
  MemoryInput input(bytes);
  const std::unique_ptr<ParquetMetadata> metadata = ParquetMetadata::read(input);
  for (int group = 0; metadata != nullptr && group < std::min(metadata->group_count(), kMostBatches); ++group) {
    for (int index = 0; index < std::ssize(metadata->fields()); ++index) {
      if (metadata->column(index).is_flat) read_chunk(input, *metadata, group, index);
    }
  }
} catch (const Error&) {
  return;
}

void read_avro(std::string_view bytes) try {
  for_each_avro_record(bytes, [](const Json& /*record*/) {});
} catch (const BadMetadata&) {
  return;
} catch (const Json::exception&) {
  return;
}

}  // namespace
}  // namespace colonnade::interchange

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace colonnade::interchange;
  const std::string_view bytes = colonnade::FuzzInput(data, size).rest();
  for (const int step : {1, 2}) read_file(bytes, step);
  read_without_libparquet(bytes);
  read_avro(bytes);
  return 0;
}
