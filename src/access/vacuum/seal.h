// Writes frozen rows to new row groups, while readers and writers go on. The caller holds VACUUM's lock on the table,
// and has pruned and frozen it.
#pragma once

#include <cstdint>

#include "access/vacuum/seal_plan.h"
#include "pg/table_options.h"
#include "storage/row_number.h"

namespace colonnade::access {

struct Sealed {
  uint64_t rows = 0;
  uint64_t groups = 0;
  uint64_t pages = 0;
};

// Seals up to a group's worth from the start of `rows`, which come from plan_sealing(), and returns the first that is
// left. Allocates in the current context. Can be repeated after a full disk.
storage::RowNumber seal_group(Relation table, storage::RowRange rows, const pg::TableOptions& options, SealGoal goal,
                              Sealed& totals);

// Removes the tombstones of `rows`, which no group has, and, if `sealed`, the settled versions that a group now has.
void drop_needless_items(Relation table, storage::RowRange rows, bool sealed);

}  // namespace colonnade::access
