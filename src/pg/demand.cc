#include "pg/demand.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace colonnade::pg {
namespace {

std::vector<std::pair<const CustomExecMethods*, CustomDemand>> custom_kinds;

template <class T>
const T& as(const PlanState& node) {
  return reinterpret_cast<const T&>(node);
}

// Before the node's first row, its count reads as 0.
uint64_t rows_under_limit(const LimitState& limit, uint64_t rows) {
  if (limit.limitCount != nullptr && !limit.noCount) rows = std::min<uint64_t>(rows, limit.count);
  return rows == kEveryRow ? rows : rows + limit.offset;
}

bool stops_at_first_match(const JoinState& join) { return join.single_match || join.jointype == JOIN_ANTI; }

bool is_subquery(const PlanState& parent, const PlanState& child) {
  for (const List* subqueries : {parent.initPlan, parent.subPlan}) {
    for (int i = 0; i < list_length(subqueries); ++i) {
      if (list_nth_node(SubPlanState, subqueries, i)->planstate == &child) return true;
    }
  }
  return false;
}

}  // namespace

uint64_t rows_taken(const PlanState& parent, const PlanState& child, uint64_t rows) {
  if (is_subquery(parent, child)) return 0;
  const uint64_t all_or_unknown = rows == kEveryRow ? rows : 0;
  const bool is_outer = &child == parent.lefttree;
  switch (nodeTag(&parent)) {
    case T_HashState:
    case T_SortState: return kEveryRow;
    case T_AggState: {
      const AggStrategy strategy = as<AggState>(parent).aggstrategy;
      return strategy == AGG_PLAIN || strategy == AGG_HASHED ? kEveryRow : rows;
    }
    case T_LimitState: return rows_under_limit(as<LimitState>(parent), rows);
    case T_GroupState:
    case T_IncrementalSortState:
    case T_LockRowsState:
    case T_MaterialState:
    case T_MemoizeState:
    case T_ModifyTableState:
    case T_ResultState:
    case T_SubqueryScanState:
    case T_UniqueState: return rows;
    case T_AppendState:
    case T_GatherMergeState:
    case T_GatherState:
    case T_MergeAppendState:
    case T_ProjectSetState:
    case T_RecursiveUnionState: return all_or_unknown;
    case T_HashJoinState: return is_outer ? all_or_unknown : kEveryRow;
    case T_NestLoopState: return is_outer || !stops_at_first_match(as<JoinState>(parent)) ? all_or_unknown : 0;
    case T_SetOpState: return is_outer ? all_or_unknown : 0;
    case T_WindowAggState: return as<WindowAggState>(parent).runcondition == nullptr ? all_or_unknown : 0;
    case T_CustomScanState:
      for (const auto& [kind, demand] : custom_kinds) {
        if (kind == as<CustomScanState>(parent).methods) return demand(as<CustomScanState>(parent), child, rows);
      }
      return 0;
    default: return 0;
  }
}

void declare_demand(const CustomExecMethods& kind, CustomDemand demand) { custom_kinds.emplace_back(&kind, demand); }

}  // namespace colonnade::pg
