// Dates and times in a file's units and in PostgreSQL's. Each conversion gives nothing where the value doesn't fit.
//
// Arrow and Parquet have no infinities. As in DuckDB, the greatest integer and its negation stand for them.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "interchange/data/array.h"
#include "interchange/data/field.h"
#include "pg/server.h"

extern "C" {
#include "datatype/timestamp.h"
#include "utils/date.h"
}

namespace colonnade::interchange {

inline constexpr int64_t kEpochDays = POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE;
inline constexpr int64_t kEpochMicros = kEpochDays * USECS_PER_DAY;
inline constexpr int64_t kMillisPerDay = int64_t{SECS_PER_DAY} * 1000;
inline constexpr int64_t kInfiniteDays = std::numeric_limits<int32_t>::max();
inline constexpr int64_t kInfiniteTicks = std::numeric_limits<int64_t>::max();

// The layouts of an interval, besides a lone int32 of months.
struct DayMillis {
  int32_t days;
  int32_t millis;
};
struct MonthDayMillis {  // Parquet's.
  uint32_t months;
  uint32_t days;
  uint32_t millis;
};
struct MonthDayNanos {
  int32_t months;
  int32_t days;
  int64_t nanos;
};

// Parquet's old timestamp.
struct Int96 {
  static constexpr int kWidth = 12;

  explicit Int96(std::string_view bytes) : nanos(load<int64_t>(bytes.data())), julian_day(load<int32_t>(&bytes[8])) {}

  int64_t nanos;  // Since midnight.
  int32_t julian_day;
};

constexpr int64_t floor_divide(int64_t value, int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

// Whether a date has a time of day, or another value has digits beyond the microsecond. The conversions drop those.
inline bool is_finer_than_sql(int64_t value, const Field& field) {
  if (field.kind == Kind::kDate) return field.width == 8 && value % kMillisPerDay != 0;
  const bool is_infinite = field.kind == Kind::kTimestamp && (value == kInfiniteTicks || value <= -kInfiniteTicks);
  return field.ticks_per_second > USECS_PER_SEC && value % 1000 != 0 && !is_infinite;
}

inline std::optional<int64_t> to_micros(int64_t ticks, int64_t ticks_per_second) {
  if (ticks_per_second == USECS_PER_SEC) return ticks;
  if (ticks_per_second > USECS_PER_SEC) return floor_divide(ticks, 1000);
  int64_t micros = 0;
  if (__builtin_mul_overflow(ticks, USECS_PER_SEC / ticks_per_second, &micros)) return std::nullopt;
  return micros;
}

// Since 1970.
inline std::optional<int64_t> to_micros(Int96 value) {
  int64_t micros = 0;
  if (__builtin_mul_overflow(int64_t{value.julian_day} - UNIX_EPOCH_JDATE, USECS_PER_DAY, &micros) ||
      __builtin_add_overflow(micros, floor_divide(value.nanos, 1000), &micros)) {
    return std::nullopt;
  }
  return micros;
}

// The day that has the same year, month and day in PostgreSQL's calendar. Both count from 1970.
std::optional<int64_t> from_julian_calendar(int64_t days);

inline std::optional<int64_t> import_date(int64_t value, const Field& field) {
  if (field.width == 4 && value == kInfiniteDays) return DATEVAL_NOEND;
  if (field.width == 4 && value <= -kInfiniteDays) return DATEVAL_NOBEGIN;
  std::optional<int64_t> days = field.width == 4 ? value : floor_divide(value, kMillisPerDay);
  if (field.calendar != Calendar::kGregorian) days = from_julian_calendar(*days);
  if (!days || !IS_VALID_DATE(*days - kEpochDays)) return std::nullopt;
  return *days - kEpochDays;
}

inline std::optional<int64_t> import_time(int64_t ticks, int64_t ticks_per_second) {
  const std::optional<int64_t> micros = to_micros(ticks, ticks_per_second);
  if (!micros || *micros < 0 || *micros > USECS_PER_DAY) return std::nullopt;
  return micros;
}

inline std::optional<int64_t> import_timestamp(int64_t ticks, int64_t ticks_per_second, Calendar calendar) {
  if (ticks == kInfiniteTicks) return DT_NOEND;
  if (ticks <= -kInfiniteTicks) return DT_NOBEGIN;
  std::optional<int64_t> micros = to_micros(ticks, ticks_per_second);
  if (micros && calendar != Calendar::kGregorian) {
    constexpr int64_t kFirstDayOf1900 = -25567;
    const int64_t written_day = floor_divide(*micros, USECS_PER_DAY);
    const std::optional<int64_t> day = from_julian_calendar(written_day);
    if (!day || (calendar == Calendar::kJulianInLocalTime && written_day < kFirstDayOf1900)) return std::nullopt;
    *micros += (*day - written_day) * USECS_PER_DAY;
  }
  if (!micros || *micros < MIN_TIMESTAMP + kEpochMicros) return std::nullopt;
  return *micros - kEpochMicros;
}

inline Interval import_interval(const MonthDayNanos& value) {
  Interval interval{.time = value.nanos, .day = value.days, .month = value.months};
  if (!INTERVAL_NOT_FINITE(&interval)) interval.time /= 1000;
  return interval;
}

inline int64_t export_date(int64_t date) {
  if (DATE_NOT_FINITE(date)) return date > 0 ? kInfiniteDays : -kInfiniteDays;
  return date + kEpochDays;
}

// A file's day ends before 24:00.
inline std::optional<int64_t> export_time(int64_t time) {
  return time < USECS_PER_DAY ? std::optional(time) : std::nullopt;
}

inline std::optional<int64_t> export_timestamp(int64_t timestamp) {
  if (TIMESTAMP_NOT_FINITE(timestamp)) return timestamp > 0 ? kInfiniteTicks : -kInfiniteTicks;
  if (timestamp >= kInfiniteTicks - kEpochMicros) return std::nullopt;
  return timestamp + kEpochMicros;
}

inline std::optional<MonthDayNanos> export_interval(const Interval& interval) {
  MonthDayNanos value{.months = interval.month, .days = interval.day, .nanos = interval.time};
  if (!INTERVAL_NOT_FINITE(&interval) && __builtin_mul_overflow(interval.time, 1000, &value.nanos)) return std::nullopt;
  return value;
}

}  // namespace colonnade::interchange
