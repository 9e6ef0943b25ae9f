// What an update or a delete needs to know of the version that it ends.
#pragma once

#include "storage/row_header.h"

extern "C" {
#include "nodes/bitmapset.h"
}

namespace colonnade::access {

struct StoredRow {
  bool exists;
  storage::RowHeader header;
  HeapTuple tuple;  // In the current context.
};

// The tuple has at least the `wanted` columns, numbered as in RelationGetIndexAttrBitmap(), every external value, and
// the replica identity of a logically logged table. Its other columns may be NULL.
StoredRow read_stored_row(Relation table, const ItemPointerData& tid, const Bitmapset* wanted);

}  // namespace colonnade::access
