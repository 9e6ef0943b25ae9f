#include "planner/vector/semi_join.h"

#include <algorithm>

#include "planner/vector/node.h"

extern "C" {
#include "catalog/pg_type_d.h"
}

namespace colonnade::planner {
namespace {

bool have_one_form(Oid a, Oid b) {
  const auto is_integer = [](Oid type) { return type == INT2OID || type == INT4OID || type == INT8OID; };
  const auto is_text = [](Oid type) { return type == TEXTOID || type == VARCHAROID; };
  return a == b || (is_integer(a) && is_integer(b)) || (is_text(a) && is_text(b));
}

// Null unless the restriction makes some column equal to this one.
Expr* equal_by(const RestrictInfo& restriction, const RelOptInfo& subquery, Node* column) {
  if (restriction.parent_ec == nullptr) return nullptr;
  const auto operands = items<Expr>(castNode(OpExpr, restriction.clause)->args);
  const bool is_on_left = bms_is_subset(restriction.left_relids, subquery.relids);
  Expr* other = exec::without_relabeling(operands[is_on_left ? 1 : 0]);
  const auto is_column = [column](const EquivalenceMember* member) {
    return equal(exec::without_relabeling(member->em_expr), column);
  };
  const bool is_member = equal(exec::without_relabeling(operands[is_on_left ? 0 : 1]), column) ||
                         std::ranges::any_of(items<EquivalenceMember>(restriction.parent_ec->ec_members), is_column);
  return is_member && IsA(other, Var) && have_one_form(exprType(as_node(other)), exprType(column)) ? other : nullptr;
}

}  // namespace

std::optional<List*> find_stand_ins(const RelOptInfo& joined, const RelOptInfo& subquery, List* restrictions) {
  List* pairs = NIL;
  for (Node* column : items<Node>(joined.reltarget->exprs)) {
    if (find_column(column, subquery.reltarget->exprs) == nullptr) continue;
    Expr* other = nullptr;
    for (const RestrictInfo* restriction : items<RestrictInfo>(restrictions))
      other = other != nullptr ? other : equal_by(*restriction, subquery, column);
    if (other == nullptr) return std::nullopt;
    pairs = lappend(pairs, list_of({column, other}));
  }
  return pairs;
}

}  // namespace colonnade::planner
