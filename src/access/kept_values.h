// Values that were stored before SET STORAGE forbade compressing them, or SET COMPRESSION chose a weaker method.
//
// Heap goes on holding them compressed. We hold them plain, for the encodings, and so must compress them ourselves
// when a new tuple or index entry has no room for them. Sets of columns are numbered as in
// RelationGetIndexAttrBitmap().
#pragma once

#include "pg/server.h"

extern "C" {
#include "executor/tuptable.h"
}

namespace colonnade::access {

// The columns whose type could be compressed, but whose storage is PLAIN or EXTERNAL.
Bitmapset* uncompressed_columns(Relation table);

// A copy of `tuple`, in which the values of `kept` are toasted as far as it takes to fit a page, if that can be done.
HeapTuple toast_kept_values(Relation table, HeapTuple tuple, const Bitmapset* kept, int options);

// Those, and the indexed columns that are compressed: all whose kept values may need our help.
Bitmapset* columns_to_keep(Relation table);

// Compresses what might not fit the index among the values of an entry for a stored row.
void compress_for_index(Relation table, Relation index, Datum* values, const bool* nulls);
// Does that to the `kept` values in `slot`, from which the executor is about to make index entries.
void compress_for_indexes(Relation table, TupleTableSlot* slot, const Bitmapset* kept);

}  // namespace colonnade::access
