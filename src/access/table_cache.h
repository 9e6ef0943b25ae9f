// What this backend remembers of a table. It lives in the relation's cache entry, which any call that reads the
// catalogs may reset, so nothing here is more than a hint, and no reference is kept across such a call.
#pragma once

#include <cstdint>

#include "storage/row_number.h"

namespace colonnade::access {

struct InsertHistory {
  TransactionId xid;
  CommandId command;
  uint64_t rows;           // Of that command.
  uint64_t previous_rows;  // Of the one before.
  bool never_buffer;
};

struct UpdateHistory {
  TransactionId xid;
  CommandId command;
  storage::RowNumber last_row;
  int64_t density;  // See dense_updates.cc.
};

struct TableCache {
  InsertHistory inserts;
  UpdateHistory updates;
  uint64_t last_buffer_rows;  // 0 if there has been no insert buffer.
  // The end of the rows when the file last changed its length. Heap's estimates are no fresher.
  BlockNumber row_pages;
  storage::RowNumber end_row;
};

inline TableCache& cache_of(Relation table) {
  if (table->rd_amcache == nullptr) table->rd_amcache = MemoryContextAllocZero(CacheMemoryContext, sizeof(TableCache));
  return *static_cast<TableCache*>(table->rd_amcache);
}

}  // namespace colonnade::access
