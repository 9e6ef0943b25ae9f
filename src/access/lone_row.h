// A tuple that fits a heap page but no leaf of the delta tree becomes a row group of its own, until VACUUM merges it.
#pragma once

#include "storage/row_header.h"

namespace colonnade::access {

// `tuple` is toasted already. Of `header`, only the inserting transaction and command count.
ItemPointerData insert_lone_row(Relation table, HeapTuple tuple, storage::RowHeader header);

}  // namespace colonnade::access
