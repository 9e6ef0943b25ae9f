// Where a B-tree scan is. It copies a leaf's matching entries when it comes to the leaf, and then returns them in turn.
#pragma once

#include "pg/server.h"

extern "C" {
#include "access/nbtree.h"
#include "access/relscan.h"
}

namespace colonnade::index_scans {

inline bool is_btree(Relation index) { return index->rd_rel->relam == BTREE_AM_OID; }

inline BTScanOpaqueData& btree_state_of(IndexScanDesc scan) { return *static_cast<BTScanOpaque>(scan->opaque); }
inline BTScanPosData& position_of(IndexScanDesc scan) { return btree_state_of(scan).currPos; }

// How many of the copied entries come after the one last returned.
inline int entries_left(const BTScanPosData& position, ScanDirection direction) {
  return ScanDirectionIsForward(direction) ? position.lastItem - position.itemIndex
                                           : position.itemIndex - position.firstItem;
}

// The entry `distance` after the one last returned.
inline const BTScanPosItem& entry_ahead(const BTScanPosData& position, ScanDirection direction, int distance) {
  return position.items[position.itemIndex + direction * distance];
}

}  // namespace colonnade::index_scans
