#include "planner/vector/window_calls.h"

#include "exec/aggregate/aggregate_function.h"
#include "exec/window/window_function.h"
#include "planner/vector/plan_tree.h"

extern "C" {
#include "catalog/pg_aggregate_d.h"
#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
}

namespace colonnade::planner {
namespace {

Node* disguised(Node* node, void* /*context*/) {
  if (node != nullptr && IsA(node, WindowFunc)) return as_node(as_aggregate_call(*castNode(WindowFunc, node)));
  return expression_tree_mutator_impl(node, disguised, nullptr);
}

// What the input has computed already can no longer fail.
Node* without_columns(Node* node, void* columns) {
  if (node != nullptr && list_member(static_cast<List*>(columns), node))
    return as_node(makeVar(OUTER_VAR, 1, exprType(node), -1, InvalidOid, 0));
  return expression_tree_mutator_impl(node, without_columns, columns);
}

bool has_every_row_in_some_frame(const WindowClause& window) {
  return (window.frameOptions &
          (FRAMEOPTION_START_OFFSET_FOLLOWING | FRAMEOPTION_END_OFFSET_PRECEDING | FRAMEOPTION_EXCLUSION)) == 0;
}

// The constant in `call <= n` or `call < n`, as the number of rows that pass. Otherwise 0.
int64_t row_limit_in(const OpExpr* condition) {
  const auto comparison = Comparison::of_operator(condition->opno);
  Node* limit = items<Node>(condition->args)[1];
  if (!comparison || comparison->domain != Domain::kInteger || !IsA(limit, Const) ||
      castNode(Const, limit)->constisnull)
    return 0;
  const Oid function = castNode(WindowFunc, linitial(condition->args))->winfnoid;
  if (function != F_ROW_NUMBER && function != F_RANK_) return 0;
  const auto value = static_cast<int64_t>(castNode(Const, limit)->constvalue);
  return comparison->sign == Sign::kLessOrEqual ? value : comparison->sign == Sign::kLess ? value - 1 : 0;
}

}  // namespace

Aggref* as_aggregate_call(const WindowFunc& call) {
  Aggref* aggregate = makeNode(Aggref);
  aggregate->aggfnoid = call.winfnoid;
  aggregate->aggtype = call.wintype;
  aggregate->aggcollid = call.wincollid;
  aggregate->inputcollid = call.inputcollid;
  aggregate->aggfilter = call.aggfilter;
  aggregate->aggstar = call.winstar;
  aggregate->aggkind = AGGKIND_NORMAL;
  for (Expr* argument : items<Expr>(call.args)) {
    aggregate->aggargtypes = lappend_oid(aggregate->aggargtypes, exprType(as_node(argument)));
    aggregate->args =
        lappend(aggregate->args,
                makeTargetEntry(argument, static_cast<AttrNumber>(list_length(aggregate->args) + 1), nullptr, false));
  }
  return aggregate;
}

void disguise_window_calls(PlannedStmt& statement) {
  for_each_node(statement, [](Plan* plan) {
    if (!is_vector_plan(plan)) return;
    List*& columns = castNode(CustomScan, plan)->custom_scan_tlist;
    if (contain_window_function(as_node(columns))) columns = castNode(List, disguised(as_node(columns), nullptr));
  });
}

bool has_vector_form(PlannerInfo* root, const WindowFunc& call, const WindowClause& window, List* columns,
                     bool may_stop_early) {
  Node* inputs = without_columns(as_node(list_of({call.args, call.aggfilter})), columns);
  const exec::Hazard hazard = exec::hazard_of(inputs, root->glob->subplans);
  if (hazard == exec::Hazard::kEffects || contain_subplans(inputs)) return false;
  const auto can_fail = [](Node* node) { return !IsA(node, Param) && exec::own_hazard(node) == exec::Hazard::kErrors; };
  if (exec::any_node(inputs, can_fail) && (may_stop_early || (call.winagg && !has_every_row_in_some_frame(window))))
    return false;
  if (!call.winagg)
    return exec::is_value_function(call.winfnoid) || exec::is_gap_filler(call.winfnoid) ||
           (exec::is_ranking(call.winfnoid) && !contain_var_clause(inputs));
  const auto function = exec::AggregateFunction::of(as_aggregate_call(call));
  return function && function->keeps == exec::AggregateFunction::Keeps::kSummary;
}

List* long_arguments_of(PlannerInfo* root, List* calls) {
  List* arguments = NIL;
  for (const WindowFunc* call : items<WindowFunc>(calls)) {
    for (Node* argument : items<Node>(call->args)) {
      const Oid type = getBaseType(exprType(argument));
      const bool may_be_long = type != NUMERICOID && get_typlen(type) < 0 && contain_var_clause(argument);
      // has_vector_form() has seen to it that an aggregate takes every row.
      if (may_be_long && ((call->winagg && call->aggfilter == nullptr) ||
                          !exec::can_fail(exec::hazard_of(argument, root->glob->subplans))))
        arguments = lappend(arguments, argument);
    }
  }
  return arguments;
}

bool is_safe_when_shared(PlannerInfo* root, List* expressions) {
  return is_parallel_safe(root, disguised(as_node(expressions), nullptr));
}

// No function may look at the rows after its own and their peers.
uint32_t rows_wanted_by(List* conditions, List* calls) {
  const auto looks_back = [](const WindowFunc* call) {
    return call->winfnoid == F_ROW_NUMBER || call->winfnoid == F_RANK_ || call->winfnoid == F_DENSE_RANK_;
  };
  if (conditions == NIL || !std::ranges::all_of(items<WindowFunc>(calls), looks_back)) return 0;
  return std::clamp<int64_t>(row_limit_in(items<OpExpr>(conditions)[0]), 0, UINT32_MAX);
}

}  // namespace colonnade::planner
