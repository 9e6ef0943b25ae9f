#include "planner/vector/skipping.h"

#include <algorithm>
#include <cmath>

#include "exec/expr/nodes.h"
#include "exec/kernels/comparisons.h"

extern "C" {
#include "catalog/pg_statistic.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"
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

// The conditions that were pushed down into such a view can't be told from its own.
bool may_be_in_barrier_view(const PlannerInfo* root) {
  for (root = root->parent_root; root != nullptr; root = root->parent_root) {
    if (std::ranges::any_of(items<RangeTblEntry>(root->parse->rtable), &RangeTblEntry::security_barrier)) return true;
  }
  return false;
}

}  // namespace

bool hides_rows(const PlannerInfo* root, const RelOptInfo* rel) {
  return rel->baserestrict_min_security < root->qual_security_level || may_be_in_barrier_view(root);
}

bool may_skip_by(const PlannerInfo* root, RelOptInfo* rel, RestrictInfo* condition) {
  const bool is_of_policy = condition->security_level < root->qual_security_level;
  return is_of_policy ? restriction_is_securely_promotable(condition, rel) : !hides_rows(root, rel);
}

std::optional<double> correlation_of(PlannerInfo* root, Expr* column) {
  VariableStatData statistics;
  examine_variable(root, exec::as_node(column), 0, &statistics);
  std::optional<double> correlation;
  AttStatsSlot slot;
  if (HeapTupleIsValid(statistics.statsTuple) &&
      get_attstatsslot(&slot, statistics.statsTuple, STATISTIC_KIND_CORRELATION, InvalidOid, ATTSTATSSLOT_NUMBERS)) {
    if (slot.nnumbers > 0) correlation = slot.numbers[0];
    free_attstatsslot(&slot);
  }
  ReleaseVariableStats(statistics);
  return correlation;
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
