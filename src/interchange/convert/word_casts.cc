#include "interchange/convert/word_casts.h"

#include <algorithm>
#include <limits>
#include <optional>

#include "codec/kernels.h"
#include "interchange/data/temporal.h"
#include "vector/datum_parts.h"

extern "C" {
#include "catalog/pg_type.h"
}

namespace colonnade::interchange {
namespace {

codec::kernels::Range range_of(std::span<const int64_t> words) {
  return codec::kernels::range_of(words.data(), words.size());
}

template <class Convert>
bool convert_all(std::span<int64_t> words, Convert convert) {
  for (int64_t& word : words) {
    const std::optional<int64_t> converted = convert(word);
    if (!converted) return false;
    word = *converted;
  }
  return true;
}

// Microseconds only change their epoch, unless the least or the greatest shows that some are special.
bool convert_timestamps(std::span<int64_t> words, int64_t unit, Calendar calendar) {
  const auto [min, max] = range_of(words);
  const auto only_shifts = [=](int64_t word) { return import_timestamp(word, unit, calendar) == word - kEpochMicros; };
  if (unit > USECS_PER_SEC && calendar == Calendar::kGregorian && min > -kInfiniteTicks && max < kInfiniteTicks) {
    // Every finite count of nanoseconds is within the range of a timestamp.
    for (int64_t& word : words) word = floor_divide(word, 1000) - kEpochMicros;
    return true;
  }
  if (unit != USECS_PER_SEC || calendar != Calendar::kGregorian || !only_shifts(min) || !only_shifts(max)) {
    return convert_all(words, [=](int64_t word) { return import_timestamp(word, unit, calendar); });
  }
  for (int64_t& word : words) word -= kEpochMicros;
  return true;
}

bool convert_dates(std::span<int64_t> words, const Field& field) {
  const auto [min, max] = range_of(words);
  const auto only_shifts = [&](int64_t word) { return import_date(word, field) == word - kEpochDays; };
  if (field.width != 4 || field.calendar != Calendar::kGregorian || !only_shifts(min) || !only_shifts(max))
    return convert_all(words, [&](int64_t word) { return import_date(word, field); });
  for (int64_t& word : words) word -= kEpochDays;
  return true;
}

bool integers_fit(std::span<const int64_t> words, const Field& field, Oid type) {
  if (type != INT2OID && type != INT4OID && type != INT8OID) return false;
  const int width = type == INT2OID ? 2 : type == INT4OID ? 4 : 8;
  if (field.width < width || (field.width == width && field.kind == Kind::kSigned)) return true;
  const int64_t greatest = std::numeric_limits<int64_t>::max() >> (64 - 8 * width);
  return all_between(words, field.kind == Kind::kSigned ? -greatest - 1 : 0, greatest);
}

bool convert_floats(std::span<int64_t> words, int width, Oid type) {
  if (width != 4 || (type != FLOAT4OID && type != FLOAT8OID)) return width == 8 && type == FLOAT8OID;
  for (int64_t& word : words) word = widen_float(word);
  return true;
}

bool takes_timestamps_unchanged(const Field& field, Oid type) {
  return (type == TIMESTAMPTZOID && (field.zoned || field.is_utc)) ||
         (type == TIMESTAMPOID && (!field.zoned || field.is_utc));
}

// Whether a time or timestamp column with this modifier stores the field's values without rounding.
bool keeps_fractions(const Field& field, int32 typmod) {
  return typmod < 0 || typmod >= MAX_TIMESTAMP_PRECISION || field.ticks_per_second == 1 ||
         (field.ticks_per_second == 1000 && typmod >= 3);
}

}  // namespace

bool all_between(std::span<const int64_t> words, int64_t least, int64_t greatest) {
  const auto [min, max] = range_of(words);
  return min >= least && max <= greatest;
}

bool has_finer_than_sql(std::span<const int64_t> words, const Field& field) {
  if (field.ticks_per_second <= USECS_PER_SEC && (field.kind != Kind::kDate || field.width != 8)) return false;
  return std::ranges::any_of(words, [&](int64_t word) { return is_finer_than_sql(word, field); });
}

bool convert_words(std::span<int64_t> words, const Field& field, Oid type, int32 typmod) {
  const int64_t unit = field.ticks_per_second;
  switch (field.kind) {
    case Kind::kBool: return type == BOOLOID && field.width == 0;
    case Kind::kSigned:
    case Kind::kUnsigned: return integers_fit(words, field, type);
    case Kind::kFloat: return convert_floats(words, field.width, type);
    case Kind::kDate: return type == DATEOID && convert_dates(words, field);
    case Kind::kTime:
      return type == TIMEOID && keeps_fractions(field, typmod) &&
             convert_all(words, [=](int64_t word) { return import_time(word, unit); });
    case Kind::kTimestamp:
      return takes_timestamps_unchanged(field, type) && keeps_fractions(field, typmod) &&
             convert_timestamps(words, unit, field.calendar);
    default: return false;
  }
}

}  // namespace colonnade::interchange
