#include "interchange/convert/scalar.h"

#include <array>

#include "codec/numeric.h"
#include "interchange/convert/rounding.h"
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

void check_rounding(const Field& field, bool drops_digits) {
  if (drops_digits && !rounding_is_allowed()) refuse_rounding(natural_type(field));
}

// Of a date, time, timestamp or duration.
int64_t ticks_of(const Field& field, Cell value) {
  check_rounding(field, is_finer_than_sql(value.integer(), field));
  return value.integer();
}

[[noreturn]] void refuse_julian(const Field& field) {
  ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
          errmsg("cannot convert a value from the Julian calendar"),
          field.calendar == Calendar::kJulianInLocalTime
              ? errdetail("The file was written in that calendar and in a time zone other than UTC.")
              : errdetail("The file was written in that calendar, and the Gregorian one has no such day."),
          errhint("Write the file with Spark's rebase mode CORRECTED."));
}

int64_t date_of(const Field& field, Cell value) {
  const std::optional<int64_t> date = import_date(ticks_of(field, value), field);
  if (!date && field.calendar != Calendar::kGregorian) refuse_julian(field);
  return in_range(date, "date");
}

int64_t timestamp_of(const Field& field, int64_t ticks, int64_t ticks_per_second) {
  std::optional<int64_t> timestamp = import_timestamp(ticks, ticks_per_second, field.calendar);
  if (!timestamp && field.calendar != Calendar::kGregorian) {
    // The writer's zone makes a difference of minutes.
    if (rounding_is_allowed()) timestamp = import_timestamp(ticks, ticks_per_second, Calendar::kJulian);
    if (!timestamp) refuse_julian(field);
  }
  return in_range(timestamp, "timestamp");
}

int64_t timestamp_of(const Field& field, Cell value) {
  if (field.width != Int96::kWidth) return timestamp_of(field, ticks_of(field, value), field.ticks_per_second);
  const Int96 parts(value.bytes());
  check_rounding(field, parts.nanos % 1000 != 0);
  return timestamp_of(field, in_range(to_micros(parts), "timestamp"), USECS_PER_SEC);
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

Datum unsigned_datum(const Field& field, Cell value) {
  if (field.width < 8) return Int64GetDatum(value.integer());
  if (field.width == 8 && value.integer() >= 0) return NumericGetDatum(int64_to_numeric(value.integer()));
  return numeric_datum(unsigned_text(value.bytes()).data());
}

int32 interval_part(uint32_t value) {
  return static_cast<int32>(in_range(value <= PG_INT32_MAX ? std::optional<int64_t>(value) : std::nullopt, "interval"));
}

Interval interval_of(const Field& field, Cell value) {
  if (field.kind == Kind::kDuration) {
    return {.time = in_range(to_micros(ticks_of(field, value), field.ticks_per_second), "interval")};
  }
  const char* bytes = value.bytes().data();
  if (field.width == sizeof(MonthDayNanos)) {
    const auto parts = load<MonthDayNanos>(bytes);
    const Interval interval = import_interval(parts);
    check_rounding(field, !INTERVAL_NOT_FINITE(&interval) && parts.nanos % 1000 != 0);
    return interval;
  }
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
    case Kind::kUnsigned: return unsigned_datum(field, value);
    case Kind::kFloat:
      return field.width == 8 ? Float8GetDatum(value.real()) : Float4GetDatum(static_cast<float>(value.real()));
    case Kind::kDecimal: return decimal_datum(value.bytes(), field.scale);
    case Kind::kText: return varlena_datum(to_server_encoding(value.bytes()));
    case Kind::kJson: return DirectFunctionCall1(jsonb_in, CStringGetDatum(to_server_string(value.bytes())));
    case Kind::kBinary: return varlena_datum(value.bytes());
    case Kind::kUuid: return fixed_datum(value.bytes());
    case Kind::kDate: return Int64GetDatum(date_of(field, value));
    case Kind::kTime:
      return Int64GetDatum(in_range(import_time(ticks_of(field, value), field.ticks_per_second), "time"));
    case Kind::kTimestamp: return Int64GetDatum(timestamp_of(field, value));
    case Kind::kDuration:
    case Kind::kInterval: return IntervalPGetDatum(pg::make<Interval>(CurrentMemoryContext, interval_of(field, value)));
    default: elog(ERROR, "a value of type %s is not a scalar", field.type_name.c_str());
  }
}

}  // namespace colonnade::interchange
