// Arithmetic with intervals.

#include <cmath>

#include "exec/kernels/calendar.h"
#include "exec/kernels/integers.h"
#include "exec/kernels/kernel.h"

extern "C" {
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"
}

namespace colonnade::exec {
namespace {

enum class Time : uint8_t { kDate, kLocal, kZoned };

constexpr int64_t kMostDays = 1'000'000;

// The same day of another month, or that month's last.
int64_t add_months(int64_t local, int months) {
  const int64_t date = floor_divide(local, kDay);
  int year = 0;
  int month = 0;
  int day = 0;
  j2date(static_cast<int>(date) + POSTGRES_EPOCH_JDATE, &year, &month, &day);
  const int count = year * MONTHS_PER_YEAR + month - 1 + months;
  year = count / MONTHS_PER_YEAR;
  month = count % MONTHS_PER_YEAR;
  day = std::min(day, day_tab[isleap(year) ? 1 : 0][month]);
  return local + (date2j(year, month + 1, day) - POSTGRES_EPOCH_JDATE - date) * kDay;
}

// No step of adding it goes further.
int64_t reach_in_days(const Interval& span) {
  return std::abs(int64_t{span.month}) * 31 + std::abs(int64_t{span.day}) + std::abs(span.time / kDay) + 3;
}

// Months and days go by the local calendar, one after the other. Empty near a change of clocks.
std::optional<int64_t> moved(int64_t time, const Interval& span, int direction, const ZoneOffsets* zone) {
  const auto step = [zone](int64_t moment, auto move) -> std::optional<int64_t> {
    return zone == nullptr ? move(moment) : zone->moment_of(move(moment + zone->at(moment)));
  };
  std::optional<int64_t> result = time;
  if (span.month != 0) result = step(time, [&](int64_t local) { return add_months(local, direction * span.month); });
  if (span.day != 0 && result)
    result = step(*result, [&](int64_t local) { return local + direction * kDay * span.day; });
  return result ? std::optional(*result + direction * span.time) : std::nullopt;
}

// Infinite times stay as they are.
template <Time kTime, int kDirection>
Result move_times(const Call& call) {
  const Result times = kTime == Time::kDate ? dates_as_timestamps(call[0], call.arena) : call[0];
  if (!times) return std::nullopt;
  const auto span_at = [&](uint32_t row) { return from_bytes<Interval>(call[1].bytes[row]); };
  int64_t days = 0;
  for (uint32_t row = 0; row < (call[1].constant ? 1 : call.size); ++row)
    days = std::max(days, call[1].is_null(row) ? 0 : reach_in_days(span_at(row)));
  if (days > kMostDays) return std::nullopt;
  const int64_t reach = days * kDay;
  const Bounds allowed{kOrdinaryTimestamps.min + reach, kOrdinaryTimestamps.max - reach};

  const Interval first = call[1].is_null(0) ? Interval{} : span_at(0);
  const bool is_fixed = call[1].constant && first.month == 0 && (kTime != Time::kZoned || first.day == 0);
  if (const Result ordinary = is_fixed ? confined(*times, allowed) : std::nullopt) {
    const int64_t shift = kDirection * (first.day * kDay + first.time);
    return generate(call, [shift, words = ordinary->words](uint32_t row) { return words[row] + shift; })
        .within({ordinary->bounds.min + shift, ordinary->bounds.max + shift});
  }

  const auto stays = [&](uint32_t row) { return call.is_null(row) || TIMESTAMP_NOT_FINITE(times->words[row]); };
  Bounds bounds{allowed.max, allowed.min};
  for (uint32_t row = 0; row < call.size; ++row) {
    if (!stays(row)) bounds = {std::min(bounds.min, times->words[row]), std::max(bounds.max, times->words[row])};
  }
  if (bounds.min < allowed.min || bounds.max > allowed.max) return std::nullopt;
  std::optional<ZoneOffsets> zone;
  if (kTime == Time::kZoned && bounds.min <= bounds.max &&
      !zone.emplace(Bounds{bounds.min - reach, bounds.max + reach}, call.arena).complete())
    return std::nullopt;
  bool is_clear = true;
  const Vector results = generate(call, [&](uint32_t row) {
    if (stays(row)) return times->words[row];
    const auto result = moved(times->words[row], span_at(row), kDirection, zone ? &*zone : nullptr);
    is_clear = is_clear && result.has_value();
    return result.value_or(0);
  });
  return is_clear ? Result(results) : std::nullopt;
}

// A fraction of a month or a day is left to PostgreSQL.
template <size_t kSpan>
Result multiply(const Call& call) {
  constexpr double kMostUnits = 1e9;
  constexpr double kMostTime = 9e18;
  auto* products = call.arena.array<Interval>(call.size);
  bool fits = true;
  const Vector results = generate(call, [&](uint32_t row) {
    if (call.is_null(row)) return bytes_of(products[row] = {});
    const auto span = from_bytes<Interval>(call[kSpan].bytes[row]);
    const double factor = call[1 - kSpan].reals()[row];
    const double months = span.month * factor;
    const double days = span.day * factor;
    const double time = std::rint(static_cast<double>(span.time) * factor);
    fits = fits && !INTERVAL_NOT_FINITE(&span) && std::abs(months) + std::abs(days) < kMostUnits &&
           std::abs(time) < kMostTime && months == std::trunc(months) && days == std::trunc(days);
    products[row] =
        fits ? Interval{static_cast<int64_t>(time), static_cast<int32>(days), static_cast<int32>(months)} : Interval{};
    return bytes_of(products[row]);
  });
  return fits ? Result(results) : std::nullopt;
}

}  // namespace

std::optional<Kernel> find_interval_kernel(Oid function) {
  switch (function) {
    case F_DATE_PL_INTERVAL: return Kernel{move_times<Time::kDate, 1>};
    case F_DATE_MI_INTERVAL: return Kernel{move_times<Time::kDate, -1>};
    case F_TIMESTAMP_PL_INTERVAL: return Kernel{move_times<Time::kLocal, 1>};
    case F_TIMESTAMP_MI_INTERVAL: return Kernel{move_times<Time::kLocal, -1>};
    case F_TIMESTAMPTZ_PL_INTERVAL: return Kernel{move_times<Time::kZoned, 1>};
    case F_TIMESTAMPTZ_MI_INTERVAL: return Kernel{move_times<Time::kZoned, -1>};
    case F_INTERVAL_MUL: return Kernel{multiply<0>};
    case F_MUL_D_INTERVAL: return Kernel{multiply<1>};
    default: return std::nullopt;
  }
}

}  // namespace colonnade::exec
