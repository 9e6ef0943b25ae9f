// Subqueries that are added to a query while it is being planned. All of this folder is server-style.
#pragma once

#include "planner/vector/node.h"

extern "C" {
#include "optimizer/appendinfo.h"
}

namespace colonnade::nodes {

using exec::as_node;
using exec::copy_of_node;
using exec::items;
using planner::list_of;

// Whether an expression means the same in a subquery.
bool can_stand_in_subquery(void* expression);

// Completes a query whose expressions are over the relation: it gets the table, with its conditions and their security
// levels. Null if they can't stand there.
Query* reading(PlannerInfo* root, const RelOptInfo& rel, const Query* outline);

// A parameter with the result of a subquery, which runs once. Equal ones share it.
Expr* result_of(PlannerInfo* root, Query* subquery, SubLinkType kind);

Query* query_for(List* expressions);

// An expression over a partition's topmost table, for the partition.
template <class T>
T* for_partition(PlannerInfo* root, RelOptInfo* rel, T* expression) {
  return reinterpret_cast<T*>(adjust_appendrel_attrs_multilevel(root, as_node(expression), rel, rel->top_parent));
}

}  // namespace colonnade::nodes
