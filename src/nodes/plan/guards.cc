#include "nodes/plan/guards.h"

extern "C" {
#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
}

namespace colonnade::nodes {
namespace {

// The node computes once, before it orders the conditions, whatever doesn't depend on the row.
Node* row_by_row_part(Node* node, void* /*unused*/ = nullptr) {
  if (node == nullptr) return nullptr;
  constexpr NodeTag kComputed[] = {T_Param, T_FuncExpr, T_OpExpr, T_SQLValueFunction, T_CoerceViaIO, T_ArrayCoerceExpr};
  const auto varies = [](Node* part) { return IsA(part, Var) || IsA(part, Aggref) || IsA(part, CaseTestExpr); };
  if (std::ranges::count(kComputed, nodeTag(node)) == 0 || exec::any_node(node, varies))
    return expression_tree_mutator_impl(node, row_by_row_part, nullptr);
  Param* value = makeNode(Param);
  value->paramkind = PARAM_EXTERN;
  value->paramtype = exprType(node);
  return as_node(value);
}

Cost cost_of(PlannerInfo* root, Node* condition) {
  QualCost cost;
  cost_qual_eval_node(&cost, condition, root);
  return cost.per_tuple;
}

// Conditions of one cost keep their order, but for these, which the planner takes out and puts back.
bool is_equality(Expr* clause) {
  return is_opclause(clause) && op_mergejoinable(castNode(OpExpr, clause)->opno, exprType(get_leftop(clause)));
}

}  // namespace

List* in_testing_order(PlannerInfo* root, List* conditions) {
  List* ordered = NIL;
  for (Node* condition : items<Node>(conditions)) {
    const Cost cost = cost_of(root, condition);  // The condition remembers it.
    int place = list_length(ordered);
    while (place > 0 && items<RestrictInfo>(ordered)[place - 1]->eval_cost.per_tuple > cost) --place;
    ordered = list_insert_nth(ordered, place, condition);
  }
  return ordered;
}

bool needs_guards(Expr* clause) {
  return !contain_subplans(as_node(clause)) &&
         exec::hazard_of(row_by_row_part(as_node(clause)), NIL) >= exec::Hazard::kErrors;
}

List* with_guards(PlannerInfo* root, List* written, List* sent) {
  const auto conditions = items<RestrictInfo>(written);
  const auto forms = items<Expr>(sent);
  const auto cost_on_node = [root](Expr* clause) { return cost_of(root, row_by_row_part(as_node(clause))); };
  List* guarded = NIL;
  for (size_t i = 0; i < forms.size(); ++i) {
    List* guards = NIL;
    if (needs_guards(conditions[i]->clause) && needs_guards(forms[i])) {
      const Cost cost = cost_on_node(forms[i]);
      for (size_t before = 0; before < i; ++before) {
        const RestrictInfo& guard = *conditions[before];
        Expr* as_sent = items<Expr>(guarded)[before];
        // One that can't be repeated is never sent.
        if (guard.pseudoconstant || guard.security_level != conditions[i]->security_level ||
            !can_stand_in_subquery(guard.clause))
          continue;
        const Cost guard_cost = cost_on_node(as_sent);
        if (guard_cost > cost || (guard_cost == cost && is_equality(as_sent))) guards = lappend(guards, forms[before]);
      }
    }
    Expr* no = reinterpret_cast<Expr*>(makeBoolConst(false, false));
    guarded = lappend(guarded, guards == NIL ? forms[i] : exec::choice_of(make_ands_explicit(guards), forms[i], no));
  }
  return guarded;
}

}  // namespace colonnade::nodes
