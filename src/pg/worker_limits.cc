#include "pg/worker_limits.h"

#include <utility>

#include "pg/demand.h"

extern "C" {
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
}

namespace colonnade::pg {
namespace {

// The server's own function for a kind of node, which it does not export.
template <class Gather>
ExecProcNodeMtd stock_function = nullptr;

template <class Gather>
TupleTableSlot* run_unlimited(PlanState* node) {
  reinterpret_cast<Gather*>(node)->tuples_needed = -1;
  return stock_function<Gather>(node);
}

template <class Gather>
void lift_limit(PlanState* node) {
  if (stock_function<Gather> == nullptr) stock_function<Gather> = node->ExecProcNodeReal;
  if (node->ExecProcNodeReal == stock_function<Gather>) ExecSetExecProcNode(node, run_unlimited<Gather>);
}

bool may_change(const Limit& limit) {
  const auto changes = [&](Node* number) {
    return number != nullptr && !IsA(number, Const) &&
           (limit.plan.extParam != nullptr || contain_volatile_functions(number));
  };
  return changes(limit.limitCount) || changes(limit.limitOffset);
}

struct Above {
  const PlanState* parent = nullptr;
  bool may_repeat = false;
  bool has_changing_limit = false;
};

bool visit(PlanState* node, void* context) {
  Above above = *static_cast<Above*>(context);
  if (const PlanState* parent = std::exchange(above.parent, node)) {
    if (is_subquery(*parent, *node)) return false;
    above.may_repeat = above.may_repeat || node == parent->righttree;
  }
  if (IsA(node, LimitState)) {
    above.has_changing_limit = above.may_repeat && may_change(*castNode(Limit, node->plan));
  } else if (above.has_changing_limit && IsA(node, GatherState)) {
    lift_limit<GatherState>(node);
  } else if (above.has_changing_limit && IsA(node, GatherMergeState)) {
    lift_limit<GatherMergeState>(node);
  }
  return planstate_tree_walker_impl(node, visit, &above);
}

}  // namespace

void keep_changing_limits_from_workers(PlanState* plan) {
  Above nothing;
  visit(plan, &nothing);
  Above any_user{.may_repeat = true};
  foreach_ptr(PlanState, subquery, plan->state->es_subplanstates) {
    if (subquery != nullptr) visit(subquery, &any_user);
  }
}

}  // namespace colonnade::pg
