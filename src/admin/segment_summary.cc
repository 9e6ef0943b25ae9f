#include <algorithm>
#include <array>
#include <span>

#include "admin/segment_summary.h"
#include "pg/boundary.h"
#include "pg/memory.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"
#include "utils/typcache.h"
}

namespace colonnade::admin {
namespace {

using codec::ValueKind;

uint32_t vector_count(const codec::ColumnReader& column) {
  return (column.rows() + codec::kVectorRows - 1) / codec::kVectorRows;
}

bool has_value_bounds(Oid type, ValueKind kind) {
  switch (type) {
    case BOOLOID:
    case INT2OID:
    case INT4OID:
    case INT8OID:
    case DATEOID:
    case TIMEOID:
    case TIMESTAMPOID:
    case TIMESTAMPTZOID: return kind == ValueKind::kInteger;
    case FLOAT4OID: return kind == ValueKind::kFloat32;
    case FLOAT8OID: return kind == ValueKind::kFloat64;
    case NUMERICOID: return kind == ValueKind::kNumeric;
    default: return false;
  }
}

// The words of those of `rows` that are not NULL.
std::span<int64_t> words_of(codec::ColumnReader& column, uint32_t vector, const codec::RowMask& rows,
                            std::array<int64_t, codec::kVectorRows>& space) {
  codec::RowMask nulls;
  column.decode_nulls(vector, nulls);
  column.decode_words(vector, space.data());
  size_t count = 0;
  for (uint32_t row = 0; row < codec::kVectorRows; ++row) {
    if (rows.test(row) && !nulls.test(row)) space[count++] = space[row];
  }
  return {space.data(), count};
}

}  // namespace

void add_encodings(codec::ColumnReader& column, std::set<std::string>& names) {
  for (uint32_t vector = 0; vector < vector_count(column); ++vector) names.emplace(column.encoding_name(vector));
}

Datum encodings_datum(const std::set<std::string>& names) {
  return pg_call([&] {
    pg::Array<Datum> texts;
    for (const std::string& name : names) texts.push_back(CStringGetTextDatum(name.c_str()));
    return PointerGetDatum(construct_array_builtin(texts.begin(), int(texts.size()), TEXTOID));
  });
}

Extremes::Extremes(Oid type) : type_(lookup_type_cache(getBaseType(type), TYPECACHE_CMP_PROC_FINFO)) {}

void Extremes::add(codec::ColumnReader& column, uint32_t vector, const codec::RowMask& rows, uint32_t row_count) {
  known_ = known_ && has_value_bounds(type_->type_id, column.kind());
  if (!known_) return;
  const codec::VectorInfo info = column.info(vector);
  if (info.null_count == info.rows) return;
  known_ = info.has_bounds && (info.form == codec::VectorForm::kWords || info.form == codec::VectorForm::kScaled);
  if (!known_) return;

  std::array<int64_t, codec::kVectorRows> space;
  std::array<int64_t, 2> ends{info.min, info.max};
  // The stored bounds may be those of a row that is left out.
  std::span<int64_t> words = row_count == info.rows ? std::span<int64_t>(ends) : words_of(column, vector, rows, space);
  if (!words.empty() && column.kind() != ValueKind::kFloat32 && column.kind() != ValueKind::kFloat64) {
    ends = {std::ranges::min(words), std::ranges::max(words)};
    words = ends;
  }
  pg_call([&] {
    for (const int64_t word : words) add_word(word, info.scale);
  });
}

void Extremes::add_word(int64_t word, int scale) {
  const Datum value =
      type_->type_id == NUMERICOID ? NumericGetDatum(int64_div_fast_to_numeric(word, scale)) : Datum(word);
  if (!any_ || compare(value, least_) < 0) least_ = value;
  if (!any_ || compare(value, greatest_) > 0) greatest_ = value;
  any_ = true;
}

int Extremes::compare(Datum a, Datum b) const { return DatumGetInt32(FunctionCall2(&type_->cmp_proc_finfo, a, b)); }

std::optional<TextBounds> Extremes::as_text() const {
  if (!known_ || !any_) return std::nullopt;
  Oid output = InvalidOid;
  bool is_varlena = false;
  getTypeOutputInfo(type_->type_id, &output, &is_varlena);
  return TextBounds{OidOutputFunctionCall(output, least_), OidOutputFunctionCall(output, greatest_)};
}

}  // namespace colonnade::admin
