// The access method's callbacks for VACUUM.
#pragma once

#include "pg/server.h"

extern "C" {
#include "access/genam.h"
}

namespace colonnade::compact_index {

IndexBulkDeleteResult* bulk_delete(IndexVacuumInfo* info, IndexBulkDeleteResult* result,
                                   IndexBulkDeleteCallback is_dead, void* state);
IndexBulkDeleteResult* vacuum_cleanup(IndexVacuumInfo* info, IndexBulkDeleteResult* result);

}  // namespace colonnade::compact_index
