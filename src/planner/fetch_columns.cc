#include "planner/fetch_columns.h"

#include "pg/boundary.h"
#include "pg/table_kind.h"

extern "C" {
#include "optimizer/paths.h"
}

namespace colonnade::planner {
namespace {

set_rel_pathlist_hook_type next_hook = nullptr;

// Under a join or an aggregate the planner lists every column, which is free for heap. It doesn't if the whole row
// seems to be needed, and by now the mark has no other effect.
void mark_relation(PlannerInfo* root, RelOptInfo* rel, Index index, RangeTblEntry* entry) {
  if (next_hook != nullptr) next_hook(root, rel, index, entry);
  if (rel->reloptkind != RELOPT_BASEREL || entry->rtekind != RTE_RELATION || entry->inh) return;
  if (pg::is_colonnade(entry->relid))
    rel->attr_needed[-rel->min_attr] = bms_add_member(rel->attr_needed[-rel->min_attr], 0);
}

}  // namespace

void install_fetch_columns() {
  next_hook = set_rel_pathlist_hook;
  set_rel_pathlist_hook = kCallback<mark_relation>;
}

}  // namespace colonnade::planner
