// postgres_fdw sends no type that a user made, no cast by way of text, and no use of a collation that comes from no
// column, since it knows nothing of the other server. A node has the partition's own types, and its locale is checked.
//
// The wire form of an expression passes those tests, and is written as SQL that means the same on the node. It is only
// for postgres_fdw to read: its types and functions are false, and it must never be run.
#pragma once

#include "nodes/plan/subqueries.h"

extern "C" {
#include "nodes/plannodes.h"
}

namespace colonnade::nodes {

// Of an output of a grouping. The caller checks that the node's locale is ours, if the expression depends on that.
Expr* wire_form(Expr* output);

// The condition inside COALESCE, which postgres_fdw keeps here.
Expr* never_sent(Expr* condition);

// These two are postgres_fdw's functions of those names, for the scan of a moved partition, and show it the wire forms
// of the conditions.
void get_foreign_rel_size(PlannerInfo* root, RelOptInfo* rel, Oid table);
ForeignScan* get_foreign_plan(PlannerInfo* root, RelOptInfo* rel, Oid table, ForeignPath* path, List* targets,
                              List* conditions, Plan* outer_plan);
// The clauses that are not sent, once the size is known. They may have columns of other tables.
List* conditions_kept_here(PlannerInfo* root, RelOptInfo* rel, Oid table, List* conditions);

}  // namespace colonnade::nodes
