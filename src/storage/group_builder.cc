#include "storage/group_builder.h"

#include "pg/boundary.h"
#include "storage/column_layout.h"
#include "vector/datum_parts.h"
#include "vector/scaled.h"

extern "C" {
#include "access/detoast.h"
#include "varatt.h"
}

namespace colonnade::storage {
namespace {

bool is_external(Datum value, int length) { return length == -1 && VARATT_IS_EXTERNAL(DatumGetPointer(value)); }

void append_floats(codec::ColumnBuilder& builder, std::span<const int64_t> words, const uint8_t* nulls) {
  std::array<int64_t, kBatchRows> narrow;
  for (size_t done = 0; done < words.size(); done += narrow.size()) {
    const size_t count = std::min(narrow.size(), words.size() - done);
    std::ranges::transform(words.subspan(done, count), narrow.begin(), narrow_float);
    builder.append_words({narrow.data(), count}, nulls == nullptr ? nullptr : nulls + done);
  }
}

}  // namespace

GroupBuilder::GroupBuilder(TupleDesc columns, const pg::TableOptions& options) {
  hidden_[kRowNumberSegment].step = 1;
  columns_.reserve(columns->natts);
  for (int index = 0; index < columns->natts; ++index) {
    Form_pg_attribute attribute = TupleDescAttr(columns, index);
    const codec::ValueKind kind = pg_call([&] { return value_kind(attribute); });
    codec::EncodeOptions encoding = pg_call([&] { return options.for_column(AttrNumber(index + 1)); });
    encoding.keeps_sums = pg_call([&] { return holds_exact_numbers(attribute); });
    encoding.splits_documents = pg_call([&] { return holds_documents(attribute); });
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

[[gnu::always_inline]] inline void GroupBuilder::append_datum(Column& column, Datum value, bool is_null) {
  if (is_null || (column.dropped && !is_external(value, column.length))) {
    column.builder.append_null();
  } else if (column.by_value) {
    column.builder.append_word(word_of(value, column.length));
  } else if (column.length == -1) {
    append_varlena(column.builder, reinterpret_cast<varlena*>(DatumGetPointer(value)));
  } else {
    const char* bytes = DatumGetPointer(value);
    column.builder.append_bytes({bytes, column.length > 0 ? size_t(column.length) : strlen(bytes)});
  }
}

void GroupBuilder::append(RowNumber row, Generation generation, TransactionId xmin, const Datum* values,
                          const bool* nulls) {
  for (size_t index = 0; index < columns_.size(); ++index) append_datum(columns_[index], values[index], nulls[index]);
  append_row(row, generation, xmin);
}

void GroupBuilder::append_value(int index, Datum value, bool is_null) { append_datum(columns_[index], value, is_null); }

void GroupBuilder::append_values(int index, const Vector& values, uint32_t first, uint32_t count) {
  Column& column = columns_[index];
  if (column.dropped || values.opaque != nullptr || values.display_scales != nullptr)
    return append_one_by_one(column, values, first, count);
  codec::ColumnBuilder& builder = column.builder;
  const uint8_t* nulls = values.nulls == nullptr ? nullptr : values.nulls + first;
  if (!values.has_words()) return builder.append_strings({values.bytes + first, count}, nulls);
  const std::span words(values.words + first, count);
  if (values.form == Form::kScaled) return builder.append_scaled(words, values.scale, nulls);
  if (values.form == Form::kCodes)
    return builder.append_coded({values.bytes, size_t(values.bounds.max) + 1}, words, nulls);
  builder.kind() == codec::ValueKind::kFloat32 ? append_floats(builder, words, nulls)
                                               : builder.append_words(words, nulls);
}

void GroupBuilder::append_one_by_one(Column& column, const Vector& values, uint32_t first, uint32_t count) {
  for (uint32_t row = first; row < first + count; ++row) {
    const bool external = values.is_opaque(row) && VARATT_IS_EXTERNAL(values.bytes[row].data());
    if (values.is_null(row) || (column.dropped && !external)) {
      column.builder.append_null();
    } else if (values.is_opaque(row)) {
      toasted_ |= external;
      column.builder.append_opaque(values.bytes[row]);
    } else if (values.form == Form::kScaled) {
      const int64_t word = displayed_word(values, row);
      column.builder.append_scaled({&word, 1}, values.display_scale(row), nullptr);
    } else {
      column.builder.append_bytes(values.bytes[row]);
    }
  }
}

void GroupBuilder::copy_column(int index, GroupReader& from) {
  columns_[index].segment = from.copy_column(index);
  toasted_ |= columns_[index].length == -1 && from.shape().has(GroupShape::kToasted);
}

void GroupBuilder::share_column(int index, GroupReader& from) {
  columns_[index].is_shared = true;
  base_ = from.base();
  toasted_ |= columns_[index].length == -1 && from.shape().has(GroupShape::kToasted);
}

void GroupBuilder::append_row(RowNumber row, Generation generation, TransactionId xmin) {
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
  for (const Column& column : columns_) bytes += column.builder.memory_bytes() + column.segment.size();
  for (const HiddenColumn& column : hidden_) bytes += column.builder ? column.builder->memory_bytes() : 0;
  return bytes;
}

void GroupBuilder::encode_column(int index) {
  std::vector<uint8_t> segment;
  columns_[index].builder.encode(segment);
  columns_[index].segment = std::move(segment);
}

GroupBuilder::Encoded GroupBuilder::encode(uint32_t serial) {
  // A reader takes a missing generation for 0, so one that all rows share needs its segment too.
  if (HiddenColumn& generations = hidden_[kGenerationSegment]; generations.first != 0 && !generations.builder) {
    generations.start_segment(rows_);
  }

  encoded_.assign(offsets_bytes(columns_.size()), 0);
  if (base_) std::ranges::copy(bytes_of(*base_), std::back_inserter(encoded_));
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
    note_offset(segment++);
    encoded_.insert(encoded_.end(), column.segment.begin(), column.segment.end());
    if (!column.segment.empty() || column.is_shared) continue;
    if (column.builder.rows() != rows_) throw std::logic_error("the columns of a row group differ in length");
    column.builder.encode(encoded_);
  }
  note_offset(segment);
  if (serial != 0) std::ranges::copy(bytes_of(serial), std::back_inserter(encoded_));

  const auto flag = [](bool is_set, GroupShape::Flag bit) { return is_set ? bit : 0; };
  const uint16_t flags = flag(hidden_[kRowNumberSegment].builder != nullptr, GroupShape::kSparse) |
                         flag(hidden_[kGenerationSegment].builder != nullptr, GroupShape::kGenerations) |
                         flag(hidden_[kXminSegment].builder != nullptr, GroupShape::kXmins) |
                         flag(toasted_, GroupShape::kToasted) | flag(base_.has_value(), GroupShape::kPatch);
  return {{range().begin, rows_, uint32_t(encoded_.size()), 0, uint16_t(columns_.size()), flags}, encoded_};
}

void GroupBuilder::clear() {
  for (Column& column : columns_) {
    column.builder.clear();
    column.is_shared = false;
    column.segment = std::vector<uint8_t>();
  }
  for (HiddenColumn& column : hidden_) column.builder.reset();
  rows_ = 0;
  toasted_ = false;
  base_.reset();
  encoded_ = std::vector<uint8_t>();
}

}  // namespace colonnade::storage
