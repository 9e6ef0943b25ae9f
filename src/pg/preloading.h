#pragma once

#include "pg/server.h"

namespace colonnade::pg {

inline bool is_preloaded = false;

// Server-style.
inline void require_preloading() {
  if (is_preloaded) [[likely]]
    return;
  ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
          errmsg("colonnade must be loaded when the server starts"),
          errhint("Add this line to postgresql.conf and restart: shared_preload_libraries = 'colonnade'"));
}

}  // namespace colonnade::pg
