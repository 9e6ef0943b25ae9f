#include "exec/expr/dependencies.h"

#include "pg/boundary.h"

namespace colonnade::exec {
namespace {

void add(Dependencies& whole, const Dependencies& part) {
  if (part.column != Dependencies::kNoColumn && part.column != whole.column)
    whole.column = whole.column == Dependencies::kNoColumn ? part.column : Dependencies::kManyColumns;
  whole.on_case_operand = whole.on_case_operand || part.on_case_operand;
  whole.on_subquery = whole.on_subquery || part.on_subquery;
  whole.hazard = std::max(whole.hazard, part.hazard);
}

// The operand of a node that gives its other parts a placeholder for it. Null for other nodes.
Expr* bound_operand_of(Node* node) {
  if (IsA(node, CaseExpr)) return castNode(CaseExpr, node)->arg;
  return IsA(node, ArrayCoerceExpr) ? castNode(ArrayCoerceExpr, node)->arg : nullptr;
}

}  // namespace

Dependencies DependencyFinder::of(Expr* node) {
  return pg_call([&] { return find(as_node(node)); });
}

// Server-style.
Dependencies DependencyFinder::find(Node* node) {
  if (IsA(node, Var)) return {.column = castNode(Var, node)->varattno - 1};
  if (IsA(node, Const)) return {};
  if (const auto known = known_.find(node); known != known_.end()) return known->second;

  struct Walk {
    DependencyFinder& finder;
    Dependencies found;
  } walk{*this, {.on_case_operand = IsA(node, CaseTestExpr), .on_subquery = IsA(node, SubPlan)}};
  walk.found.hazard = IsA(node, SubPlan) ? hazard_of(node, subplans_) : own_hazard(node);
  const auto visit = [](Node* part, void* context) {
    Walk& outer = *static_cast<Walk*>(context);
    if (part != nullptr) add(outer.found, outer.finder.find(part));
    return false;
  };
  expression_tree_walker_impl(node, visit, &walk);
  if (Expr* operand = bound_operand_of(node)) walk.found.on_case_operand = find(as_node(operand)).on_case_operand;
  return known_[node] = walk.found;
}

}  // namespace colonnade::exec
