// A set-returning function of a row's columns, in the select list or in FROM, between two vector nodes.

#include "exec/sets/set_expansion.h"
#include "planner/vector/explainer.h"
#include "planner/vector/plan_tree.h"
#include "planner/vector/substitution.h"

extern "C" {
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "utils/lsyscache.h"
}

namespace colonnade::planner {

extern const NodeKind kProjectSetNode;

namespace {

// `outputs` has the original's expressions, with the call's value and its number as the two columns after the child's.
Plan* make_expansion(const Plan& outputs, Node* call, bool keeps_empty_sets) {
  if (!IsA(call, FuncExpr) || !castNode(FuncExpr, call)->funcretset || type_is_rowtype(exprType(call)) ||
      get_typtype(exprType(call)) == TYPTYPE_PSEUDO || !can_substitute(outputs, outputs.lefttree))
    return nullptr;
  CustomScan* plan =
      make_substitute(kProjectSetNode, outputs, outputs.lefttree, pack(exec::ExpansionPlan{keeps_empty_sets}));
  extend_scan_tuple(*plan, list_of({call, makeNullConst(INT8OID, -1, InvalidOid)}));
  plan->custom_exprs = over_scan_tuple(castNode(FuncExpr, call)->args);
  return &plan->scan.plan;
}

Plan* from_select_list(const Plan& stock) {
  Plan outputs = stock;
  outputs.targetlist = exec::copy_of_node(stock.targetlist);
  Node* call = nullptr;
  for (TargetEntry* entry : items<TargetEntry>(outputs.targetlist)) {
    if (!expression_returns_set(as_node(entry->expr))) continue;
    if (call != nullptr) return nullptr;
    call = as_node(entry->expr);
    Var* value = makeVarFromTargetEntry(INDEX_VAR, entry);
    value->varattno = static_cast<AttrNumber>(list_length(stock.lefttree->targetlist) + 1);
    entry->expr = &value->xpr;
  }
  return call == nullptr ? nullptr : make_expansion(outputs, call, false);
}

// The expressions of a nested loop and of its Function Scan, in terms of the outer row and the call's two columns.
struct Loop {
  const NestLoop& join;
  const Plan& inner;

  static Node* translate(Node* node, void* context) {
    if (node == nullptr) return nullptr;
    const Loop& loop = *static_cast<Loop*>(context);
    if (IsA(node, Param) && castNode(Param, node)->paramkind == PARAM_EXEC) {
      for (const NestLoopParam* parameter : items<NestLoopParam>(loop.join.nestParams)) {
        if (parameter->paramno == castNode(Param, node)->paramid) return as_node(copyObjectImpl(parameter->paramval));
      }
    }
    if (!IsA(node, Var)) return expression_tree_mutator_impl(node, translate, context);
    Var* column = copy_of_node(castNode(Var, node));
    if (column->varno == INNER_VAR)
      return translate(as_node(items<TargetEntry>(loop.inner.targetlist)[column->varattno - 1]->expr), context);
    if (column->varno != OUTER_VAR && column->varattno > 0)
      column->varattno += list_length(loop.join.join.plan.lefttree->targetlist);
    return as_node(column);
  }

  List* operator()(List* expressions) { return castNode(List, translate(as_node(expressions), this)); }
};

Plan* from_lateral_call(const NestLoop& stock, const List* subplans) {
  const Join& join = stock.join;
  const Plan* inner = IsA(join.plan.righttree, Memoize) ? join.plan.righttree->lefttree : join.plan.righttree;
  if (!IsA(inner, FunctionScan) || stock.nestParams == NIL || inner->initPlan != NIL || join.inner_unique)
    return nullptr;
  List* functions = reinterpret_cast<const FunctionScan*>(inner)->functions;
  List* conditions = list_concat_copy(inner->qual, join.joinqual);
  const auto is_column = [](TargetEntry* entry) { return IsA(entry->expr, Var); };
  const bool is_left = join.jointype == JOIN_LEFT && conditions == NIL &&
                       std::ranges::all_of(items<TargetEntry>(inner->targetlist), is_column);
  if ((join.jointype != JOIN_INNER && !is_left) || list_length(functions) != 1 ||
      exec::own_hazard(*inner, subplans) == exec::Hazard::kEffects ||
      contain_subplans(as_node(list_of({functions, inner->qual, inner->targetlist}))))
    return nullptr;
  Loop translated{stock, *inner};
  Plan outputs = join.plan;
  outputs.targetlist = translated(outputs.targetlist);
  outputs.qual = translated(list_concat(conditions, outputs.qual));
  return make_expansion(outputs, items<Node>(translated(list_of({items<RangeTblFunction>(functions)[0]->funcexpr})))[0],
                        is_left);
}

Substitution substitute_for_set_function(Plan& plan, const Uses& uses, const List* subplans) {
  if ((!IsA(&plan, ProjectSet) && !IsA(&plan, NestLoop)) || !uses.takes_batches || !gives_batches(*plan.lefttree) ||
      exec::own_hazard(plan, subplans) == exec::Hazard::kEffects)
    return {};
  return {IsA(&plan, ProjectSet) ? from_select_list(plan) : from_lateral_call(*castNode(NestLoop, &plan), subplans)};
}

std::unique_ptr<exec::Operator> start_expansion(exec::Driver& driver, const CustomScan& plan,
                                                std::span<PlanState* const> children) {
  return std::make_unique<exec::SetExpansion>(driver, children[0], plan_details<exec::ExpansionPlan>(plan));
}

void explain_expansion(exec::Driver& /*driver*/, const CustomScan& plan, Explainer& out) {
  out.text("Function Call", out.column_text(list_length(plan.custom_scan_tlist) - 2));
}

}  // namespace

const NodeKind kProjectSetNode("ColonnadeProjectSet", {.substitute = substitute_for_set_function,
                                                       .start = start_expansion,
                                                       .explain = explain_expansion});

}  // namespace colonnade::planner
