#include "planner/vector/condition_order.h"

#include <algorithm>
#include <tuple>

#include "exec/expr/nodes.h"
#include "pg/memory.h"

extern "C" {
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
}

namespace colonnade::planner {

// Those of row security come first, then the cheap ones, and equals stay as they were written. A condition that is
// leakproof and costs less than ten operators counts as one of row security.
List* in_order_of_evaluation(PlannerInfo* root, List* conditions) {
  if (list_length(conditions) < 2) return conditions;
  struct Rank {
    Index level;
    Cost cost;
    int place;
  };
  pg::Array<Rank> ranks;
  for (Node* condition : exec::items<Node>(conditions)) {
    QualCost cost;
    cost_qual_eval_node(&cost, condition, root);
    const RestrictInfo* restriction = IsA(condition, RestrictInfo) ? castNode(RestrictInfo, condition) : nullptr;
    const bool may_go_first =
        restriction == nullptr || (restriction->leakproof && cost.per_tuple < 10 * cpu_operator_cost);
    ranks.push_back({may_go_first ? 0 : restriction->security_level, cost.per_tuple, static_cast<int>(ranks.size())});
  }
  std::ranges::sort(ranks, {}, [](const Rank& rank) { return std::tuple(rank.level, rank.cost, rank.place); });
  List* sorted = NIL;
  for (const Rank& rank : ranks) sorted = lappend(sorted, list_nth(conditions, rank.place));
  ranks.release();
  return sorted;
}

}  // namespace colonnade::planner
