#include "exec/kernels/calendar.h"
#include "exec/kernels/integers.h"
#include "pg/boundary.h"

extern "C" {
#include "datatype/timestamp.h"
#include "parser/scansup.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"
}

namespace colonnade::exec {
namespace {

using simd::Operation;

constexpr int64_t kUnixEpoch = (UNIX_EPOCH_JDATE - POSTGRES_EPOCH_JDATE) * kDay;
// No truncation goes back further, nor does a time zone's offset reach so far.
constexpr int64_t kLongestStep = 368 * kDay;

std::optional<Unit> constant_unit(const Vector& names) {
  return names.constant ? parse_unit(names.bytes[0]) : std::nullopt;
}

// The microseconds of an interval that has no months.
std::optional<int64_t> length_of(std::string_view bytes) {
  const auto interval = from_bytes<Interval>(bytes);

  constexpr int64_t kLongest = 100'000;
  const bool plain = interval.month == 0 && -kLongest < interval.day && interval.day < kLongest &&
                     -kLongest * kDay < interval.time && interval.time < kLongest * kDay;
  return plain ? std::optional(interval.day * kDay + interval.time) : std::nullopt;
}

std::optional<int64_t> constant_length(const Vector& intervals) {
  return intervals.constant ? length_of(intervals.bytes[0]) : std::nullopt;
}

Vector constant_word(const Call& call, int64_t word) {
  return Vector::of_words(call.arena.filled(call.size, word), call.size).within({word, word});
}

// Applies a function that never decreases. Sorted data often gives one result for a whole vector.
template <class Function>
Vector map_monotone(const Call& call, const Vector& bounded, Function function) {
  const Bounds bounds{function(bounded.bounds.min), function(bounded.bounds.max)};
  if (bounds.min == bounds.max) return constant_word(call, bounds.min);
  return generate(call, [=, words = bounded.words](uint32_t row) { return function(words[row]); }).within(bounds);
}

// Applies a function of dates, by a table where there are fewer days than rows.
template <class Function>
Vector map_dates(const Call& call, const Vector& dates, Function function) {
  const auto [first, last] = dates.bounds;
  if (first == last) return constant_word(call, function(first));
  if (last - first >= call.size) return generate(call, [&](uint32_t row) { return function(dates.words[row]); });
  auto* table = call.arena.array<int64_t>(last - first + 1);
  for (int64_t date = first; date <= last; ++date) table[date - first] = function(date);
  const auto look_up = [=, words = dates.words](uint32_t row) { return table[words[row] - first]; };
  return generate(call, look_up).within(bounds_of(Vector::of_words(table, last - first + 1)));
}

// Counts in unsigned numbers from a whole day before all ordinary timestamps, where division needs no correction.
constexpr uint64_t since_origin(int64_t timestamp) { return timestamp - (kOrdinaryTimestamps.min - kLongestStep); }

template <int64_t kStep>
Vector floor_to(const Call& call, const Vector& timestamps) {
  return map_monotone(call, timestamps, [](int64_t t) { return t - static_cast<int64_t>(since_origin(t) % kStep); });
}

Vector dates_of(const Call& call, const Vector& timestamps) {
  return map_monotone(call, timestamps, [](int64_t timestamp) { return floor_divide(timestamp, kDay); });
}

// The number of whole steps since the last whole cycle, such as hours in the day.
template <int64_t kStep, int64_t kCycle>
Vector steps_in_cycle(const Call& call, const Vector& timestamps) {
  const auto steps = [](int64_t timestamp) { return static_cast<int64_t>(since_origin(timestamp) % kCycle / kStep); };
  const auto [first, last] = timestamps.bounds;
  if (since_origin(first) / kCycle == since_origin(last) / kCycle) return map_monotone(call, timestamps, steps);
  return generate(call, [=, words = timestamps.words](uint32_t row) { return steps(words[row]); })
      .within({0, kCycle / kStep - 1});
}

Result truncate_local(const Call& call, const Vector& timestamps, Unit unit) {
  switch (unit) {
    case Unit::kMicrosecond: return timestamps;
    case Unit::kMillisecond: return floor_to<1000>(call, timestamps);
    case Unit::kSecond: return floor_to<kSecond>(call, timestamps);
    case Unit::kMinute: return floor_to<kMinute>(call, timestamps);
    case Unit::kHour: return floor_to<kHour>(call, timestamps);
    case Unit::kDay: return floor_to<kDay>(call, timestamps);
    default:
      if (unit > Unit::kYear) return std::nullopt;
      return map_dates(call, dates_of(call, timestamps),
                       [unit](int64_t date) { return truncate_date(date, unit) * kDay; });
  }
}

Vector local_times(const Call& call, const Vector& moments, const ZoneOffsets& zone) {
  if (!zone.is_fixed()) {
    Vector local = generate(call, [&](uint32_t row) { return moments.words[row] + zone.at(moments.words[row]); });
    return local.within(bounds_of(local));
  }
  const int64_t offset = zone.at(moments.bounds.min);
  return offset == 0 ? moments : map_monotone(call, moments, [offset](int64_t moment) { return moment + offset; });
}

Result moments_of(const Call& call, Vector local, const ZoneOffsets& zone) {
  local.within(bounds_of(local));
  if (zone.is_fixed()) return map_monotone(call, local, [offset = zone.at(0)](int64_t time) { return time - offset; });
  bool unclear = false;
  int64_t last_local = INT64_MIN;
  int64_t last_moment = 0;
  const Vector moments = generate(call, [&](uint32_t row) {
    if (local.words[row] == last_local) return last_moment;
    last_local = local.words[row];
    const auto moment = zone.moment_of(last_local);
    unclear = unclear || !moment;
    return last_moment = moment.value_or(0);
  });
  return unclear ? std::nullopt : Result(moments);
}

// An argument of type timestamp or timestamptz, in local time.
template <bool kZoned>
Result local_argument(const Call& call, size_t index) {
  const Result timestamps = confined(call[index], kOrdinaryTimestamps);
  if (!timestamps || !kZoned) return timestamps;
  const ZoneOffsets zone(timestamps->bounds, call.arena);
  return zone.complete() ? Result(local_times(call, *timestamps, zone)) : std::nullopt;
}

Result truncate_timestamp(const Call& call) {
  const auto unit = constant_unit(call[0]);
  const Result timestamps = local_argument<false>(call, 1);
  return unit && timestamps ? truncate_local(call, *timestamps, *unit) : std::nullopt;
}

// Below a day, the result keeps the offset of its input. From a day on, the offset is found anew.
Result truncate_timestamptz(const Call& call) {
  const auto unit = constant_unit(call[0]);
  const Result moments = confined(call[1], kOrdinaryTimestamps);
  if (!unit || !moments) return std::nullopt;
  const int64_t reach = *unit < Unit::kDay ? 0 : *unit == Unit::kDay ? 3 * kDay : kLongestStep;
  const ZoneOffsets zone({moments->bounds.min - reach, moments->bounds.max + std::min(reach, 3 * kDay)}, call.arena);
  if (!zone.complete()) return std::nullopt;
  const Vector local = local_times(call, *moments, zone);
  const Result truncated = truncate_local(call, local, *unit);
  if (!truncated) return std::nullopt;
  if (*unit >= Unit::kDay || zone.is_fixed()) return moments_of(call, *truncated, zone);
  return generate(call, [&](uint32_t row) { return truncated->words[row] - local.words[row] + moments->words[row]; });
}

Result bin(const Call& call) {
  const auto stride = constant_length(call[0]);
  const Result timestamps = confined(call[1], kOrdinaryTimestamps);
  if (!stride || *stride <= 0 || !timestamps || !call[2].constant || !confined(call[2], kOrdinaryTimestamps)) {
    return std::nullopt;
  }
  return map_monotone(call, *timestamps, [step = *stride, origin = call[2].words[0]](int64_t timestamp) {
    return origin + floor_divide(timestamp - origin, step) * step;
  });
}

// extract() gives a numeric, and date_part() a double.
Vector as_field(const Call& call, Vector words, int scale) {
  if (call.result_type.physical == PhysicalType::kFloat) {
    const double divisor = scale == 0 ? 1 : kSecond;
    return generate(call, [&](uint32_t row) { return static_cast<double>(words.words[row]) / divisor; });
  }
  words.form = Form::kScaled;
  words.scale = scale;
  return words;
}

Vector field_of_dates(const Call& call, const Vector& dates, Unit unit) {
  return as_field(call, map_dates(call, dates, [unit](int64_t date) { return date_field(date, unit); }), 0);
}

Result date_part(const Call& call) {
  const auto unit = constant_unit(call[0]);
  const Result dates = confined(call[1], kOrdinaryDates);
  return unit >= Unit::kDay && dates ? Result(field_of_dates(call, *dates, *unit)) : std::nullopt;
}

template <bool kZoned>
Result timestamp_part(const Call& call) {
  const auto unit = constant_unit(call[0]);
  if (!unit) return std::nullopt;
  const Result times = unit == Unit::kEpoch ? local_argument<false>(call, 1) : local_argument<kZoned>(call, 1);
  if (!times) return std::nullopt;
  // As doubles, fractions of a second are rounded in PostgreSQL's own way.
  const bool exact = call.result_type.physical == PhysicalType::kNumeric;
  switch (*unit) {
    case Unit::kMicrosecond: return as_field(call, steps_in_cycle<1, kMinute>(call, *times), 0);
    case Unit::kMillisecond:
      return exact ? Result(as_field(call, steps_in_cycle<1, kMinute>(call, *times), 3)) : std::nullopt;
    case Unit::kSecond:
      return exact ? Result(as_field(call, steps_in_cycle<1, kMinute>(call, *times), 6)) : std::nullopt;
    case Unit::kMinute: return as_field(call, steps_in_cycle<kMinute, kHour>(call, *times), 0);
    case Unit::kHour: return as_field(call, steps_in_cycle<kHour, kDay>(call, *times), 0);
    case Unit::kEpoch: return as_field(call, map_monotone(call, *times, [](int64_t t) { return t - kUnixEpoch; }), 6);
    default: return field_of_dates(call, dates_of(call, *times), *unit);
  }
}

template <bool kZoned>
Result to_date(const Call& call) {
  const Result times = local_argument<kZoned>(call, 0);
  return times ? Result(dates_of(call, *times)) : std::nullopt;
}

Result date_to_timestamp(const Call& call) { return dates_as_timestamps(call[0], call.arena); }

Result to_timestamptz(const Call& call, const Result& local) {
  if (!local) return std::nullopt;
  const ZoneOffsets zone({local->bounds.min - 2 * kDay, local->bounds.max + 2 * kDay}, call.arena);
  return zone.complete() ? moments_of(call, *local, zone) : std::nullopt;
}

Result date_to_timestamptz(const Call& call) { return to_timestamptz(call, date_to_timestamp(call)); }
Result timestamp_to_timestamptz(const Call& call) { return to_timestamptz(call, local_argument<false>(call, 0)); }
Result timestamptz_to_timestamp(const Call& call) { return local_argument<true>(call, 0); }

// Decoding any other name raises an error. Server-style.
bool is_zone_name(const char* name) {
  char* lower = downcase_truncate_identifier(name, static_cast<int>(strlen(name)), false);
  int type = 0;
  int seconds = 0;
  pg_tz* zone = nullptr;
  DateTimeErrorExtra extra;
  const bool is_sound = DecodeTimezoneAbbrev(0, lower, &type, &seconds, &zone, &extra) == 0;
  pfree(lower);
  return is_sound && (type == TZ || type == DTZ || type == DYNTZ || pg_tzset(name) != nullptr);
}

// AT TIME ZONE, for a zone's full name or an abbreviation with a fixed offset.
Result to_zone(const Call& call) {
  const Result moments = confined(call[1], kOrdinaryTimestamps);
  if (!moments || !call[0].constant || call[0].bytes[0].size() > TZ_STRLEN_MAX) return std::nullopt;
  const std::string name(call[0].bytes[0]);
  int seconds = 0;
  pg_tz* named = nullptr;
  const int kind =
      pg_call([&] { return is_zone_name(name.c_str()) ? DecodeTimezoneName(name.c_str(), &seconds, &named) : -1; });
  if (kind == TZNAME_FIXED_OFFSET)
    return map_monotone(call, *moments, [=](int64_t moment) { return moment + seconds * kSecond; });
  if (kind != TZNAME_ZONE) return std::nullopt;
  const ZoneOffsets zone(moments->bounds, call.arena, named);
  return zone.complete() ? Result(local_times(call, *moments, zone)) : std::nullopt;
}

template <bool kZoned>
Result time_of_day(const Call& call) {
  const Result times = local_argument<kZoned>(call, 0);
  return times ? Result(steps_in_cycle<1, kDay>(call, *times)) : std::nullopt;
}

Result time_between(const Call& call) {
  if (!confined(call[0], kOrdinaryTimestamps) || !confined(call[1], kOrdinaryTimestamps)) return std::nullopt;
  auto* intervals = call.arena.array<Interval>(call.size);
  return generate(call, [&](uint32_t row) {
    const int64_t length = call[0].words[row] - call[1].words[row];
    return bytes_of(intervals[row] = {.time = length % kDay, .day = static_cast<int32>(length / kDay)});
  });
}

Result interval_part(const Call& call) {
  if (constant_unit(call[0]) != Unit::kEpoch) return std::nullopt;
  bool plain = true;
  const Vector lengths = generate(call, [&](uint32_t row) {
    const auto length = length_of(call[1].bytes[row]);
    plain = plain && (length || call.is_null(row));
    return length.value_or(0);
  });
  return plain ? Result(as_field(call, lengths, 6)) : std::nullopt;
}

template <Operation kOperation>
Result move_date(const Call& call) {
  if (!confined(call[0], kOrdinaryDates)) return std::nullopt;
  const Result dates = calculate(kOperation, call[0], call[1], call.arena);
  return dates ? confined(*dates, kOrdinaryDates) : std::nullopt;
}

Result days_between(const Call& call) {
  if (!confined(call[0], kOrdinaryDates) || !confined(call[1], kOrdinaryDates)) return std::nullopt;
  return calculate(Operation::kSubtract, call[0], call[1], call.arena);
}

}  // namespace

std::optional<Kernel> find_datetime_kernel(Oid function) {
  // clang-format off
  switch (function) {
    case F_DATE_TRUNC_TEXT_TIMESTAMP: return Kernel{truncate_timestamp};
    case F_DATE_TRUNC_TEXT_TIMESTAMPTZ: return Kernel{truncate_timestamptz};
    case F_DATE_BIN_INTERVAL_TIMESTAMP_TIMESTAMP: case F_DATE_BIN_INTERVAL_TIMESTAMPTZ_TIMESTAMPTZ: return Kernel{bin};
    case F_EXTRACT_TEXT_DATE: return Kernel{date_part, true, true};
    case F_EXTRACT_TEXT_TIMESTAMP: case F_DATE_PART_TEXT_TIMESTAMP: return Kernel{timestamp_part<false>};
    case F_EXTRACT_TEXT_TIMESTAMPTZ: case F_DATE_PART_TEXT_TIMESTAMPTZ: return Kernel{timestamp_part<true>};
    case F_DATE_TIMESTAMP: return Kernel{to_date<false>};
    case F_DATE_TIMESTAMPTZ: return Kernel{to_date<true>};
    case F_TIMESTAMP_DATE: return Kernel{date_to_timestamp, true, true};
    case F_TIMESTAMPTZ_DATE: return Kernel{date_to_timestamptz, true, true};
    case F_TIMESTAMPTZ_TIMESTAMP: return Kernel{timestamp_to_timestamptz};
    case F_TIMESTAMP_TIMESTAMPTZ: return Kernel{timestamptz_to_timestamp};
    case F_TIMEZONE_TEXT_TIMESTAMPTZ: return Kernel{to_zone};
    case F_TIME_TIMESTAMP: return Kernel{time_of_day<false>};
    case F_TIME_TIMESTAMPTZ: return Kernel{time_of_day<true>};
    case F_TIMESTAMP_MI: case F_TIMESTAMPTZ_MI: return Kernel{time_between};
    case F_EXTRACT_TEXT_INTERVAL: return Kernel{interval_part};
    case F_DATE_PLI: return Kernel{move_date<Operation::kAdd>};
    case F_DATE_MII: return Kernel{move_date<Operation::kSubtract>};
    case F_DATE_MI: return Kernel{days_between};
    default: return std::nullopt;
  }
  // clang-format on
}

}  // namespace colonnade::exec
