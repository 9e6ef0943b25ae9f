// What the catalog says of a table and its partitions, which are not locked for it. Server-style.
#pragma once

#include "pg/server.h"

namespace colonnade::exec {

struct PartitionSurvey {
  explicit PartitionSurvey(Relation table);

  // Whether a COPY may convert rows ahead of their insertion, and gains by it.
  bool suits_copy(bool draws_from_sequence) const { return has_colonnade && !(draws_from_sequence && may_watch_rows); }

  bool has_colonnade = false;
  bool has_foreign = false;
  bool may_watch_rows = false;  // A trigger or a check could ask for currval().
};

}  // namespace colonnade::exec
