// The planner hooks that offer vector plans. All of this folder is server-style, unless it says otherwise.
#pragma once

#include "pg/server.h"

extern "C" {
#include "nodes/pathnodes.h"
}

namespace colonnade::planner {

// About the statement that is being planned.
struct Planning {
  bool is_cursor = false;
  bool has_policy_on_system_columns = false;
  bool has_vector_scan = false;  // Only then are the other vector paths offered.
  bool has_vector_plan = false;
  bool aggregates_multiplied_rows = false;  // Those of a join that is far larger than any of its tables.
  List* last_inputs = NIL;
  List* batch_ctes = NIL;  // The relations for CTEs that will be read as batches.
  List* rollup_uses = NIL;
  List* summaries = NIL;  // These three are for tables with partitions on nodes.
  List* wire_conditions = NIL;
  List* added_subqueries = NIL;
  List* composite_keys = NIL;
  const RelOptInfo* last_corrected = nullptr;
};

Planning& planning();

// For a statement whose rows come from elsewhere than a vector scan.
void allow_vector_plans();

// It is an UPDATE, DELETE or MERGE, and not one of their subqueries.
bool changes_rows(const PlannerInfo* root);

// For what comes last in a query, its ORDER BY: the cheapest serial path of this relation that yields batches, or null.
//
// By then the relation's own list of paths can't be read. PostgreSQL has passed those that were in order already to the
// ordered relation, which frees the ones that it rejects. So this is a copy, made while the list was sound.
Path* serial_vector_path(PlannerInfo* root, const RelOptInfo* rel);

void install_vector_plans();

}  // namespace colonnade::planner
