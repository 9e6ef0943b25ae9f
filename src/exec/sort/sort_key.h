#pragma once

#include <tuple>

#include "pg/server.h"

namespace colonnade::exec {

struct SortKey {
  int column;
  Oid op;
  Oid collation;
  bool nulls_first;
  bool only_groups = false;  // Equal values must come together, but in any order.

  bool operator==(const SortKey&) const = default;
  auto fields() { return std::tie(column, op, collation, nulls_first, only_groups); }
};

}  // namespace colonnade::exec
