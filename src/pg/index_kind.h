#pragma once

#include "pg/server.h"

extern "C" {
#include "access/amapi.h"
#include "catalog/pg_am_d.h"
#include "commands/defrem.h"
}

namespace colonnade::pg {

inline constexpr const char* kCompactMethodName = "colonnade_index";

// Server-style.
inline bool is_compact_method(Oid method) {
  return method >= FirstNormalObjectId && method == get_index_am_oid(kCompactMethodName, true);
}

// The method registers it when the library loads.
inline ambuild_function rollup_build = nullptr;

// A rollup has no entries for rows.
inline bool is_rollup(Relation index) { return index->rd_indam->ambuild == rollup_build; }

}  // namespace colonnade::pg
