#include "pg/worker_limits.h"

#include "pg/plan_nodes.h"

extern "C" {
#include "executor/executor.h"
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
  bool may_repeat = false;
  bool has_changing_limit = false;
};

void visit(PlanState* node, Above above) {
  if (IsA(node, LimitState)) {
    above.has_changing_limit = above.may_repeat && may_change(*castNode(Limit, node->plan));
  } else if (above.has_changing_limit && IsA(node, GatherState)) {
    lift_limit<GatherState>(node);
  } else if (above.has_changing_limit && IsA(node, GatherMergeState)) {
    lift_limit<GatherMergeState>(node);
  }
  for_each_input(node, [&](PlanState* input) {
    visit(input, {above.may_repeat || input == node->righttree, above.has_changing_limit});
  });
}

}  // namespace

void keep_changing_limits_from_workers(PlanState* plan) {
  visit(plan, {});
  foreach_ptr(PlanState, subquery, plan->state->es_subplanstates) {
    if (subquery != nullptr) visit(subquery, {.may_repeat = true});
  }
}

}  // namespace colonnade::pg
