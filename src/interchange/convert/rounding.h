// Keeps a value from losing digits on its way into a column. Server-style.
#pragma once

#include <optional>

#include "interchange/convert/cast.h"
#include "interchange/convert/sql_type.h"

namespace colonnade::interchange {

// The setting colonnade.round_file_values.
bool rounding_is_allowed();

[[noreturn]] void refuse_rounding(SqlType type);

// The input function of a date or time type, which has made `value` of `text`, drops what the type has no room for.
void check_temporal_literal(const char* text, Datum value, Oid type);

// The fewest digits that read back as this float, whatever extra_float_digits is.
char* shortest_text(Datum value, Oid type);

// Compares values before and after a cast.
class RoundingGuard {
 public:
  // Nothing if the cast cannot round, or is allowed to. Neither type is a domain. It lives in the current context.
  static std::optional<RoundingGuard> for_cast(SqlType from, SqlType to);

  void check(Datum before, Datum after) const;

 private:
  RoundingGuard(SqlType from, SqlType to);
  bool comes_back(Datum before, Datum after) const;

  SqlType from_;
  SqlType to_;
  // Unless both types are plain numbers.
  std::optional<Cast> cast_back_;
  FmgrInfo* equals_ = nullptr;
};

}  // namespace colonnade::interchange
