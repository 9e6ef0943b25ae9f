// Keeps a rollup's partials in step with the table's row groups. Server-style.
#pragma once

#include <span>

#include "storage/row_number.h"

extern "C" {
#include "access/genam.h"
}

namespace colonnade::rollup {

// For all of the table's rollups, and groups that this transaction has written.
void roll_up_new_groups(Relation table, std::span<const storage::RowNumber> groups);

// Makes the partials that are missing or have changed rows, and removes the rest. The caller keeps VACUUM out.
IndexBulkDeleteResult refresh(Relation table, Relation index, BufferAccessStrategy ring);

}  // namespace colonnade::rollup
