#include "interchange/convert/rounding.h"

#include <string_view>

#include "interchange/data/decimal.h"
#include "interchange_loader/interchange_library.h"

extern "C" {
#include "catalog/pg_type.h"
#include "common/shortest_dec.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/guc.h"
#include "utils/numeric.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"
}

namespace colonnade::interchange {
namespace {

bool is_temporal(Oid type) {
  const TYPCATEGORY category = TypeCategory(type);
  return category == TYPCATEGORY_DATETIME || category == TYPCATEGORY_TIMESPAN;
}

std::optional<int> scale_of(SqlType number) {
  if (is_integer_type(number.oid)) return 0;
  const std::optional<DecimalDigits> digits = declared_digits(number.typmod);
  return digits ? std::optional(digits->scale) : std::nullopt;
}

bool may_round(SqlType from, SqlType to) {
  if (from.oid == to.oid && to.typmod < 0) return false;
  if (is_temporal(from.oid)) return is_temporal(to.oid);
  if (to.oid == MONEYOID) return from.oid == NUMERICOID;
  if (!is_number_type(from.oid) || !is_number_type(to.oid)) return false;
  if (is_float_type(to.oid)) return to.oid == FLOAT4OID || from.oid == INT8OID || from.oid == NUMERICOID;
  return scale_of(to) && (!scale_of(from) || *scale_of(from) > *scale_of(to));
}

int64_t integer_of(Datum value, Oid type) {
  if (type == INT2OID) return DatumGetInt16(value);
  return type == INT4OID ? DatumGetInt32(value) : DatumGetInt64(value);
}

// Wide enough for every bigint and every double.
long double binary_value(Datum value, Oid type) {
  if (is_integer_type(type)) return static_cast<long double>(integer_of(value, type));
  return type == FLOAT4OID ? DatumGetFloat4(value) : DatumGetFloat8(value);
}

Datum decimal_value(Datum value, Oid type) {
  if (type == NUMERICOID) return value;
  if (is_integer_type(type)) return NumericGetDatum(int64_to_numeric(integer_of(value, type)));
  return DirectFunctionCall3(numeric_in, CStringGetDatum(shortest_text(value, type)), ObjectIdGetDatum(InvalidOid),
                             Int32GetDatum(-1));
}

// No float is exactly 0.1, so one that prints as the same number counts as that number.
bool is_same_number(Datum before, Oid from, Datum after, Oid to) {
  if (from != NUMERICOID && to != NUMERICOID) {
    if (binary_value(before, from) == binary_value(after, to)) return true;
    if (is_integer_type(from) || is_integer_type(to)) return false;
  }
  return DatumGetBool(DirectFunctionCall2(numeric_eq, decimal_value(before, from), decimal_value(after, to)));
}

bool has_digits_beyond_micros(std::string_view text) {
  const size_t point = text.rfind('.');
  if (point == std::string_view::npos) return false;
  const std::string_view fraction = text.substr(point, text.find_first_not_of("0123456789", point + 1) - point);
  return fraction.find_last_not_of('0') > MAX_TIMESTAMP_PRECISION;
}

bool has_time_of_day(const char* text, DateADT date) {
  if (strlen(text) <= strlen("yyyy-mm-dd")) return false;
  if (DATE_NOT_FINITE(date) || date >= TIMESTAMP_END_JULIAN - POSTGRES_EPOCH_JDATE) return false;
  const Datum moment =
      DirectFunctionCall3(timestamp_in, CStringGetDatum(text), ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));
  return DatumGetTimestamp(moment) != date * USECS_PER_DAY;
}

}  // namespace

bool rounding_is_allowed() {
  return strcmp(GetConfigOption(interchange_loader::kRoundingSetting, false, false), "on") == 0;
}

void refuse_rounding(SqlType type) {
  ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION), errmsg("type %s cannot hold the value exactly", type.name()),
          errhint("Use a type that can, or set %s to allow rounding.", interchange_loader::kRoundingSetting));
}

void check_temporal_literal(const char* text, Datum value, Oid type) {
  const bool has_lost =
      type == DATEOID ? has_time_of_day(text, DatumGetDateADT(value)) : has_digits_beyond_micros(text);
  if (has_lost && !rounding_is_allowed()) refuse_rounding({type});
}

char* shortest_text(Datum value, Oid type) {
  return type == FLOAT4OID ? float_to_shortest_decimal(DatumGetFloat4(value))
                           : double_to_shortest_decimal(DatumGetFloat8(value));
}

std::optional<RoundingGuard> RoundingGuard::for_cast(SqlType from, SqlType to) {
  if (!may_round(from, to) || rounding_is_allowed()) return std::nullopt;
  return RoundingGuard(from, to);
}

RoundingGuard::RoundingGuard(SqlType from, SqlType to) : from_(from), to_(to) {
  if (is_number_type(to.oid)) return;
  cast_back_ = Cast::find(to, {from.oid}, COERCION_EXPLICIT);
  equals_ = &lookup_type_cache(from.oid, TYPECACHE_EQ_OPR_FINFO)->eq_opr_finfo;
}

// There is no way back from a cast that keeps only a part, as from timestamp to time.
bool RoundingGuard::comes_back(Datum before, Datum after) const {
  return cast_back_ && DatumGetBool(FunctionCall2(equals_, before, cast_back_->apply({after, false}).value));
}

void RoundingGuard::check(Datum before, Datum after) const {
  const bool is_same =
      is_number_type(to_.oid) ? is_same_number(before, from_.oid, after, to_.oid) : comes_back(before, after);
  if (!is_same) refuse_rounding(to_);
}

}  // namespace colonnade::interchange
