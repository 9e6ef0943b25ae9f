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

// Server-style.
class Extremes {
 public:
  explicit Extremes(Oid type) : type_(lookup_type_cache(type, TYPECACHE_CMP_PROC_FINFO)) {}

  void add(int64_t word, int scale) {
    const Datum value =
        type_->type_id == NUMERICOID ? NumericGetDatum(int64_div_fast_to_numeric(word, scale)) : Datum(word);
    if (!any_ || compare(value, least_) < 0) least_ = value;
    if (!any_ || compare(value, greatest_) > 0) greatest_ = value;
    any_ = true;
  }

  std::optional<Bounds> as_text() const {
    if (!any_) return std::nullopt;
    Oid output = InvalidOid;
    bool is_varlena = false;
    getTypeOutputInfo(type_->type_id, &output, &is_varlena);
    return Bounds{OidOutputFunctionCall(output, least_), OidOutputFunctionCall(output, greatest_)};
  }

 private:
  int compare(Datum a, Datum b) const { return DatumGetInt32(FunctionCall2(&type_->cmp_proc_finfo, a, b)); }

  TypeCacheEntry* type_;
  bool any_ = false;
  Datum least_ = 0;
  Datum greatest_ = 0;
};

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

std::optional<Bounds> bounds_of(codec::ColumnReader& column, Oid type) {
  return pg_call([&]() -> std::optional<Bounds> {
    const Oid base = getBaseType(type);
    if (!has_value_bounds(base, column.kind())) return std::nullopt;
    Extremes extremes(base);
    for (uint32_t vector = 0; vector < vector_count(column); ++vector) {
      const codec::VectorInfo info = column.info(vector);
      if (info.null_count == info.rows) continue;
      if (!info.has_bounds || (info.form != codec::VectorForm::kWords && info.form != codec::VectorForm::kScaled))
        return std::nullopt;
      extremes.add(info.min, info.scale);
      extremes.add(info.max, info.scale);
    }
    return extremes.as_text();
  });
}

}  // namespace colonnade::admin
