// What an update changes, as far as indexes, foreign keys and replication care.
#pragma once

#include "pg/server.h"

extern "C" {
#include "executor/tuptable.h"
}

namespace colonnade::access {

struct ChangedColumns {
  bool indexed;     // The row needs new index entries.
  bool summarized;  // It needs them in BRIN.
  bool key;         // A foreign key could refer to the column.
  bool identity;    // A subscriber can't find the old row from the new one.
};

// Allocates in the current context.
class WatchedColumns {
 public:
  explicit WatchedColumns(Relation table);

  const Bitmapset* all() const { return all_; }
  ChangedColumns compare(HeapTuple old, TupleTableSlot* new_row) const;

 private:
  Relation table_;
  Bitmapset* indexed_;
  Bitmapset* summarized_;
  Bitmapset* key_;
  Bitmapset* identity_;
  Bitmapset* all_;
};

// Those of `columns` that have the same value in both rows, and not NULL.
Bitmapset* unchanged_columns(Relation table, const Bitmapset* columns, HeapTuple old, TupleTableSlot* new_row);

}  // namespace colonnade::access
