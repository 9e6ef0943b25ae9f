#include "interchange/data/temporal.h"

#include <chrono>

namespace colonnade::interchange {

std::optional<int64_t> from_julian_calendar(int64_t days) {
  constexpr int64_t kFirstGregorianDay = -141427;
  if (days >= kFirstGregorianDay) return days;
  if (days < -UNIX_EPOCH_JDATE) return std::nullopt;

  // Years that begin in March have their leap day last. This counts from the one that began in 4801 BC.
  constexpr int64_t kDaysInFourYears = 4 * 365 + 1;
  const int64_t elapsed = days + UNIX_EPOCH_JDATE + 32082;
  const int64_t years = (4 * elapsed + 3) / kDaysInFourYears;
  const int64_t day_of_year = elapsed - kDaysInFourYears * years / 4;
  const int64_t months = (5 * day_of_year + 2) / 153;  // Five months have 153 days.
  const std::chrono::year_month_day date(std::chrono::year(static_cast<int>(years - 4800 + months / 10)),
                                         std::chrono::month((months + 2) % 12 + 1),
                                         std::chrono::day(day_of_year - (153 * months + 2) / 5 + 1));
  if (!date.ok()) return std::nullopt;  // A leap day that only the Julian calendar has.
  return std::chrono::sys_days(date).time_since_epoch().count();
}

}  // namespace colonnade::interchange
