#include "interchange/export/encoding.h"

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

using Method = Encoding::Method;

constexpr Encoding kAsText{Method::kOutput, Kind::kText};

const char* to_utf8(const char* text) { return pg_server_to_any(text, static_cast<int>(strlen(text)), PG_UTF8); }

std::span<Encoding> new_encodings(size_t count) { return {pg::make_zeroed<Encoding>(count), count}; }

Encoding decimal_encoding(int32 typmod) {
  const std::optional<DecimalDigits> digits = declared_digits(typmod);
  if (!digits || digits->precision > kMaxDecimal256Digits || digits->scale < 0 || digits->scale > digits->precision) {
    return kAsText;
  }
  const int width = digits->precision <= kMaxDecimal128Digits ? 16 : 32;
  return {Method::kDecimal, Kind::kDecimal, width, digits->precision, digits->scale};
}

Encoding scalar_encoding(SqlType type, Format format) {
  switch (type.oid) {
    case BOOLOID: return {Method::kWord, Kind::kBool, 1};
    case INT2OID: return {Method::kWord, Kind::kSigned, 2};
    case INT4OID: return {Method::kWord, Kind::kSigned, 4};
    case INT8OID: return {Method::kWord, Kind::kSigned, 8};
    case OIDOID: return {Method::kWord, Kind::kUnsigned, 4};
    case FLOAT4OID: return {Method::kWord, Kind::kFloat, 4};
    case FLOAT8OID: return {Method::kWord, Kind::kFloat, 8};
    case NUMERICOID: return decimal_encoding(type.typmod);
    case DATEOID: return {Method::kDate, Kind::kDate, 4};
    case TIMEOID: return {Method::kWord, Kind::kTime, 8};
    case TIMESTAMPOID:
    case TIMESTAMPTZOID: return {Method::kTimestamp, Kind::kTimestamp, 8};
    case INTERVALOID:
      // Parquet's own interval has neither a sign nor microseconds.
      return format == Format::kArrow ? Encoding{Method::kInterval, Kind::kInterval, sizeof(MonthDayNanos)} : kAsText;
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

Encoding completed(Encoding encoding, SqlType type, const char* name) {
  encoding.name = to_utf8(name);
  encoding.type = type;
  encoding.datum_length = get_typlen(type.oid);
  if (encoding.method == Method::kOutput) {
    Oid function = InvalidOid;
    bool is_varlena = false;
    getTypeOutputInfo(type.oid, &function, &is_varlena);
    encoding.output = pg::make_zeroed<FmgrInfo>(1);
    fmgr_info(function, encoding.output);
  }
  return encoding;
}

class Chooser {
 public:
  explicit Chooser(Format format, int depth = 0) : format_(format), depth_(depth) {}

  Encoding choose(Form_pg_attribute column) const {
    return choose({column->atttypid, column->atttypmod}, NameStr(column->attname),
                  std::clamp<int>(column->attndims, 1, MAXDIM));
  }

 private:
  Encoding choose(SqlType declared, const char* name, int dimensions) const {
    const SqlType type = declared.base();
    const Oid element = get_element_type(type.oid);
    Encoding encoding = scalar_encoding(type, format_);
    // Beyond this depth, text is better than a file that readers refuse.
    if (depth_ < kMaxNesting / 2) {
      if (OidIsValid(element) && get_array_type(element) == type.oid) encoding = array(type, element, dimensions);
      if (get_typtype(type.oid) == TYPTYPE_COMPOSITE) encoding = composite(type.oid);
    }
    return completed(encoding, type, name);
  }

  Encoding array(SqlType type, Oid element, int dimensions) const {
    const Chooser inner(format_, depth_ + 1);
    const Encoding encoding{.method = Method::kArray, .kind = Kind::kList, .children = new_encodings(1)};
    encoding.children[0] = dimensions > 1 ? completed(inner.array(type, element, dimensions - 1), type, "item")
                                          : inner.choose({element, type.typmod}, "item", 1);
    return encoding;
  }

  Encoding composite(Oid type) const {
    TupleDesc members = lookup_rowtype_tupdesc_copy(type, -1);
    List* attnums = live_attnums(members);
    if (attnums == NIL) return kAsText;
    const std::span<Encoding> children = new_encodings(list_length(attnums));
    foreach_int(attnum, attnums) {
      children[foreach_current_index(attnum)] = Chooser(format_, depth_ + 1).choose(TupleDescAttr(members, attnum - 1));
    }
    return {.method = Method::kComposite, .kind = Kind::kStruct, .members = members, .children = children};
  }

  Format format_;
  int depth_;
};

Field field_of(const Encoding& encoding) {
  Field field{.name = encoding.name,
              .kind = encoding.kind,
              .width = encoding.width,
              .precision = encoding.precision,
              .scale = encoding.scale,
              .zoned = encoding.type.oid == TIMESTAMPTZOID};
  for (const Encoding& child : encoding.children) field.children.push_back(field_of(child));
  return field;
}

// Empty where the field's own type says it all.
const char* type_to_record(SqlType type, const Field& field) {
  if (type == natural_type(field)) return "";
  return to_utf8(format_type_extended(type.oid, type.typmod, FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY));
}

}  // namespace

bool Encoding::is_partial() const {
  return method == Method::kDecimal || method == Method::kInterval || method == Method::kArray ||
         std::ranges::any_of(children, &Encoding::is_partial);
}

Encoding choose_encoding(Form_pg_attribute column, Format format) { return Chooser(format).choose(column); }

Encoding text_encoding(Form_pg_attribute column) {
  return completed(kAsText, SqlType{column->atttypid, column->atttypmod}.base(), NameStr(column->attname));
}

Field field_for(Form_pg_attribute column, const Encoding& encoding, bool nullable) {
  Field field = field_of(encoding);
  field.nullable = nullable;
  field.sql_type = pg_call([&] { return type_to_record({column->atttypid, column->atttypmod}, field); });
  return field;
}

}  // namespace colonnade::interchange
