// Writes frozen rows to new row groups, while readers and writers go on. The caller holds VACUUM's lock on the table,
// and has pruned and frozen it.
#pragma once

#include <cstdint>

#include "pg/table_options.h"
#include "storage/row_number.h"

namespace colonnade::access {

struct Sealed {
  uint64_t rows = 0;
  uint64_t groups = 0;
};

// `rows` comes from plan_sealing().
void seal(Relation table, storage::RowRange rows, const pg::TableOptions& options, Sealed& totals);

// Removes the tombstones of `rows`, which no group has, and, if `sealed`, the settled versions that a group now has.
void drop_needless_items(Relation table, storage::RowRange rows, bool sealed);

}  // namespace colonnade::access
