#include "storage/occupants.h"

#include "storage/delta_tree.h"
#include "storage/directory.h"

namespace colonnade::storage {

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
  for_each_entry(table, kAllRows, [&](const GroupEntry& entry) {
    if (entry.shape.bytes > 0)
      occupants.push_back({entry.shape.extent(), nullptr, {.row = entry.key.row()}, entry.is_group()});
  });
  return occupants;
}

}  // namespace colonnade::storage
