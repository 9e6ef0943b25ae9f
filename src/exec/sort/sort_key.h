#pragma once

#include <tuple>

#include "pg/server.h"

namespace colonnade::exec {

struct SortKey {
  int column;
  Oid op;
  Oid collation;
  bool nulls_first;

  bool operator==(const SortKey&) const = default;
  auto fields() { return std::tie(column, op, collation, nulls_first); }
};

}  // namespace colonnade::exec
