// Shortens a table's file.
#pragma once

#include "storage/page.h"

namespace colonnade::storage {

// Whether the file goes on past the last page that is given out.
bool has_spare_end(Relation table);

// Cuts that part off. Needs the table's exclusive lock.
void cut_spare_end(Relation table);

}  // namespace colonnade::storage
