// Every kind of vector node.

#include "planner/vector/node.h"

namespace colonnade::planner {

extern const NodeKind kScanNode, kRollupScanNode, kFileScanNode, kCteNode, kJoinNode, kAggregateNode, kWindowNode,
    kTopNNode, kSortNode, kProjectNode, kProjectSetNode, kDeleteNode, kUpdateNode, kInsertNode;

std::span<const NodeKind* const> node_kinds() {
  static constexpr std::array kKinds{&kScanNode,       &kRollupScanNode, &kFileScanNode, &kCteNode,   &kJoinNode,
                                     &kAggregateNode,  &kWindowNode,     &kTopNNode,     &kSortNode,  &kProjectNode,
                                     &kProjectSetNode, &kDeleteNode,     &kUpdateNode,   &kInsertNode};
  return kKinds;
}

}  // namespace colonnade::planner
