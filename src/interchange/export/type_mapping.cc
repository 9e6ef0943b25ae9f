#include "interchange/export/type_mapping.h"

#include <algorithm>

#include "interchange/convert/column_match.h"
#include "interchange/data/decimal.h"
#include "interchange/data/temporal.h"
#include "pg/boundary.h"
#include "pg/memory.h"

extern "C" {
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"
#include "utils/uuid.h"
}

namespace colonnade::interchange {
namespace {

using Method = TypeMapping::Method;

constexpr TypeMapping kAsText{Method::kOutput, Kind::kText};

const char* to_utf8(const char* text) { return pg_server_to_any(text, static_cast<int>(strlen(text)), PG_UTF8); }

std::span<TypeMapping> new_mappings(size_t count) { return {pg::make_zeroed<TypeMapping>(count), count}; }

TypeMapping decimal_mapping(DecimalDigits digits) {
  const int width = digits.precision <= kMaxDecimal128Digits ? 16 : 32;
  return {Method::kDecimal, Kind::kDecimal, width, digits.precision, digits.scale};
}

TypeMapping numeric_mapping(int32 typmod, NumericAs otherwise) {
  const std::optional<DecimalDigits> digits = declared_digits(typmod);
  if (digits && digits->precision <= kMaxDecimal256Digits && digits->scale >= 0 && digits->scale <= digits->precision) {
    return decimal_mapping(*digits);
  }
  if (otherwise == NumericAs::kString) return kAsText;
  if (otherwise == NumericAs::kDouble) return {Method::kDouble, Kind::kFloat, 8};
  return {.method = Method::kOpenDecimal, .kind = Kind::kText, .digits = pg::make<DigitsSeen>(CurrentMemoryContext)};
}

// Few readers have decimals of 256 bits, so zeros at the end are given up first.
TypeMapping fitting_mapping(const DigitsSeen& seen) {
  for (const int precision : {kMaxDecimal128Digits, kMaxDecimal256Digits}) {
    const int room = precision - seen.whole;
    if (seen.has_non_finite || seen.needed_fraction > room) continue;
    return decimal_mapping({.precision = precision, .scale = std::min(seen.shown_fraction, room)});
  }
  return kAsText;
}

TypeMapping scalar_mapping(SqlType type, const CopyOptions& options) {
  switch (type.oid) {
    case BOOLOID: return {Method::kWord, Kind::kBool, 1};
    case INT2OID: return {Method::kWord, Kind::kSigned, 2};
    case INT4OID: return {Method::kWord, Kind::kSigned, 4};
    case INT8OID: return {Method::kWord, Kind::kSigned, 8};
    case OIDOID: return {Method::kWord, Kind::kUnsigned, 4};
    case FLOAT4OID: return {Method::kWord, Kind::kFloat, 4};
    case FLOAT8OID: return {Method::kWord, Kind::kFloat, 8};
    case NUMERICOID: return numeric_mapping(type.typmod, options.numeric_as);
    case DATEOID: return {Method::kDate, Kind::kDate, 4};
    case TIMEOID: return {Method::kTime, Kind::kTime, 8};
    case TIMESTAMPOID:
    case TIMESTAMPTZOID: return {Method::kTimestamp, Kind::kTimestamp, 8};
    case INTERVALOID:
      if (options.intervals_as_durations) return {Method::kDuration, Kind::kDuration, sizeof(int64_t)};
      // Parquet's own interval has neither a sign nor microseconds.
      return options.format == Format::kArrow ? TypeMapping{Method::kInterval, Kind::kInterval, sizeof(MonthDayNanos)}
                                              : kAsText;
    case TEXTOID:
    case VARCHAROID:
    case BPCHAROID: return {Method::kText, Kind::kText};
    case JSONOID: return {Method::kText, Kind::kJson};
    case JSONBOID: return {Method::kOutput, Kind::kJson};
    case BYTEAOID: return {Method::kBytes, Kind::kBinary};
    case UUIDOID: return {Method::kBytes, Kind::kUuid, UUID_LEN};
    default: return kAsText;
  }
}

TypeMapping completed(TypeMapping mapping, SqlType type, const char* name) {
  mapping.name = to_utf8(name);
  mapping.type = type;
  mapping.datum_length = get_typlen(type.oid);
  if (mapping.method == Method::kOutput || mapping.method == Method::kOpenDecimal) {
    Oid function = InvalidOid;
    bool is_varlena = false;
    getTypeOutputInfo(type.oid, &function, &is_varlena);
    mapping.output = pg::make_zeroed<FmgrInfo>(1);
    fmgr_info(function, mapping.output);
  }
  return mapping;
}

class Chooser {
 public:
  explicit Chooser(const CopyOptions& options, int depth = 0) : options_(options), depth_(depth) {}

