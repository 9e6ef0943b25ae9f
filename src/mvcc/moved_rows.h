// Keeps SERIALIZABLE true across a move, which gives a row another TID in a transaction that need not be serializable.
// README.md has the argument. Server-style.
#pragma once

#include "storage/row_header.h"

extern "C" {
#include "utils/snapshot.h"
}

namespace colonnade::mvcc {

// A move is an update with a share lock's bits. Heap never combines the two, ignores those bits on an update, and
// clears them with the rest of xmax.
inline bool is_moved(const HeapTupleHeaderData* header) {
  return (header->t_infomask & (HEAP_XMAX_SHR_LOCK | HEAP_XMAX_LOCK_ONLY | HEAP_XMAX_INVALID)) == HEAP_XMAX_SHR_LOCK;
}
inline void mark_moved(HeapTupleHeader header) { header->t_infomask |= HEAP_XMAX_SHR_LOCK; }

// Runs `rewrite_xmax()`, which adds or removes lockers, or removes an update that was rolled back.
template <class Rewrite>
void keeping_move_mark(HeapTupleHeader header, Rewrite rewrite_xmax) {
  const bool was_moved = is_moved(header);
  rewrite_xmax();
  if (was_moved && (header->t_infomask & (HEAP_XMAX_LOCK_ONLY | HEAP_XMAX_INVALID)) == 0) mark_moved(header);
}

// For a moved version that `snapshot` sees. The caller may hold page locks.
void note_read_of_moved(Relation table, HeapTupleHeader header, Snapshot snapshot);

void install_moved_row_checks();

}  // namespace colonnade::mvcc
