#include "storage/occupants.h"

#include "storage/delta_tree.h"
#include "storage/group_reader.h"

namespace colonnade::storage {

Extent base_extent(Relation table, const GroupShape& patch) {
  LazyGroupReader groups(CurrentMemoryContext);
  const BaseLink base = groups.open(table, patch).base();
  groups.destroy();
  return extent_of(base.start, base.bytes);
}

pg::Array<Occupant> list_occupants(Relation table) {
  pg::Array<Occupant> occupants;
  pg::Array<NodePlace> nodes;
  for (const Tree* tree : {&kDeltaTree, &kDirectory}) {
    nodes.clear();
    list_nodes(table, *tree, nodes);
    for (const NodePlace& node : nodes) {
      occupants.push_back({{node.block, 1}, tree, node, node.block >= kFixedBlocks});
    }
  }
  nodes.release();
  pg::Array<GroupEntry> entries = list_entries(table, kRowLimit);
  for (const GroupEntry& entry : entries) {
    const NodePlace place{.row = entry.key.row()};
    if (entry.shape.bytes > 0) occupants.push_back({entry.shape.extent(), nullptr, place, entry.is_group()});
    if (entry.shape.has(GroupShape::kPatch))
      occupants.push_back({base_extent(table, entry.shape), nullptr, place, true, true});
  }
  entries.release();
  return occupants;
}

}  // namespace colonnade::storage
