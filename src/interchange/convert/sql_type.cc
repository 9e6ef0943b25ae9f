#include "interchange/convert/sql_type.h"

#include "interchange/data/decimal.h"

extern "C" {
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "nodes/miscnodes.h"
#include "parser/parse_coerce.h"
#include "parser/parse_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"
}

namespace colonnade::interchange {
namespace {

SqlType integer_type(int width) {
  constexpr int kUint64Digits = 20;
  if (width <= 2) return {INT2OID};
  if (width <= 4) return {INT4OID};
  return width <= 8 ? SqlType{INT8OID} : numeric_type(width <= 16 ? kUint64Digits : kMaxInt128Digits, 0);
}

SqlType list_type(const Field& element) {
  if (element.is_nested()) return {JSONBOID};
  const SqlType type = natural_type(element);
  return {get_array_type(type.oid), type.typmod};
}

}  // namespace

SqlType numeric_type(int precision, int scale) {
  ErrorSaveContext errors{.type = T_ErrorSaveContext};  // Beyond the server's limits, the result is -1.
  return {NUMERICOID, make_numeric_typmod_safe(precision, scale, reinterpret_cast<Node*>(&errors))};
}

SqlType SqlType::base() const {
  SqlType type = *this;
  type.oid = getBaseTypeAndTypmod(oid, &type.typmod);
  return type;
}

char* SqlType::name() const { return format_type_with_typemod(oid, typmod); }

bool is_integer_type(Oid type) { return type == INT2OID || type == INT4OID || type == INT8OID; }
bool is_float_type(Oid type) { return type == FLOAT4OID || type == FLOAT8OID; }
bool is_number_type(Oid type) { return is_integer_type(type) || is_float_type(type) || type == NUMERICOID; }
bool is_string_type(Oid type) { return TypeCategory(type) == TYPCATEGORY_STRING; }
bool is_json_type(Oid type) { return type == JSONOID || type == JSONBOID; }

SqlType natural_type(const Field& field) {
  switch (field.kind) {
    case Kind::kNull:
    case Kind::kText: return {TEXTOID};
    case Kind::kBool: return {BOOLOID};
    case Kind::kSigned: return integer_type(field.width);
    case Kind::kUnsigned: return integer_type(2 * field.width);
    case Kind::kFloat: return {field.width == 8 ? Oid{FLOAT8OID} : Oid{FLOAT4OID}};
    case Kind::kDecimal: return numeric_type(field.precision, field.scale);
    case Kind::kBinary: return {BYTEAOID};
    case Kind::kUuid: return {UUIDOID};
    case Kind::kDate: return {DATEOID};
    case Kind::kTime: return {TIMEOID};
    case Kind::kTimestamp: return {field.zoned ? Oid{TIMESTAMPTZOID} : Oid{TIMESTAMPOID}};
    case Kind::kDuration:
    case Kind::kInterval: return {INTERVALOID};
    case Kind::kList: return list_type(field.children[0]);
    default: return {JSONBOID};
  }
}

SqlType declared_type(const Field& field) {
  SqlType type{};
  ErrorSaveContext errors{.type = T_ErrorSaveContext};
  const bool is_known = !field.sql_type.empty() && parseTypeString(to_server_string(field.sql_type), &type.oid,
                                                                   &type.typmod, reinterpret_cast<Node*>(&errors));
  return is_known && get_typtype(type.oid) != TYPTYPE_PSEUDO ? type : natural_type(field);
}

std::string_view to_server_encoding(std::string_view utf8) {
  if (utf8.size() > MaxAllocSize - VARHDRSZ) {
    ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED), errmsg("a value is longer than 1 GB"));
  }
  const char* converted = pg_any_to_server(utf8.data(), static_cast<int>(utf8.size()), PG_UTF8);
  return converted == utf8.data() ? utf8 : converted;
}

char* to_server_string(std::string_view utf8) {
  const std::string_view text = to_server_encoding(utf8);
  return pnstrdup(text.empty() ? "" : text.data(), text.size());
}

}  // namespace colonnade::interchange
