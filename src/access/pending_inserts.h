// This backend's insert buffers, at most one for each table: when they begin, and when they are written out.
// Server-style.
#pragma once

#include "storage/row_header.h"
#include "storage/row_number.h"

extern "C" {
#include "utils/snapshot.h"
}

namespace colonnade::access {

class InsertBuffer;

enum class Load : uint8_t {
  kUnknown,  // The rows come one by one, and may turn out to be many.
  kUpsert,   // The same, and each may be taken back.
  kUpdate,   // New versions.
  kBulk,
  kBulkUpsert,
  kCopy,  // Bulk too, but COPY says that it has finished with a partition whenever it turns to others.
};

// Whether none of its indexes needs the values of uncommitted rows.
bool can_buffer_rows(Relation table);

// The buffer for `count` more rows with this header, or null if they should go straight to the delta tree.
// Good until the next call to any function here.
InsertBuffer* buffer_for(Relation table, const storage::RowHeader& header, Load load, int count);

// To be called after adding to the table's buffer. Flushes the largest ones while all together are over the limit.
void enforce_load_memory(Relation table);

bool has_insert_buffer(Relation table);
void flush_inserts(Relation table);
void finish_bulk_insert(Relation table);

inline size_t insert_buffer_count = 0;
void flush_buffer_if_read(Relation table, storage::RowRange rows, Snapshot snapshot);

// Flushes the table's buffer if it has some of `rows`, and `snapshot`, which may be null, could see them.
inline void flush_if_read(Relation table, storage::RowRange rows, Snapshot snapshot) {
  if (insert_buffer_count > 0) flush_buffer_if_read(table, rows, snapshot);
}

// Writes the entries that indexes of ours hold back, for one table or for all.
enum class Keys : uint8_t { kAll, kUnique };
inline void (*flush_keys)(Oid table, Keys which) = nullptr;

void flush_inserts_of_command(CommandId command);
void flush_all_inserts();

// The setting and the transaction callbacks.
void install_pending_inserts();

}  // namespace colonnade::access
