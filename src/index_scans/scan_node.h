// The fields that the states of Index Scan and Index Only Scan nodes have in common, under one set of names.
#pragma once

#include "pg/server.h"

extern "C" {
#include "access/genam.h"
#include "access/relscan.h"
#include "nodes/execnodes.h"
}

namespace colonnade::index_scans {

inline bool is_scan_node(const PlanState* node) { return IsA(node, IndexScanState) || IsA(node, IndexOnlyScanState); }

struct ScanNode {
  static ScanNode of(PlanState* node);

  // What the node itself would make at its first row, but with room for `key_count` keys, and not yet given any.
  IndexScanDesc begin_scan(int key_count) const;

  ScanState& state;
  IndexScanDesc& scan;  // Null until it is needed.
  Relation index;
  IndexScanInstrumentation* instrument;
  ScanDirection direction;
  ScanKey keys;
  int key_count;
  bool are_keys_ready;  // Those that are computed at run time.
  bool orders_by_distance;
};

}  // namespace colonnade::index_scans
