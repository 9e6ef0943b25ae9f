#include "storage/group_builder.h"

#include "pg/boundary.h"
#include "storage/column_layout.h"

extern "C" {
#include "access/detoast.h"
#include "varatt.h"
}

namespace colonnade::storage {
namespace {

// Only a value's own bytes count, whatever the rest of its Datum holds.
int64_t word_of(Datum value, int length) {
  const int spare_bits = 64 - 8 * length;
  return int64_t(value << spare_bits) >> spare_bits;
}

bool is_external(Datum value, int length) { return length == -1 && VARATT_IS_EXTERNAL(DatumGetPointer(value)); }

std::string_view payload_of(varlena* value) { return {VARDATA_ANY(value), VARSIZE_ANY_EXHDR(value)}; }

}  // namespace

GroupBuilder::GroupBuilder(TupleDesc columns, const pg::TableOptions& options) {
  hidden_[kRowNumberSegment].step = 1;
  columns_.reserve(columns->natts);
  for (int index = 0; index < columns->natts; ++index) {
    Form_pg_attribute attribute = TupleDescAttr(columns, index);
    const codec::ValueKind kind = pg_call([&] { return value_kind(attribute); });
    const codec::EncodeOptions encoding = pg_call([&] { return options.for_column(AttrNumber(index + 1)); });
    columns_.push_back({{kind, encoding}, attribute->attlen, attribute->attbyval, attribute->attisdropped});
  }
}

void GroupBuilder::HiddenColumn::start_segment(uint32_t rows) {
  builder = std::make_unique<codec::ColumnBuilder>(
      codec::ValueKind::kInteger,
      codec::EncodeOptions{.compression = codec::Compression::kNone, .bloom = codec::BloomMode::kOff});
  for (uint32_t position = 0; position < rows; ++position) builder->append_word(first + step * position);
}

inline void GroupBuilder::HiddenColumn::append(uint32_t position, int64_t value) {
  if (position == 0) first = value;
  if (!builder) {
    if (value == first + step * position) [[likely]]
      return;
    start_segment(position);
  }
  builder->append_word(value);
}

void GroupBuilder::HiddenColumn::append_run(uint32_t position, int64_t value, uint32_t count) {
  if (count > 0) append(position, value);
  for (uint32_t index = 1; builder && index < count; ++index) builder->append_word(value + step * index);
}

void GroupBuilder::append(RowNumber row, Generation generation, TransactionId xmin, const Datum* values,
                          const bool* nulls) {
  for (size_t index = 0; index < columns_.size(); ++index) {
    Column& column = columns_[index];
    if (nulls[index] || (column.dropped && !is_external(values[index], column.length))) {
      column.builder.append_null();
    } else if (column.by_value) {
      column.builder.append_word(word_of(values[index], column.length));
    } else if (column.length == -1) {
      append_varlena(column.builder, reinterpret_cast<varlena*>(DatumGetPointer(values[index])));
    } else {
      const char* bytes = DatumGetPointer(values[index]);
      column.builder.append_bytes({bytes, column.length > 0 ? size_t(column.length) : strlen(bytes)});
    }
  }
  hidden_[kRowNumberSegment].append(rows_, int64_t(row));
  hidden_[kGenerationSegment].append(rows_, generation);
  hidden_[kXminSegment].append(rows_, xmin);
  ++rows_;
  end_ = row + 1;
}

void GroupBuilder::append_varlena(codec::ColumnBuilder& builder, varlena* value) {
  if (!VARATT_IS_EXTERNAL(value) && !VARATT_IS_COMPRESSED(value)) [[likely]] {
    builder.append_bytes(payload_of(value));
  } else if (VARATT_IS_COMPRESSED(value) && VARDATA_COMPRESSED_GET_EXTSIZE(value) <= kMaxPlainValueBytes) {
    varlena* plain = pg_call([&] { return detoast_attr(value); });
    builder.append_bytes(payload_of(plain));
    pfree(plain);
  } else {
    toasted_ |= VARATT_IS_EXTERNAL(value);
    builder.append_opaque({reinterpret_cast<const char*>(value), VARSIZE_ANY(value)});
  }
}

void GroupBuilder::append_rows(RowNumber first, uint32_t count, TransactionId xmin) {
  hidden_[kRowNumberSegment].append_run(rows_, int64_t(first), count);
  hidden_[kGenerationSegment].append_run(rows_, 0, count);
  hidden_[kXminSegment].append_run(rows_, xmin, count);
  rows_ += count;
  end_ = first + count;
}

size_t GroupBuilder::memory_bytes() const {
  size_t bytes = columns_.size() * sizeof(Column);
  for (const Column& column : columns_) bytes += column.builder.memory_bytes();
  for (const HiddenColumn& column : hidden_) bytes += column.builder ? column.builder->memory_bytes() : 0;
  return bytes;
}

GroupBuilder::Encoded GroupBuilder::encode() {
  // A reader takes a missing generation for 0, so one that all rows share needs its segment too.
  if (HiddenColumn& generations = hidden_[kGenerationSegment]; generations.first != 0 && !generations.builder) {
    generations.start_segment(rows_);
  }

  const size_t segments = kHiddenSegments + columns_.size();
  encoded_.assign((segments + 1) * sizeof(uint32_t), 0);
  const auto note_offset = [&](size_t segment) {
    const auto offset = uint32_t(encoded_.size());
    memcpy(encoded_.data() + segment * sizeof offset, &offset, sizeof offset);
  };
  size_t segment = 0;
  for (const HiddenColumn& column : hidden_) {
    note_offset(segment++);
    if (column.builder) column.builder->encode(encoded_);
  }
  for (const Column& column : columns_) {
    if (column.builder.rows() != rows_) throw std::logic_error("the columns of a row group differ in length");
    note_offset(segment++);
    column.builder.encode(encoded_);
  }
  note_offset(segment);

  const auto flag = [](bool is_set, GroupShape::Flag bit) { return is_set ? bit : 0; };
  const uint16_t flags = flag(hidden_[kRowNumberSegment].builder != nullptr, GroupShape::kSparse) |
                         flag(hidden_[kGenerationSegment].builder != nullptr, GroupShape::kGenerations) |
                         flag(hidden_[kXminSegment].builder != nullptr, GroupShape::kXmins) |
                         flag(toasted_, GroupShape::kToasted);
  return {{range().begin, rows_, uint32_t(encoded_.size()), 0, uint16_t(columns_.size()), flags}, encoded_};
}

void GroupBuilder::clear() {
  for (Column& column : columns_) column.builder.clear();
  for (HiddenColumn& column : hidden_) column.builder.reset();
  rows_ = 0;
  toasted_ = false;
  encoded_ = std::vector<uint8_t>();
}

}  // namespace colonnade::storage
