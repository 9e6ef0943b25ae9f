#include "interchange/convert/wider_type.h"

#include <algorithm>

#include "interchange/data/decimal.h"

extern "C" {
#include "catalog/pg_type.h"
#include "utils/lsyscache.h"
}

namespace colonnade::interchange {
namespace {

std::optional<DecimalDigits> digits_of(SqlType number) {
  switch (number.oid) {
    case INT2OID: return DecimalDigits{5, 0};
    case INT4OID: return DecimalDigits{10, 0};
    case INT8OID: return DecimalDigits{19, 0};
    default: return declared_digits(number.typmod);
  }
}

SqlType wider_number(SqlType a, SqlType b) {
  if (is_integer_type(a.oid) && is_integer_type(b.oid)) return get_typlen(a.oid) > get_typlen(b.oid) ? a : b;
  if (a.oid != NUMERICOID && b.oid != NUMERICOID) return {FLOAT8OID};
  const std::optional<DecimalDigits> first = digits_of(a);
  const std::optional<DecimalDigits> second = digits_of(b);
  if (!first || !second) return {NUMERICOID};
  const int scale = std::max(first->scale, second->scale);
  return numeric_type(std::max(first->precision - first->scale, second->precision - second->scale) + scale, scale);
}

std::optional<SqlType> wider_array(SqlType a, SqlType b) {
  const std::optional<SqlType> element =
      wider_type({get_element_type(a.oid), a.typmod}, {get_element_type(b.oid), b.typmod});
  if (!element) return std::nullopt;
  return SqlType{get_array_type(element->oid), element->typmod};
}

// For one order of the two.
std::optional<SqlType> taking_in(Oid wide, Oid narrow) {
  if (wide == TIMESTAMPOID && narrow == DATEOID) return SqlType{TIMESTAMPOID};
  if (wide == JSONBOID && (is_json_type(narrow) || type_is_array(narrow) || type_is_rowtype(narrow)))
    return SqlType{JSONBOID};
  if (is_string_type(wide)) return SqlType{TEXTOID};
  return std::nullopt;
}

}  // namespace

std::optional<SqlType> wider_type(SqlType a, SqlType b) {
  if (a == b) return a;
  a = a.base();
  b = b.base();
  if (a == b) return a;
  if (is_number_type(a.oid) && is_number_type(b.oid)) return wider_number(a, b);
  if (type_is_array(a.oid) && type_is_array(b.oid)) return wider_array(a, b);
  if (a.oid == b.oid) return SqlType{a.oid};
  const std::optional<SqlType> first = taking_in(a.oid, b.oid);
  return first ? first : taking_in(b.oid, a.oid);
}

}  // namespace colonnade::interchange
