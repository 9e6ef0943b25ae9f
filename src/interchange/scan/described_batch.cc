#include "interchange/scan/described_batch.h"

#include <bit>
#include <cmath>

#include "interchange/convert/array_vectors.h"
#include "interchange/parquet/chunk_reader.h"
#include "pg/boundary.h"
#include "vector/simd.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "mb/pg_wchar.h"
}

namespace colonnade::interchange {
namespace {

using codec::VectorForm;

// As if of two rows.
codec::VectorInfo info_with(VectorForm form, NullShare nulls) {
  return {.form = form,
          .rows = 2,
          .null_count = uint16_t(nulls == NullShare::kNone  ? 0
                                 : nulls == NullShare::kAll ? 2
                                                            : 1)};
}

bool keeps_bytes(const Field& field, const FormData_pg_attribute& attribute) {
  const Oid type = attribute.atttypid;
  if (field.kind == Kind::kText)
    return (type == TEXTOID || type == VARCHAROID) && attribute.atttypmod < 0 && GetDatabaseEncoding() == PG_UTF8;
  return (field.kind == Kind::kBinary && type == BYTEAOID) || (field.kind == Kind::kUuid && type == UUIDOID);
}

}  // namespace

std::optional<ColumnFacts> ColumnFacts::of_bounds(const Field& field, bool is_big_endian, const RawBounds& bounds,
                                                  const FormData_pg_attribute& attribute) {
  const bool has_bounds = bounds.lower && bounds.upper && bounds.nulls != NullShare::kAll;
  if (keeps_bytes(field, attribute)) {
    ColumnFacts facts{info_with(VectorForm::kBytes, bounds.nulls)};
    // The greatest may have been cut short.
    if (has_bounds)
      facts.byte_bounds = {codec::byte_prefix(*bounds.lower),
                           codec::byte_prefix(std::string(bounds.upper->substr(0, 8)) + std::string(8, '\xff'))};
    return facts;
  }
  if (field.width == 0 && field.kind != Kind::kBool) return std::nullopt;
  // Rounding, and a change of calendar, are left to the values themselves. Zeros show whether the types go together.
  const std::string zero(std::max(field.width, 1), 0);
  const std::array<std::string_view, 2> ends = {has_bounds ? *bounds.lower : zero, has_bounds ? *bounds.upper : zero};
  Arena arena;
  const std::optional<Array> array = array_of_values(field, is_big_endian, ends, arena);
  const SourceColumn source{.field = &field, .array = array ? &*array : nullptr, .may_round = true};
  const auto words =
      array ? vector_of_array(source, const_cast<Form_pg_attribute>(&attribute), 0, ends.size(), arena) : std::nullopt;
  if (!words || !words->has_words()) return std::nullopt;
  ColumnFacts facts{info_with(words->form == Form::kScaled ? VectorForm::kScaled : VectorForm::kWords, bounds.nulls)};
  facts.info.scale = words->scale;
  facts.info.min = words->words[0];
  facts.info.max = words->words[1];
  facts.info.has_bounds = has_bounds && field.calendar == Calendar::kGregorian;
  if (field.kind == Kind::kFloat) {
    // Writers leave NaN out of their bounds, or let it spoil them. To SQL it is the greatest.
    facts.info.has_bounds = has_bounds && words->reals()[0] <= words->reals()[1];
    facts.info.max = std::bit_cast<int64_t>(double{NAN});
  } else if (facts.info.min > facts.info.max) {
    facts.info.has_bounds = false;
  } else if (field.ticks_per_second > USECS_PER_SEC && facts.info.max < INT64_MAX) {
    ++facts.info.max;  // It may be rounded up.
  }
  return facts;
}

ColumnFacts ColumnFacts::of_constant(const Vector& value, const ValueType& type) {
  const VectorForm form = value.form == Form::kScaled ? VectorForm::kScaled
                          : type.by_value()           ? VectorForm::kWords
                                                      : VectorForm::kBytes;
  ColumnFacts facts{info_with(form, value.is_null(0) ? NullShare::kAll : NullShare::kNone)};
  if (value.is_null(0)) return facts;
  if (form != VectorForm::kBytes) {
    facts.info.has_bounds = true;
    facts.info.scale = value.scale;
    facts.info.min = facts.info.max = value.words[0];
  } else if (type.physical == PhysicalType::kBytes) {
    facts.only_string = value.bytes_at(0);
    facts.byte_bounds = {codec::byte_prefix(value.bytes_at(0)), codec::byte_prefix(value.bytes_at(0))};
  }
  return facts;
}

void ColumnFacts::widen(const ColumnFacts& other, const ValueType& type) {
  const uint16_t nulls = info.null_count == other.info.null_count ? info.null_count : 1;
  if (info.null_count == info.rows) {
    *this = other;
  } else if (other.info.null_count < other.info.rows) {
    const bool is_float = type.physical == PhysicalType::kFloat;
    if (is_float ? std::bit_cast<double>(other.info.min) < std::bit_cast<double>(info.min) : other.info.min < info.min)
      info.min = other.info.min;
    if (!is_float) info.max = std::max(info.max, other.info.max);
    info.has_bounds = info.has_bounds && other.info.has_bounds;
    if (!other.byte_bounds) byte_bounds.reset();
    if (byte_bounds && other.byte_bounds)
      byte_bounds = {std::min(byte_bounds->first, other.byte_bounds->first),
                     std::max(byte_bounds->second, other.byte_bounds->second)};
  }
  info.null_count = nulls;
}

void DescribedBatch::start_rows(uint32_t count, bool is_heavy) {
  arena_.reset();
  is_stretch_ = count == 0;
  start(std::max(count, 1U), arena_, is_heavy);
}

const codec::VectorInfo* DescribedBatch::statistics(int column) {
  const ColumnFacts* facts = facts_of(column);
  return facts != nullptr ? &facts->info : nullptr;
}

// Kernels trust a batch's summary with their memory, so a file's word counts only where nothing is read.
Summary DescribedBatch::summary(int column) {
  const ColumnFacts* facts = is_stretch_ ? facts_of(column) : nullptr;
  return facts != nullptr && facts->info.null_count == 0 ? Summary{.nulls = 0} : Summary{};
}

bool DescribedBatch::may_contain(int column, std::string_view bytes) {
  const std::optional<std::string>& only = facts_of(column)->only_string;
  return !only || *only == bytes;
}

void DescribedBatch::select_between(int column, Bounds range, codec::RowMask& out) {
  const codec::VectorInfo info = facts_of(column)->info;
  const Vector& values = this->column(column);
  out = {};
  if (values.nulls != nullptr && std::memchr(values.nulls, 0, values.size) == nullptr) return;
  if (!values.has_words() || values.form == Form::kCodes || values.scale != info.scale) {
    throw Error{.code = ERRCODE_BAD_COPY_FILE_FORMAT, .message = "a file has values beyond its own statistics"};
  }
  simd::between_bits(values.words, values.size, range.min, range.max, out.words.data());
  for (uint32_t row = 0; values.nulls != nullptr && row < values.size; ++row)
    out.words[row / 64] &= ~(uint64_t{values.nulls[row]} << row % 64);
}

void DescribedBatch::select_nulls(int column, codec::RowMask& out) {
  const Vector& values = this->column(column);
  out = {};
  for (uint32_t row = 0; values.nulls != nullptr && row < values.size; ++row)
    out.words[row / 64] |= uint64_t{values.nulls[row]} << row % 64;
}

}  // namespace colonnade::interchange
