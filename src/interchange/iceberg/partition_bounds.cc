#include "interchange/iceberg/partition_bounds.h"

#include <chrono>

#include "interchange/data/array.h"
#include "vector/vector.h"

extern "C" {
#include "datatype/timestamp.h"
}

namespace colonnade::interchange {
namespace {

// In microseconds since 1970. Empty for a period that is out of all reason.
std::optional<int64_t> start_of(const std::string& transform, int64_t period) {
  constexpr int64_t kMostYears = 20'000;
  if (transform == "hour")
    return std::abs(period) < kMostYears * 366 * 24 ? std::optional(period * USECS_PER_HOUR) : std::nullopt;
  if (transform == "day")
    return std::abs(period) < kMostYears * 366 ? std::optional(period * USECS_PER_DAY) : std::nullopt;
  const int64_t months = transform == "year" ? 12 * period : period;
  if ((transform != "year" && transform != "month") || std::abs(months) > kMostYears * 12) return std::nullopt;
  const auto first = std::chrono::year(1970) / 1 / 1 + std::chrono::months(months);
  return std::chrono::sys_days(first).time_since_epoch().count() * USECS_PER_DAY;
}

std::string plain_number(int64_t number, int width) { return std::string(bytes_of(number).substr(0, width)); }

}  // namespace

std::optional<ListedBounds> bounds_of_source(const std::string& transform, const Field& source,
                                             ListedBounds of_partition) {
  of_partition.field_id = source.id;
  if (transform == "identity") return of_partition;
  if (source.kind != Kind::kDate && source.kind != Kind::kTimestamp) return std::nullopt;
  const auto& lower = of_partition.lower;
  const auto& upper = of_partition.upper;
  if (!lower || !upper || lower->size() != sizeof(int32_t) || upper->size() != sizeof(int32_t)) return std::nullopt;
  // Early writers put some times before 1970 in the period after their own.
  const int64_t first = load<int32_t>(lower->data());
  const std::optional<int64_t> begin = start_of(transform, first <= 0 ? first - 1 : first);
  const std::optional<int64_t> end = start_of(transform, int64_t{load<int32_t>(upper->data())} + 1);
  if (!begin || !end) return std::nullopt;
  const int64_t unit = source.kind == Kind::kDate ? USECS_PER_DAY : 1;
  return ListedBounds{source.id, plain_number(*begin / unit, source.width), plain_number(*end / unit - 1, source.width),
                      of_partition.nulls};
}

std::optional<ListedBounds> bounds_of_source(const std::string& transform, const Field& source, const Json& value) {
  const bool is_identity = transform == "identity";
  ListedBounds one{.nulls = value.is_null() ? NullShare::kAll : NullShare::kNone, .is_partition = is_identity};
  if (value.is_string()) one.lower = value;
  if (value.is_boolean()) one.lower = plain_number(value.get<bool>() ? 1 : 0, 1);
  if (value.is_number_integer()) one.lower = plain_number(value, is_identity ? source.width : 4);
  if (value.is_number_float())
    one.lower =
        source.width == 4 ? std::string(bytes_of(value.get<float>())) : std::string(bytes_of(value.get<double>()));
  if (source.kind == Kind::kUuid && one.lower && std::ssize(*one.lower) != source.width) return std::nullopt;
  one.upper = one.lower;
  return bounds_of_source(transform, source, std::move(one));
}

}  // namespace colonnade::interchange
