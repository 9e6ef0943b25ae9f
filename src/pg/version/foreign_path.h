#pragma once

#include "pg/server.h"

extern "C" {
#include "optimizer/pathnode.h"
}

namespace colonnade::pg {

// For a plain scan of all of a foreign table. Server-style.
inline Path* foreign_scan_path(PlannerInfo* root, RelOptInfo* rel, Cost startup, Cost total) {
#if PG_VERSION_NUM >= 180000
  return &create_foreignscan_path(root, rel, nullptr, rel->rows, 0, startup, total, NIL, rel->lateral_relids, nullptr,
                                  NIL, NIL)
              ->path;
#else
  return &create_foreignscan_path(root, rel, nullptr, rel->rows, startup, total, NIL, rel->lateral_relids, nullptr, NIL,
                                  NIL)
              ->path;
#endif
}

}  // namespace colonnade::pg
