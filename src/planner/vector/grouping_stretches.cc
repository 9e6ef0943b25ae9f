#include "planner/vector/grouping_stretches.h"

#include <cmath>

#include "exec/kernels/calendar.h"
#include "exec/spill/partition_store.h"
#include "planner/estimate/columns.h"
#include "planner/vector/node.h"

extern "C" {
#include "catalog/pg_type_d.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"
}

namespace colonnade::planner {
namespace {

// How far apart the words of a column's wanted rows are likely to lie. 0 unless they rise with the table's rows, and
// have enough values to fill the partitions evenly.
double span_of(PlannerInfo* root, Var* column) {
  constexpr double kLeastValues = 4 * exec::PartitionStore::kPartitions;
  const RelOptInfo* table =
      column->varno < root->simple_rel_array_size ? root->simple_rel_array[column->varno] : nullptr;
  if (table == nullptr || !rises_with_rows(root, &column->xpr)) return 0;
  const auto middle = middle_half_of(root, &column->xpr);
  if (!middle || table->rows <= 0) return 0;
  const double share = table->rows / std::max(table->tuples, table->rows);
  if (estimate_num_groups(root, list_of({column}), table->rows, nullptr, nullptr) * share < kLeastValues) return 0;
  return share * 2 * (middle->high - middle->low) / (getBaseType(column->vartype) == DATEOID ? exec::kDay : 1);
}

}  // namespace

exec::AggregatePlan::Stretches stretches_for(PlannerInfo* root, List* keys, double groups) {
  constexpr double kLeastGroups = 8'000;
  constexpr double kMostBits = 62;
  for (int key = 0; groups >= kLeastGroups && key < list_length(keys); ++key) {
    Node* value = items<Node>(keys)[key];
    const double span = IsA(value, Var) ? span_of(root, castNode(Var, value)) : 0;
    if (span < exec::PartitionStore::kPartitions) continue;
    return {key, static_cast<int>(std::min(std::ceil(std::log2(span / exec::PartitionStore::kPartitions)), kMostBits))};
  }
  return {};
}

}  // namespace colonnade::planner
