#include "index_scans/scan_node.h"

#include "pg/version/differences.h"

namespace colonnade::index_scans {

ScanNode ScanNode::of(PlanState* node) {
  if (IsA(node, IndexScanState)) {
    IndexScanState& plain = *castNode(IndexScanState, node);
    return {.state = plain.ss,
            .scan = plain.iss_ScanDesc,
            .index = plain.iss_RelationDesc,
            .instrument = pg::instrument_of(plain),
            .direction = castNode(IndexScan, node->plan)->indexorderdir,
            .keys = plain.iss_ScanKeys,
            .key_count = plain.iss_NumScanKeys,
            .are_keys_ready = plain.iss_NumRuntimeKeys == 0 || plain.iss_RuntimeKeysReady,
            .orders_by_distance = plain.iss_NumOrderByKeys > 0};
  }
  IndexOnlyScanState& only = *castNode(IndexOnlyScanState, node);
  return {.state = only.ss,
          .scan = only.ioss_ScanDesc,
          .index = only.ioss_RelationDesc,
          .instrument = pg::instrument_of(only),
          .direction = castNode(IndexOnlyScan, node->plan)->indexorderdir,
          .keys = only.ioss_ScanKeys,
          .key_count = only.ioss_NumScanKeys,
          .are_keys_ready = only.ioss_NumRuntimeKeys == 0 || only.ioss_RuntimeKeysReady,
          .orders_by_distance = only.ioss_NumOrderByKeys > 0};
}

IndexScanDesc ScanNode::begin_scan(int count) const {
  IndexScanDesc begun =
      index_beginscan(state.ss_currentRelation, index, state.ps.state->es_snapshot, instrument, count, 0);
  begun->xs_want_itup = IsA(&state, IndexOnlyScanState);
  return begun;
}

}  // namespace colonnade::index_scans
