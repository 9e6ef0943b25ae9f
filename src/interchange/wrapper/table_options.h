// The options of the wrapper colonnade_files.
#pragma once

#include "interchange/scan/file_list.h"

namespace colonnade::interchange {

// Server-style.
bool is_file_table(Oid relation);

// These two are ordinary C++. `user` may be invalid, for the current one.
ScanTarget target_of_table(Oid table, Oid user);
ScanColumns columns_of_table(Relation table, std::vector<int> used);

}  // namespace colonnade::interchange
