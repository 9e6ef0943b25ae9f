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

// In a column's words. 0 unless they rise with the table's rows, and have enough values to fill the partitions evenly.
// A stretch has few rows even of a large table, since a join may pass only one part of it.
double width_of_stretch(PlannerInfo* root, Var* column) {
  constexpr double kPartitions = exec::PartitionStore::kPartitions;
  constexpr double kLeastValues = 4 * kPartitions;
  constexpr double kMostRows = 40'000;
  const bool is_of_relation = column->varno > 0 && column->varno < root->simple_rel_array_size;
  const RelOptInfo* table = is_of_relation ? root->simple_rel_array[column->varno] : nullptr;
  if (table == nullptr || table->rows <= 0 || !rises_with_rows(root, &column->xpr)) return 0;
  const double all_rows = std::max(table->tuples, table->rows);
  const double values = estimate_num_groups(root, list_of({column}), table->rows, nullptr, nullptr);
  if (values * table->rows / all_rows < kLeastValues) return 0;
  const double span = densest_span_of(root, &column->xpr).value_or(0);
  const double unit = getBaseType(column->vartype) == DATEOID ? exec::kDay : 1;
  return span / unit * std::min(table->rows / kPartitions, kMostRows) / all_rows;
}

}  // namespace

exec::AggregatePlan::Stretches stretches_for(PlannerInfo* root, List* keys, double groups) {
  constexpr double kLeastGroups = 8'000;
  constexpr long kMostBits = 62;
  for (int key = 0; groups >= kLeastGroups && key < list_length(keys); ++key) {
    Node* value = items<Node>(keys)[key];
    const double width = IsA(value, Var) ? width_of_stretch(root, castNode(Var, value)) : 0;
    if (width >= 1) return {key, static_cast<int>(std::min(std::lround(std::log2(width)), kMostBits))};
  }
  return {};
}

}  // namespace colonnade::planner
