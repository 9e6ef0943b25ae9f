#include "planner/rewrite/guards.h"

#include <algorithm>

#include "pg/memory.h"
#include "pg/version/differences.h"

extern "C" {
#include "access/transam.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
}

namespace colonnade::planner {
namespace {

using exec::any_node;
using exec::items;

bool has_one_of(const Scope& scope, const List* subqueries);

bool comes_from_one_of(const RangeTblEntry& entry, const Scope& scope, const List* subqueries) {
  const Scope source = source_of(entry, scope);
  return source.query != nullptr && has_one_of(source, subqueries);
}

// In its own expressions, or in what it selects from.
bool has_one_of(const Scope& scope, const List* subqueries) {
  check_stack_depth();
  const auto is_listed = [subqueries](Node* node) { return list_member_ptr(subqueries, node); };
  List** keys = pg::grouping_expressions_of(*scope.query);
  return (keys != nullptr && any_node(*keys, is_listed)) || any_node(scope.query->jointree, is_listed) ||
         any_node(scope.query->targetList, is_listed) ||
         std::ranges::any_of(items<RangeTblEntry>(scope.query->rtable),
                             [&](const RangeTblEntry* entry) { return comes_from_one_of(*entry, scope, subqueries); });
}

struct Condition {
  Node* node;
  Bitmapset* tables;
  bool moves;       // It has one of the subqueries.
  bool comes_late;  // Possibly after a condition that has one.
  bool reads_rewritten_query = false;
};

bool is_users_function(Oid function, void* /*context*/) { return function >= FirstGenbkiObjectId; }

// Nothing is cheaper, so it comes first wherever it is tested.
bool compares_columns(Node* node) {
  return IsA(node, OpExpr) && castNode(OpExpr, node)->opno < FirstGenbkiObjectId &&
         std::ranges::all_of(
             items<Expr>(castNode(OpExpr, node)->args),
             [](Expr* operand) { return IsA(exec::without_relabeling(operand), Var); });
}

Condition describe(Node* node, const Scope& scope, const List* subqueries) {
  Condition condition{node, pull_varnos(nullptr, node)};
  condition.moves = any_node(node, [subqueries](Node* part) { return list_member_ptr(subqueries, part); });
  condition.comes_late = bms_num_members(condition.tables) > 1 || any_node(node, [](Node* part) {
                           return IsA(part, SubLink) || check_functions_in_node(part, is_users_function, nullptr);
                         });
  const List* entries = scope.query->rtable;
  for (int index = -1; (index = bms_next_member(condition.tables, index)) >= 0;) {
    const RTEKind kind = rt_fetch(index, entries)->rtekind;
    condition.comes_late = condition.comes_late || kind != RTE_RELATION;
    // A join's merged column may come from any table before it.
    if (kind == RTE_JOIN) condition.tables = bms_add_range(condition.tables, 1, index);
  }
  for (int index = -1; (index = bms_next_member(condition.tables, index)) >= 0;) {
    if (comes_from_one_of(*rt_fetch(index, entries), scope, subqueries)) condition.reads_rewritten_query = true;
  }
  return condition;
}

}  // namespace

bool could_lose_guard(const Scope& scope, const List* subqueries) {
  pg::Array<Condition> conditions;
  any_node(scope.query->jointree, [&](Node* node) {
    Node* all = IsA(node, FromExpr)   ? castNode(FromExpr, node)->quals
                : IsA(node, JoinExpr) ? castNode(JoinExpr, node)->quals
                                      : nullptr;
    for (Node* condition : items<Node>(conjuncts_of(all))) conditions.push_back(describe(condition, scope, subqueries));
    return false;
  });
  const bool has_moves =
      std::ranges::any_of(conditions, [](const Condition& one) { return one.moves || one.reads_rewritten_query; });
  return std::ranges::any_of(conditions, [&](const Condition& guarded) {
    if (has_moves && contain_volatile_functions(guarded.node)) return true;
    const auto may_guard = [&](const Condition& guard) {
      return &guard != &guarded && guard.comes_late && (guard.moves || guarded.moves) &&
             bms_is_subset(guard.tables, guarded.tables) && !compares_columns(guard.node);
    };
    return guarded.comes_late && (guarded.reads_rewritten_query || std::ranges::any_of(conditions, may_guard)) &&
           is_risky(scope, guarded.node);
  });
}

}  // namespace colonnade::planner
