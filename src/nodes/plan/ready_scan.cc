#include "nodes/plan/ready_scan.h"

namespace colonnade::nodes {

Path* ready_path(RelOptInfo* rel, ForeignScan* scan, const Path& model) {
  ForeignPath* path = makeNode(ForeignPath);
  path->path = model;
  path->path.parent = rel;
  path->path.pathtarget = rel->reltarget;
  path->fdw_private = list_of({scan});
  return &path->path;
}

ForeignScan* ready_scan(const ForeignPath& path, List* targets) {
  if (path.fdw_private == NIL || !IsA(linitial(path.fdw_private), ForeignScan)) return nullptr;
  ForeignScan* scan = copy_of_node(linitial_node(ForeignScan, path.fdw_private));
  scan->scan.plan.targetlist = targets;
  return scan;
}

}  // namespace colonnade::nodes
