// The settings that say which tables' index scans we speed up. Server-style.
#pragma once

#include "pg/server.h"

namespace colonnade::pg {

// colonnade.index_prefetch.
bool prefetches_any_table();
bool prefetches(Relation table);

// colonnade.skip_scan. The caller has locked the table.
bool skips_in_any_table();
bool skips_in(Oid table);

void install_index_settings();

}  // namespace colonnade::pg