  TypeMapping choose(Form_pg_attribute column) const {
    return choose({column->atttypid, column->atttypmod}, NameStr(column->attname),
                  std::clamp<int>(column->attndims, 1, MAXDIM));
  }

 private:
  TypeMapping choose(SqlType declared, const char* name, int dimensions) const {
    const SqlType type = declared.base();
    const Oid element = get_element_type(type.oid);
    TypeMapping mapping = scalar_mapping(type, options_);
    // Beyond this depth, text is better than a file that readers refuse.
    if (depth_ < kMaxNesting / 2) {
      if (OidIsValid(element) && get_array_type(element) == type.oid) mapping = array(type, element, dimensions);
      if (get_typtype(type.oid) == TYPTYPE_COMPOSITE) mapping = composite(type.oid);
    }
    return completed(mapping, type, name);
  }

  TypeMapping array(SqlType type, Oid element, int dimensions) const {
    const Chooser inner(options_, depth_ + 1);
    const TypeMapping mapping{.method = Method::kArray, .kind = Kind::kList, .children = new_mappings(1)};
    mapping.children[0] = dimensions > 1 ? completed(inner.array(type, element, dimensions - 1), type, "item")
                                         : inner.choose({element, type.typmod}, "item", 1);
    return mapping;
  }

  TypeMapping composite(Oid type) const {
    TupleDesc members = lookup_rowtype_tupdesc_copy(type, -1);
    List* attnums = live_attnums(members);
    if (attnums == NIL) return kAsText;
    const std::span<TypeMapping> children = new_mappings(list_length(attnums));
    foreach_int(attnum, attnums) {
      children[foreach_current_index(attnum)] =
          Chooser(options_, depth_ + 1).choose(TupleDescAttr(members, attnum - 1));
    }
    return {.method = Method::kComposite, .kind = Kind::kStruct, .members = members, .children = children};
  }

  const CopyOptions& options_;
  int depth_;
};

Field field_of(const TypeMapping& mapping) {
  Field field{.name = mapping.name,
              .kind = mapping.kind,
              .width = mapping.width,
              .precision = mapping.precision,
              .scale = mapping.scale,
              .zoned = mapping.type.oid == TIMESTAMPTZOID};
  for (const TypeMapping& child : mapping.children) field.children.push_back(field_of(child));
  return field;
}

// Empty where the field's own type says it all.
const char* type_to_record(SqlType type, const Field& field) {
  if (type == natural_type(field)) return "";
  return to_utf8(format_type_extended(type.oid, type.typmod, FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY));
}

}  // namespace

bool TypeMapping::is_partial() const {
  return method == Method::kDecimal || method == Method::kOpenDecimal || method == Method::kTime ||
         method == Method::kInterval || method == Method::kArray ||
         std::ranges::any_of(children, &TypeMapping::is_partial);
}

bool TypeMapping::is_open() const {
  return method == Method::kOpenDecimal || std::ranges::any_of(children, &TypeMapping::is_open);
}

void TypeMapping::close() {
  for (TypeMapping& child : children) child.close();
  if (method != Method::kOpenDecimal) return;
  const TypeMapping fitting = fitting_mapping(*digits);
  method = fitting.method;
  kind = fitting.kind;
  width = fitting.width;
  precision = fitting.precision;
  scale = fitting.scale;
}

TypeMapping choose_mapping(Form_pg_attribute column, const CopyOptions& options) {
  return Chooser(options).choose(column);
}

TypeMapping text_mapping(Form_pg_attribute column) {
  return completed(kAsText, SqlType{column->atttypid, column->atttypmod}.base(), NameStr(column->attname));
}

Field field_for(Form_pg_attribute column, const char* name, const TypeMapping& mapping, bool nullable) {
  Field field = field_of(mapping);
  field.name = pg_call([&] { return to_utf8(name); });
  field.nullable = nullable;
  field.sql_type = pg_call([&] { return type_to_record({column->atttypid, column->atttypmod}, field); });
  return field;
}

}  // namespace colonnade::interchange
