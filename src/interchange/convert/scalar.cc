#include "interchange/convert/scalar.h"

#include <array>

#include "codec/numeric.h"
#include "interchange/convert/sql_type.h"
#include "interchange/data/decimal.h"
#include "interchange/data/temporal.h"
#include "pg/memory.h"

extern "C" {
#include "utils/builtins.h"
#include "utils/numeric.h"
#include "utils/timestamp.h"
#include "varatt.h"
}

namespace colonnade::interchange {
namespace {

int64_t in_range(std::optional<int64_t> value, const char* type) {
  if (!value) ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE), errmsg("%s out of range", type));
  return *value;
}

Datum varlena_datum(std::string_view bytes) {
  auto* value = static_cast<varlena*>(palloc(VARHDRSZ + bytes.size()));
  SET_VARSIZE(value, VARHDRSZ + bytes.size());
  bytes.copy(VARDATA(value), bytes.size());
  return PointerGetDatum(value);
}

Datum numeric_datum(const char* text) {
  return DirectFunctionCall3(numeric_in, CStringGetDatum(text), ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1));
}

Datum decimal_datum(std::string_view bytes, int scale) {
  const std::optional<int64_t> word = decimal_word(bytes);
  if (!word || scale < 0 || scale > codec::kMaxDisplayScale) return numeric_datum(decimal_text(bytes, scale).data());
  std::array<char, codec::kMaxNumericBytes> numeric{};
  return varlena_datum({numeric.data(), codec::write_numeric(*word, scale, numeric.data())});
}

Datum uint64_datum(int64_t bits) {
  if (bits >= 0) return NumericGetDatum(int64_to_numeric(bits));
  return numeric_datum(psprintf(UINT64_FORMAT, static_cast<uint64>(bits)));
}

int32 interval_part(uint32_t value) {
  return static_cast<int32>(in_range(value <= PG_INT32_MAX ? std::optional<int64_t>(value) : std::nullopt, "interval"));
}

Interval interval_of(const Field& field, Cell value) {
  if (field.kind == Kind::kDuration) {
    return {.time = in_range(to_micros(value.integer(), field.ticks_per_second), "interval")};
  }
  const char* bytes = value.bytes().data();
  if (field.width == sizeof(MonthDayNanos)) return import_interval(load<MonthDayNanos>(bytes));
  if (field.width == sizeof(MonthDayMillis)) {
    const auto [months, days, millis] = load<MonthDayMillis>(bytes);
    return {.time = int64_t{millis} * 1000, .day = interval_part(days), .month = interval_part(months)};
  }
  if (field.width == sizeof(DayMillis)) {
    const auto [days, millis] = load<DayMillis>(bytes);
    return {.time = int64_t{millis} * 1000, .day = days};
  }
  return {.month = load<int32_t>(bytes)};
}

Datum fixed_datum(std::string_view bytes) {
  return PointerGetDatum(std::memcpy(palloc(bytes.size()), bytes.data(), bytes.size()));
}

}  // namespace

Datum scalar_datum(const Field& field, Cell value) {
  switch (field.kind) {
    case Kind::kBool: return BoolGetDatum(value.integer() != 0);
    case Kind::kSigned: return Int64GetDatum(value.integer());
    case Kind::kUnsigned: return field.width == 8 ? uint64_datum(value.integer()) : Int64GetDatum(value.integer());
    case Kind::kFloat:
      return field.width == 8 ? Float8GetDatum(value.real()) : Float4GetDatum(static_cast<float>(value.real()));
    case Kind::kDecimal: return decimal_datum(value.bytes(), field.scale);
    case Kind::kText: return varlena_datum(to_server_encoding(value.bytes()));
    case Kind::kJson: return DirectFunctionCall1(jsonb_in, CStringGetDatum(to_server_string(value.bytes())));
    case Kind::kBinary: return varlena_datum(value.bytes());
    case Kind::kUuid: return fixed_datum(value.bytes());
    case Kind::kDate: return Int64GetDatum(in_range(import_date(value.integer(), field.width), "date"));
    case Kind::kTime: return Int64GetDatum(in_range(import_time(value.integer(), field.ticks_per_second), "time"));
    case Kind::kTimestamp:
      return Int64GetDatum(in_range(import_timestamp(value.integer(), field.ticks_per_second), "timestamp"));
    case Kind::kDuration:
    case Kind::kInterval: return IntervalPGetDatum(pg::make<Interval>(CurrentMemoryContext, interval_of(field, value)));
    default: elog(ERROR, "a value of type %s is not a scalar", field.type_name.c_str());
  }
}

}  // namespace colonnade::interchange
