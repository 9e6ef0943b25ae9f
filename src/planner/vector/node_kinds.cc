// Every kind of vector node. Each is defined in a file of its own.

#include "planner/vector/node.h"

namespace colonnade::planner {

extern const NodeKind kScanNode, kCteNode, kJoinNode, kAggregateNode, kWindowNode, kTopNNode, kSortNode, kProjectNode,
    kProjectSetNode, kDeleteNode, kInsertNode;

std::span<const NodeKind* const> node_kinds() {
  static constexpr std::array kKinds{&kScanNode,       &kCteNode,    &kJoinNode,  &kAggregateNode,
                                     &kWindowNode,     &kTopNNode,   &kSortNode,  &kProjectNode,
                                     &kProjectSetNode, &kDeleteNode, &kInsertNode};
  return kKinds;
}

}  // namespace colonnade::planner
