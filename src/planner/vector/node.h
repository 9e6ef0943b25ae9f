// What the kinds of vector node have in common, from path to plan to running node.
#pragma once

#include <initializer_list>
#include <memory>

#include "exec/node/driver.h"
#include "planner/vector/scan_tuple.h"

extern "C" {
#include "nodes/extensible.h"
}

namespace colonnade::planner {

using exec::as_node;
using exec::items;

class Explainer;

struct NodeKind : CustomPathMethods, CustomScanMethods {
  struct Steps {
    // Completes a plan that has its target list and children. `clauses` are a scanned table's conditions.
    void (*plan)(PlannerInfo* root, const CustomPath& path, List* clauses, CustomScan& plan);
    // These two are ordinary C++.
    std::unique_ptr<exec::Operator> (*start)(exec::Driver& driver, const CustomScan& plan,
                                             std::span<PlanState* const> children);
    void (*explain)(exec::Driver& driver, const CustomScan& plan, Explainer& out);
  };

  NodeKind(const char* name, Steps steps) noexcept;

  Steps steps;
};

extern const NodeKind kScanNode;
extern const NodeKind kJoinNode;
extern const NodeKind kAggregateNode;
extern const NodeKind kTopNNode;
extern const NodeKind kSortNode;
extern const NodeKind kProjectNode;

void install_vector_nodes();

bool is_vector_path(const Path* path);
bool is_vector_plan(const Plan* plan);

// A path with no costs yet. It is partial if its first child is. `details` become the plan's custom_private.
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

template <class T>
T* detail(const List* details, int index) {
  return static_cast<T*>(list_nth(details, index));
}

}  // namespace colonnade::planner
