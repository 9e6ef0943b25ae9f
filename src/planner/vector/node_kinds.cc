// Every kind of vector node. Each is defined in a file of its own.
#include "planner/vector/node.h"

namespace colonnade::planner {

extern const NodeKind kScanNode, kJoinNode, kAggregateNode, kTopNNode, kSortNode, kProjectNode;

std::span<const NodeKind* const> node_kinds() {
  static constexpr std::array kKinds{&kScanNode, &kJoinNode, &kAggregateNode, &kTopNNode, &kSortNode, &kProjectNode};
  return kKinds;
}

}  // namespace colonnade::planner
