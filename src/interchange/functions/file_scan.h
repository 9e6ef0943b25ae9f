// A plan node for read_parquet() and read_arrow() in FROM.
//
// The server's function scan collects all rows before it returns the first, and can't tell the function which columns
// the query uses. This one streams, and reads only those.
#pragma once

#include "interchange/format/reader.h"
#include "pg/server.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace colonnade::interchange {

// Server-style. Adds none for WITH ORDINALITY, a lateral reference or a whole-row reference.
void add_file_scan_path(PlannerInfo* root, RelOptInfo* relation, RangeTblEntry* entry, Format format);

}  // namespace colonnade::interchange
