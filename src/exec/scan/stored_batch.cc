#include "exec/scan/stored_batch.h"

#include <bit>

#include "pg/boundary.h"
#include "storage/column_layout.h"
#include "storage/value_check.h"
#include "vector/datums.h"
#include "vector/row_selection.h"
#include "vector/scaled.h"

extern "C" {
#include "access/htup_details.h"
}

namespace colonnade::exec {
namespace {

using codec::VectorForm;

// Decoding a whole vector costs as much as picking out one row in this many.
constexpr uint32_t kWordPickCost = 16;
constexpr uint32_t kBytesPickCost = 2;
// Reading one entry of a dictionary costs as much as this many do when all are decoded.
constexpr uint32_t kEntryPickCost = 16;

void widen_floats(int64_t* words, uint32_t size) {
  for (uint32_t row = 0; row < size; ++row) {
    words[row] = std::bit_cast<int64_t>(static_cast<double>(std::bit_cast<float>(static_cast<int32_t>(words[row]))));
  }
}

void check_bytes(const Vector& vector, const ValueType& type) {
  for (uint32_t row = 0; row < vector.size; ++row) {
    if (vector.is_null(row)) continue;
    if (vector.is_opaque(row)) storage::check_opaque(vector.bytes[row]);
    if (type.length > 0) storage::check_fixed_length(vector.bytes_at(row), type.length);
  }
}

}  // namespace

StoredBatch::StoredBatch(TupleDesc descriptor, const std::vector<int>& columns) : columns_(descriptor->natts) {
  for (const int index : columns) {
    Form_pg_attribute attribute = TupleDescAttr(descriptor, index);
    Column& column = *(columns_[index] = std::make_unique<Column>());
    column.type = ValueType::of(attribute->atttypid);
    column.kind = pg_call([&] { return storage::value_kind(attribute); });
    if (!attribute->atthasmissing) continue;
    bool is_null = true;
    const Datum missing = pg_call([&] { return getmissingattr(descriptor, index + 1, &is_null); });
    column.missing = from_datum(missing, is_null, column.type, constants_);
  }
}

void StoredBatch::open(access::BatchScan& scan, const access::Batch& stored) {
  arena_.reset();
  start(stored.vector_rows, arena_);
  scan_ = &scan;
  group_ = stored.group_serial;
  vector_ = stored.vector;
  ++batch_number_;
}

void StoredBatch::close() {
  arena_ = {};
  for (const auto& column : columns_) {
    if (!column) continue;
    column->group = UINT64_MAX;
    column->group_arena = {};
  }
}

StoredBatch::Column& StoredBatch::state(int index) {
  Column& column = *columns_[index];
  if (column.described_batch == batch_number_) return column;
  column.reader = scan_->column(index);
  if (column.group != group_) {
    column.group = group_;
    column.dictionary = new_dictionary();
    column.rows_fetched = 0;
    column.uses_dictionary = false;
    column.numeric_dictionary.reset();
    column.group_arena.reset();
  }
  if (column.reader != nullptr) column.info = column.reader->info(vector_);
  column.described_batch = batch_number_;
  return column;
}

codec::ColumnReader* StoredBatch::native_reader(int index) {
  const Column& column = state(index);
  return column.reader != nullptr && column.reader->kind() == column.kind ? column.reader : nullptr;
}

const codec::VectorInfo& StoredBatch::info(int index) { return state(index).info; }

bool StoredBatch::has_opaque(int index) { return state(index).reader != nullptr && info(index).has_opaque; }

Summary StoredBatch::summary(int index) {
  if (native_reader(index) == nullptr) return {};
  const codec::VectorInfo& stored = info(index);
  Summary summary{.no_nulls = stored.null_count == 0};
  if (stored.has_bounds && type(index).physical == PhysicalType::kWord) summary.extremes = {stored.min, stored.max};
  if (stored.has_bounds && type(index).physical == PhysicalType::kNumeric && stored.form == VectorForm::kScaled) {
    summary.extremes = {stored.min, stored.max};
    summary.scale = stored.scale;
  }
  return summary;
}

Vector StoredBatch::fetch(int index, Rows rows, Arena& arena) {
  Column& stored = state(index);
  if (stored.reader == nullptr && stored.missing.size > 0) return repeat(stored.missing, rows.size, arena);
  if (stored.reader == nullptr || stored.info.null_count == size()) return all_null(stored.type, rows.size, arena);
  // Whoever wants many rows of one vector will want as many of the others.
  stored.rows_fetched += rows.size;
  stored.uses_dictionary = stored.uses_dictionary || rows.size > kBatchRows / 4 ||
                           stored.rows_fetched * kEntryPickCost >= stored.reader->dictionary_size();
  if (!rows.is_all()) {
    const bool has_words =
        stored.info.form == VectorForm::kCodes ? stored.uses_dictionary : stored.info.form != VectorForm::kBytes;
    const bool asked_before = std::exchange(stored.picked_batch, batch_number_) == batch_number_;
    // A join repeats rows, and the reader takes each only once.
    const bool repeats = std::adjacent_find(rows.positions, rows.positions + rows.size) != rows.positions + rows.size;
    if (asked_before || repeats || rows.size * (has_words ? kWordPickCost : kBytesPickCost) > size())
      return gather(column(index), rows, arena);
  }
  scan_->will_decode(index);
  Vector vector = decode(stored, rows, arena);
  if (stored.info.null_count > 0) {
    codec::RowMask nulls;
    stored.reader->decode_nulls(vector_, nulls);
    vector.nulls = flags(nulls, rows, arena);
  }
  if (vector.opaque != nullptr || (!stored.type.by_value() && stored.type.length > 0)) check_bytes(vector, stored.type);
  return stored.type.physical == PhysicalType::kNumeric ? scaled_if_possible(vector, arena) : vector;
}

Vector StoredBatch::decode(Column& column, Rows rows, Arena& arena) const {
  const codec::VectorInfo& info = column.info;
  if (info.form == VectorForm::kCodes && column.uses_dictionary) return decode_codes(column, rows, arena);
  const bool scaled = info.form == VectorForm::kScaled && column.type.physical == PhysicalType::kNumeric;
  if (column.type.by_value() != (info.form == VectorForm::kWords))
    throw codec::CorruptData("A segment does not match its column's type.");
  if (!scaled && !column.type.by_value()) return decode_bytes(column, rows, arena);

  Vector vector = decode_words(column, rows, arena);
  if (scaled) {
    vector.form = Form::kScaled;
    vector.scale = info.scale;
  }
  return vector;
}

Vector StoredBatch::decode_words(Column& column, Rows rows, Arena& arena) const {
  const codec::VectorInfo& info = column.info;
  const codec::ValueKind kind = column.reader->kind();
  const bool bounded = info.has_bounds && column.type.physical != PhysicalType::kFloat &&
                       kind != codec::ValueKind::kFloat32 && kind != codec::ValueKind::kFloat64;
  auto* words = arena.array<int64_t>(kBatchRows);
  if (bounded && info.min == info.max) {
    std::fill_n(words, rows.size, info.min);
  } else if (rows.is_all()) {
    column.reader->decode_words(vector_, words);
  } else {
    column.reader->decode_words(vector_, {rows.positions, rows.size}, words);
    words = pick(words, rows.positions, rows.size, arena);
  }
  if (column.type.is_float4()) widen_floats(words, rows.size);
  Vector vector = Vector::of_words(words, rows.size);
  return bounded ? vector.within({info.min, info.max}) : vector;
}

Vector StoredBatch::decode_codes(Column& column, Rows rows, Arena& arena) const {
  const std::span<const std::string_view> entries = column.reader->dictionary();
  Vector vector = decode_words(column, rows, arena);
  vector.form = Form::kCodes;
  vector.bytes = entries.data();
  vector.dictionary = column.dictionary;
  vector.within({0, static_cast<int64_t>(entries.size()) - 1});
  if (column.type.physical != PhysicalType::kNumeric) return vector;

  if (!column.numeric_dictionary) {
    column.numeric_dictionary =
        scaled_if_possible(Vector::of_bytes(entries.data(), entries.size()), column.group_arena);
  }
  auto* codes = arena.array<uint32_t>(rows.size);
  std::copy_n(vector.words, rows.size, codes);
  return gather(*column.numeric_dictionary, std::span<const uint32_t>(codes, rows.size), arena);
}

Vector StoredBatch::decode_bytes(Column& column, Rows rows, Arena& arena) const {
  auto* bytes = arena.array<std::string_view>(kBatchRows);
  if (rows.is_all()) {
    column.reader->decode_bytes(vector_, bytes);
  } else {
    column.reader->decode_bytes(vector_, {rows.positions, rows.size}, bytes);
    bytes = pick(bytes, rows.positions, rows.size, arena);
    // The reader takes these back if the whole vector is decoded later.
    for (uint32_t i = 0; i < rows.size; ++i) bytes[i] = arena.copy(bytes[i]);
  }
  Vector vector = Vector::of_bytes(bytes, rows.size);
  if (column.info.has_opaque) {
    codec::RowMask opaque;
    column.reader->decode_opaque(vector_, opaque);
    vector.opaque = flags(opaque, rows, arena);
  }
  return vector;
}

const uint8_t* StoredBatch::flags(const codec::RowMask& mask, Rows rows, Arena& arena) const {
  const uint8_t* all = flags_of(mask, size(), arena);
  return rows.is_all() ? all : pick(all, rows.positions, rows.size, arena);
}

}  // namespace colonnade::exec
