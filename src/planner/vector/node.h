// What the kinds of vector node have in common, from path to plan to running node.
#pragma once

#include <initializer_list>
#include <memory>

#include "exec/node/driver.h"
#include "pg/boundary.h"
#include "planner/vector/plan_fields.h"
#include "planner/vector/scan_tuple.h"

extern "C" {
#include "nodes/extensible.h"
}

namespace colonnade::planner {

using exec::as_node;
using exec::copy_of_node;
using exec::items;

class Explainer;

// What the nodes above do with one of PostgreSQL's in a finished plan.
struct Uses {
  bool bounds_sort = false;
  bool marks_sort = false;  // To go back to a row.
  bool takes_batches = false;
};

// A vector node to take the place of one of PostgreSQL's, or why there is none. Neither for another kind's business.
struct Substitution {
  Plan* plan = nullptr;
  const char* reason_against = nullptr;
};

// One file defines each, and node_kinds.cc lists them. A kind leaves out the steps that it doesn't need.
struct NodeKind : CustomPathMethods, CustomScanMethods {
  struct Steps {
    void (*offer_scan)(PlannerInfo* root, RelOptInfo* rel, RangeTblEntry* table);
    void (*offer_join)(PlannerInfo* root, RelOptInfo* joined, RelOptInfo* outer, RelOptInfo* inner, JoinType type,
                       const JoinPathExtraData& extra);
    void (*offer_upper)(PlannerInfo* root, UpperRelationKind stage, RelOptInfo* input, RelOptInfo* output, void* extra);
    // Completes a plan that has its target list and children. `clauses` are a scanned table's conditions.
    void (*plan)(PlannerInfo* root, const CustomPath& path, List* clauses, CustomScan& plan);
    // For where no hook lets it be a path.
    Substitution (*substitute)(Plan& stock, const Uses& uses, const List* subplans);
    // For what concerns the whole of a finished statement. It comes before any substitution.
    void (*revise)(PlannedStmt& statement, bool may_substitute);
    // These two are ordinary C++.
    std::unique_ptr<exec::Operator> (*start)(exec::Driver& driver, const CustomScan& plan,
                                             std::span<PlanState* const> children);
    void (*explain)(exec::Driver& driver, const CustomScan& plan, Explainer& out);
  };

  NodeKind(const char* name, Steps steps) noexcept;

  Steps steps;
};

std::span<const NodeKind* const> node_kinds();

void install_vector_nodes();

bool is_vector_path(const Path* path);
bool is_vector_plan(const Plan* plan);

// A path with no costs yet. It is partial if its first child is. `details` come from pack().
CustomPath* make_path(const NodeKind& kind, RelOptInfo* rel, PathTarget* target, List* children, List* details);

inline List* list_of(std::initializer_list<void*> members) {
  List* list = NIL;
  for (void* member : members) list = lappend(list, member);
  return list;
}

// Whether some of the expressions, in a statement that is being planned, are volatile.
inline bool has_effects(const PlannerInfo* root, void* expressions) {
  return exec::has_effects(expressions, root->glob->subplans);
}

template <class T>
std::span<T*> changeable_items(List* list) {
  return {const_cast<T**>(items<T>(list).data()), items<T>(list).size()};
}

// details_of(), for ordinary C++.
template <class T>
T plan_details(const CustomScan& plan) {
  return pg_call([&] { return details_of<T>(plan); });
}

}  // namespace colonnade::planner
