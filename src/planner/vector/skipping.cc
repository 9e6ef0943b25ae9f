#include "planner/vector/skipping.h"

#include <algorithm>
#include <cmath>

#include "exec/expr/nodes.h"
#include "exec/kernels/comparisons.h"
#include "planner/estimate/columns.h"

extern "C" {
#include "optimizer/appendinfo.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "utils/lsyscache.h"
}

namespace colonnade::planner {
namespace {

using exec::items;

constexpr double kUsualGroupRows = 262'144;

struct EncodedTest {
  Expr* column;
  Comparison comparison;
};

std::optional<EncodedTest> as_encoded_test(const RestrictInfo* restriction) {
  if (!IsA(restriction->clause, OpExpr)) return std::nullopt;
  const OpExpr* test = castNode(OpExpr, restriction->clause);
  auto comparison = Comparison::of_function(test->opfuncid);
  if (const auto mixed = exec::DateComparison::of_function(test->opfuncid))
    comparison = {Domain::kInteger, mixed->sign};
  if (!comparison) return std::nullopt;
  for (const int side : {0, 1}) {
    Expr* column = exec::without_relabeling(items<Expr>(test->args)[side]);
    if (IsA(column, Var) && !contain_var_clause(items<Node>(test->args)[1 - side])) return {{column, *comparison}};
  }
  return std::nullopt;
}

// Bounds help as far as the column is in order, and a bloom filter where most row groups lack the value.
double fraction_read(PlannerInfo* root, const RelOptInfo* rel, const EncodedTest& test, double selectivity) {
  const double in_order = std::pow(correlation_of(root, test.column).value_or(0), 4);
  const double by_bounds = in_order * selectivity + (1 - in_order);
  const bool has_bloom = test.comparison.sign == Sign::kEqual && test.comparison.domain != Domain::kFloat &&
                         test.comparison.domain != Domain::kNumeric && rel->tuples > kUsualGroupRows;
  return has_bloom ? std::min(by_bounds, 1 - std::exp(-selectivity * kUsualGroupRows)) : by_bounds;
}

// The conditions that were pushed down into such a view can't be told from its own. A view gets its `subroot` only once
// it is planned.
bool may_be_in_barrier_view(const PlannerInfo* root) {
  for (; root->parent_root != nullptr; root = root->parent_root) {
    const PlannerInfo& outer = *root->parent_root;
    for (int index = 1; outer.simple_rel_array != nullptr && index < outer.simple_rel_array_size; ++index) {
      const RelOptInfo* view = outer.simple_rel_array[index];
      if (view != nullptr && outer.simple_rte_array[index]->security_barrier &&
          (view->subroot == nullptr || view->subroot == root))
        return true;
    }
  }
  return false;
}

// The conditions of row security on a table or on its ancestors, in terms of its own columns.
List* policies_of(PlannerInfo* root, RelOptInfo* rel) {
  List* conditions = NIL;
  for (RelOptInfo* owner = rel; owner != nullptr; owner = owner->parent) {
    for (Node* level : items<Node>(root->simple_rte_array[owner->relid]->securityQuals)) {
      Node* own = owner == rel ? level : adjust_appendrel_attrs_multilevel(root, level, rel, owner);
      conditions = list_concat(conditions, castNode(List, own));
    }
  }
  return conditions;
}

// The planner may have taken an equality apart and put it together again.
bool is_same_condition(Expr* a, Expr* b) {
  if (equal(a, b)) return true;
  if (!is_opclause(a) || !is_opclause(b) || castNode(OpExpr, a)->opno != get_commutator(castNode(OpExpr, b)->opno))
    return false;
  return equal(get_leftop(a), get_rightop(b)) && equal(get_rightop(a), get_leftop(b));
}

}  // namespace

bool hides_rows(PlannerInfo* root, RelOptInfo* rel) {
  return policies_of(root, rel) != NIL || may_be_in_barrier_view(root);
}

// A condition's security level is no guide: one that follows from a policy on the user's own table has the lowest.
bool may_skip_by(PlannerInfo* root, RelOptInfo* rel, RestrictInfo* condition) {
  const List* policies = policies_of(root, rel);
  if (policies == NIL) return !may_be_in_barrier_view(root);
  return restriction_is_securely_promotable(condition, rel) &&
         std::ranges::any_of(items<Expr>(policies),
                             [=](Expr* policy) { return is_same_condition(policy, condition->clause); });
}

Skipping estimate_skipping(PlannerInfo* root, RelOptInfo* rel) {
  Skipping skipping;
  List* tested = NIL;
  for (RestrictInfo* restriction : items<RestrictInfo>(rel->baserestrictinfo)) {
    if (restriction->pseudoconstant) continue;
    const auto test = may_skip_by(root, rel, restriction) ? as_encoded_test(restriction) : std::nullopt;
    if (!test) {
      skipping.other_conditions = lappend(skipping.other_conditions, restriction->clause);
      continue;
    }
    tested = lappend(tested, restriction);
    skipping.fraction_read *=
        fraction_read(root, rel, *test, clause_selectivity(root, exec::as_node(restriction), 0, JOIN_INNER, nullptr));
  }
  skipping.selectivity = clauselist_selectivity(root, tested, 0, JOIN_INNER, nullptr);
  skipping.fraction_read = std::max(skipping.fraction_read, skipping.selectivity);
  skipping.encoded_tests = list_length(tested);
  return skipping;
}

}  // namespace colonnade::planner
