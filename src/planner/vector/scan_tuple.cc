#include "planner/vector/scan_tuple.h"

#include <algorithm>

#include "planner/vector/node.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
}

namespace colonnade::planner {
namespace {

bool is_same_column(const Node* a, const Node* b) {
  if (IsA(a, Var) && IsA(b, Var)) {
    const auto* x = reinterpret_cast<const Var*>(a);
    const auto* y = reinterpret_cast<const Var*>(b);
    return x->varno == y->varno && x->varattno == y->varattno;
  }
  return IsA(a, PlaceHolderVar) && IsA(b, PlaceHolderVar) &&
         reinterpret_cast<const PlaceHolderVar*>(a)->phid == reinterpret_cast<const PlaceHolderVar*>(b)->phid;
}

Node* with_nulling_matched(Node* node, void* columns) {
  if (node == nullptr) return nullptr;
  if (const Node* column = find_column(node, static_cast<List*>(columns))) return as_node(copyObjectImpl(column));
  return expression_tree_mutator_impl(node, with_nulling_matched, columns);
}

}  // namespace

void extend_scan_tuple(CustomScan& plan, List* expressions) {
  for (Expr* expression : items<Expr>(expressions)) {
    const auto number = static_cast<AttrNumber>(list_length(plan.custom_scan_tlist) + 1);
    TargetEntry* entry = makeTargetEntry(copy_of_node(expression), number, nullptr, false);
    plan.custom_scan_tlist = lappend(plan.custom_scan_tlist, entry);
  }
}

List* output_expressions(const CustomScan& plan, int child) {
  List* expressions = NIL;
  for (const TargetEntry* entry : items<TargetEntry>(items<Plan>(plan.custom_plans)[child]->targetlist)) {
    expressions = lappend(expressions, entry->expr);
  }
  return expressions;
}

int column_of(const SortGroupClause* clause, const PathTarget* target) {
  for (int column = 0; column < list_length(target->exprs); ++column) {
    if (get_pathtarget_sortgroupref(target, column) == clause->tleSortGroupRef) return column;
  }
  return -1;
}

Node* find_column(const Node* column, const List* columns) {
  const auto found =
      std::ranges::find_if(items<Node>(columns), [=](const Node* other) { return is_same_column(column, other); });
  return found == items<Node>(columns).end() ? nullptr : *found;
}

List* match_nulling(List* expressions, List* columns) {
  return castNode(List, with_nulling_matched(as_node(expressions), columns));
}

bool can_be_scanned(List* expressions) {
  const auto is_unfit = [](Node* node) { return IsA(node, Var) && castNode(Var, node)->vartype == RECORDOID; };
  return list_length(expressions) < PG_INT16_MAX / 2 && !exec::any_node(expressions, is_unfit);
}

}  // namespace colonnade::planner
