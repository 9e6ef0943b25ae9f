// The calendar, for dates in days and timestamps in microseconds since 2000-01-01.
#pragma once

#include <optional>
#include <string_view>

#include "vector/vector.h"

struct pg_tz;

namespace colonnade::exec {

inline constexpr int64_t kSecond = 1'000'000;
inline constexpr int64_t kMinute = 60 * kSecond;
inline constexpr int64_t kHour = 60 * kMinute;
inline constexpr int64_t kDay = 24 * kHour;

// The years 2 to 9998, in which nothing overflows and there is no year 0. Kernels decline the rest.
inline constexpr Bounds kOrdinaryDates{-729'754, 2'921'574};
inline constexpr Bounds kOrdinaryTimestamps{kOrdinaryDates.min * kDay, kOrdinaryDates.max * kDay};

enum class Unit : uint8_t {
  kMicrosecond,
  kMillisecond,
  kSecond,
  kMinute,
  kHour,
  kDay,
  kWeek,
  kMonth,
  kQuarter,
  kYear,
  kDayOfWeek,
  kIsoDayOfWeek,
  kDayOfYear,
  kEpoch,
};

// Takes every spelling that PostgreSQL does. Empty for other units.
std::optional<Unit> parse_unit(std::string_view name);

// For a positive divisor.
constexpr int64_t floor_divide(int64_t value, int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

// Both for ordinary dates, and units from kDay on.
int64_t truncate_date(int64_t date, Unit unit);
int64_t date_field(int64_t date, Unit unit);

std::optional<Vector> dates_as_timestamps(const Vector& dates, Arena& arena);

// The offsets of a time zone over some span of time.
class ZoneOffsets {
 public:
  // Null is the session's zone.
  ZoneOffsets(Bounds moments, Arena& arena, const pg_tz* zone = nullptr);

  // False if the offset changes too often in the span.
  bool complete() const { return complete_; }
  bool is_fixed() const { return count_ == 1; }
  // What to add to a moment in the span for local time.
  int64_t at(int64_t moment) const;
  // The moment that a local time stands for. Empty near a change, where it may be ambiguous or not exist.
  std::optional<int64_t> moment_of(int64_t local) const;

 private:
  static constexpr size_t kMaxPeriods = 256;

  int64_t* starts_;
  int64_t* offsets_;
  size_t count_ = 0;
  bool complete_ = false;
};

}  // namespace colonnade::exec
