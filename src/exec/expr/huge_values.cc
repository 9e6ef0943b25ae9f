#include "exec/expr/huge_values.h"

#include <ranges>

#include "codec/numeric.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "utils/date.h"
#include "utils/fmgroids.h"
#include "utils/fmgrprotos.h"
#include "utils/numeric.h"
#include "utils/timestamp.h"
}

namespace colonnade::exec {
namespace {

// More than a thousand years from either end of the timestamps.
constexpr Bounds kSafeDays{-2'000'000, 100'000'000};

bool is_nonzero_number(const Const* number) {
  if (number == nullptr || number->constisnull) return number != nullptr;
  if (number->consttype == INT4OID) return DatumGetInt32(number->constvalue) != 0;
  return DatumGetBool(DirectFunctionCall2(numeric_ne, number->constvalue, NumericGetDatum(int64_to_numeric(0))));
}

bool is_few_days(const Const* days) {
  constexpr int32_t kThousandYears = 365'000;
  return days != nullptr && (days->constisnull || std::abs(int64_t{DatumGetInt32(days->constvalue)}) < kThousandYears);
}

// A column may well have a million years for "never".
bool is_short_span(const Const* span) {
  constexpr int32_t kMonths = 12'000;
  if (span == nullptr || span->constisnull) return span != nullptr;
  const Interval& length = *DatumGetIntervalP(span->constvalue);
  return std::abs(int64_t{length.month}) +
             (std::abs(int64_t{length.day}) + std::abs(length.time / USECS_PER_DAY)) / DAYS_PER_MONTH <
         kMonths;
}

}  // namespace

bool fails_only_for_huge_values(Oid function, List* args) {
  // clang-format off
  switch (function) {
    case F_NUMERIC_ADD: case F_NUMERIC_SUB: case F_NUMERIC_MUL: return true;
    case F_TIMESTAMP_PL_INTERVAL: case F_TIMESTAMP_MI_INTERVAL: case F_TIMESTAMPTZ_PL_INTERVAL: case F_TIMESTAMPTZ_MI_INTERVAL:
    case F_DATE_PL_INTERVAL: case F_DATE_MI_INTERVAL: return args != NIL && is_short_span(literal_in(llast(args)));
    case F_TIMESTAMP_DATE: case F_TIMESTAMPTZ_DATE: case F_TIMESTAMPTZ_TIMESTAMP: return true;
    case F_NUMERIC_DIV: return args != NIL && is_nonzero_number(literal_in(llast(args)));
    case F_DATE_PLI: case F_DATE_MII: return args != NIL && is_few_days(literal_in(llast(args)));
    default: return false;
  }
  // clang-format on
}

bool may_be_huge(const Vector& values, Oid type) {
  const auto any_row = [&](auto is_huge) {
    return std::ranges::any_of(std::views::iota(0U, values.size),
                               [&](uint32_t row) { return !values.is_null(row) && is_huge(row); });
  };
  const auto any_time = [&](int64_t day, Bounds infinities) {
    return any_row([&](uint32_t row) {
      const int64_t time = values.words[row];
      return time != infinities.min && time != infinities.max &&
             (time < kSafeDays.min * day || time > kSafeDays.max * day);
    });
  };
  switch (type) {
    case DATEOID: return any_time(1, {DATEVAL_NOBEGIN, DATEVAL_NOEND});
    case TIMESTAMPOID:
    case TIMESTAMPTZOID: return any_time(USECS_PER_DAY, {DT_NOBEGIN, DT_NOEND});
    case NUMERICOID:
      return !values.has_words() && any_row([&](uint32_t row) {
        // NaN and the infinities have a header and no more.
        const std::string_view bytes = values.bytes[row];
        return values.is_opaque(row) || (bytes.size() > sizeof(uint16_t) && !codec::has_short_header(bytes));
      });
    default: return false;  // A literal, which was looked at.
  }
}

}  // namespace colonnade::exec
