#include "planner/estimate/columns.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "exec/expr/nodes.h"
#include "exec/kernels/calendar.h"
#include "pg/boundary.h"
#include "pg/own_functions.h"
#include "planner/estimate/sampling.h"
#include "planner/estimate/statistics_row.h"
#include "planner/vector/planning.h"
#include "vector/keys/comparison.h"

extern "C" {
#include "access/htup_details.h"
#include "catalog/pg_statistic.h"
#include "catalog/pg_type_d.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"
}

namespace colonnade::planner {
namespace {

using exec::as_node;
using exec::items;

get_relation_stats_hook_type next_hook = nullptr;

// Calls `read(slot)` if the column has statistics of this kind.
template <class Read>
void read_statistics(PlannerInfo* root, Expr* column, int kind, int parts, Read read) {
  VariableStatData statistics;
  examine_variable(root, as_node(column), 0, &statistics);
  AttStatsSlot slot;
  if (HeapTupleIsValid(statistics.statsTuple) &&
      get_attstatsslot(&slot, statistics.statsTuple, kind, InvalidOid, parts)) {
    read(slot);
    free_attstatsslot(&slot);
  }
  ReleaseVariableStats(statistics);
}

std::optional<ValueRange> range_between(Datum a, Datum b, Oid type) {
  constexpr auto kTypes = std::to_array<Oid>({INT2OID, INT4OID, INT8OID, DATEOID, TIMESTAMPOID, TIMESTAMPTZOID});
  if (std::ranges::count(kTypes, type) == 0) return std::nullopt;
  const double unit = type == DATEOID ? exec::kDay : 1;
  const auto [low, high] = std::minmax({DatumGetInt64(a), DatumGetInt64(b)});
  return {{unit * static_cast<double>(low), unit * static_cast<double>(high)}};
}

// Null unless the entry is a subquery or a CTE that has been planned.
PlannerInfo* planner_of(const PlannerInfo* root, int index) {
  const RangeTblEntry& entry = *root->simple_rte_array[index];
  if (entry.rtekind == RTE_CTE && !entry.self_reference)
    return items<PlannerInfo>(root->glob->subroots)[plan_id_of_cte(root, entry) - 1];
  const RelOptInfo* rel = root->simple_rel_array[index];
  return entry.rtekind == RTE_SUBQUERY && !entry.security_barrier && rel != nullptr ? rel->subroot : nullptr;
}

double distinct_values(PlannerInfo* root, Expr* value, int& visits_left);

// The branches of a UNION ALL are taken to have the same values, but for those that are constants. 0 if unknown.
double distinct_values_of_output(PlannerInfo* root, int index, AttrNumber number, int& visits_left) {
  if (--visits_left < 0) return 0;
  if (root->simple_rte_array[index]->inh) {
    double constants = 0;
    double most = 0;
    for (const AppendRelInfo* branch : items<AppendRelInfo>(root->append_rel_list)) {
      if (static_cast<int>(branch->parent_relid) != index) continue;
      const double own = distinct_values(root, items<Expr>(branch->translated_vars)[number - 1], visits_left);
      if (own == 0) return 0;
      own == 1 ? ++constants : most = std::max(most, own);
    }
    return constants + most;
  }
  PlannerInfo* inner = planner_of(root, index);
  if (inner == nullptr || inner->parse->setOperations != nullptr || inner->parse->commandType != CMD_SELECT ||
      inner->parse->groupingSets != NIL)
    return 0;
  return distinct_values(inner, get_tle_by_resno(inner->parse->targetList, number)->expr, visits_left);
}

// A condition on the column alone leaves as great a share of its values as of the rows.
double share_of_values_left(PlannerInfo* root, Var* column) {
  List* conditions = NIL;
  const auto is_other = [column](Node* node) {
    return IsA(node, Var) && castNode(Var, node)->varattno != column->varattno;
  };
  for (RestrictInfo* condition : items<RestrictInfo>(root->simple_rel_array[column->varno]->baserestrictinfo)) {
    if (!exec::any_node(condition->clause, is_other)) conditions = lappend(conditions, condition);
  }
  return clauselist_selectivity(root, conditions, 0, JOIN_INNER, nullptr);
}

// 0 if unknown.
double distinct_values(PlannerInfo* root, Expr* value, int& visits_left) {
  if (value == nullptr) return 0;
  value = exec::without_relabeling(value);
  if (IsA(value, Const)) return 1;
  if (!IsA(value, Var)) return 0;
  Var* column = castNode(Var, value);
  if (column->varattno <= 0 || column->varlevelsup > 0 || root->simple_rel_array[column->varno] == nullptr) return 0;
  if (root->simple_rte_array[column->varno]->rtekind != RTE_RELATION)
    return distinct_values_of_output(root, column->varno, column->varattno, visits_left);
  VariableStatData statistics;
  examine_variable(root, as_node(column), 0, &statistics);
  bool is_guess = false;
  const double all = get_variable_numdistinct(&statistics, &is_guess);
  ReleaseVariableStats(statistics);
  if (is_guess) return 0;
  return clamp_row_est(std::min(all * share_of_values_left(root, column), statistics.rel->rows));
}

// Null where PostgreSQL knows as much, or nobody knows.
HeapTuple statistics_of_output(PlannerInfo* root, const RelOptInfo& rel, AttrNumber number) {
  const auto index = static_cast<int>(rel.relid);
  // PostgreSQL looks through a plain subquery, and knows that a single key is unique.
  if (const PlannerInfo* inner = root->simple_rte_array[index]->inh ? nullptr : planner_of(root, index)) {
    const int keys = list_length(inner->parse->groupClause) + list_length(inner->parse->distinctClause);
    if (keys == 1 || (keys == 0 && inner->append_rel_list == NIL)) return nullptr;
  }
  int visits_left = 64;  // A chain of CTEs can have more ways through it than could ever be followed.
  const double distinct = distinct_values_of_output(root, index, number, visits_left);
  if (distinct == 0) return nullptr;
  return row_of_statistics(
      {.stanullfrac = DEFAULT_UNK_SEL,
       .stadistinct = static_cast<float>(rel.tuples > 0 ? std::min(distinct, rel.tuples) : distinct)});
}

// PostgreSQL would take it for 200 values, and so for few lookups.
bool is_series(const RangeTblEntry& entry) {
  Node* call = list_length(entry.functions) == 1 ? linitial_node(RangeTblFunction, entry.functions)->funcexpr : nullptr;
  const Oid function = call != nullptr && IsA(call, FuncExpr) ? castNode(FuncExpr, call)->funcid : InvalidOid;
  return pg::built_in_name(function) == "generate_series";
}

bool supply_statistics(PlannerInfo* root, RangeTblEntry* entry, AttrNumber number, VariableStatData* statistics) {
  if (next_hook != nullptr && next_hook(root, entry, number, statistics)) return true;
  if (number <= 0) return false;
  HeapTuple row = nullptr;
  if (entry->rtekind == RTE_RELATION) {
    // For an index's column, some callers leave all of `statistics` unset.
    for (int i = -1; (i = bms_next_member(root->all_baserels, i)) >= 0;) {
      if (root->simple_rte_array[i] == entry) row = sampled_statistics(root, *root->simple_rel_array[i], number);
    }
  } else if ((entry->rtekind == RTE_SUBQUERY || entry->rtekind == RTE_CTE) && planning().has_vector_scan) {
    // Where PostgreSQL has looked through a subquery, `statistics` is about that.
    const RelOptInfo* rel = statistics->rel;
    if (rel != nullptr && std::cmp_less(rel->relid, root->simple_rel_array_size) &&
        root->simple_rte_array[rel->relid] == entry)
      row = statistics_of_output(root, *rel, number);
  } else if (planning().has_vector_scan && is_series(*entry)) {
    row = row_of_statistics({.stadistinct = -1});
  }
  if (row == nullptr) return false;
  statistics->statsTuple = row;
  statistics->freefunc = heap_freetuple;
  if (entry->rtekind == RTE_RELATION) statistics->acl_ok = true;
  return true;
}

}  // namespace

std::optional<double> correlation_of(PlannerInfo* root, Expr* column) {
  std::optional<double> correlation;
  read_statistics(root, column, STATISTIC_KIND_CORRELATION, ATTSTATSSLOT_NUMBERS, [&](const AttStatsSlot& slot) {
    if (slot.nnumbers > 0) correlation = slot.numbers[0];
  });
  return correlation;
}

bool rises_with_rows(PlannerInfo* root, Expr* column) {
  constexpr double kLeastCorrelation = 0.98;
  return correlation_of(root, column).value_or(0) >= kLeastCorrelation;
}

std::optional<ValueRange> range_of(PlannerInfo* root, Expr* column) {
  std::optional<ValueRange> range;
  read_statistics(root, column, STATISTIC_KIND_HISTOGRAM, ATTSTATSSLOT_VALUES, [&](const AttStatsSlot& slot) {
    range = range_between(slot.values[0], slot.values[slot.nvalues - 1], slot.valuetype);
  });
  return range;
}

std::optional<double> densest_span_of(PlannerInfo* root, Expr* column) {
  std::optional<double> span;
  read_statistics(root, column, STATISTIC_KIND_HISTOGRAM, ATTSTATSSLOT_VALUES, [&](const AttStatsSlot& slot) {
    for (int i = 1; i < slot.nvalues; ++i) {
      if (const auto bucket = range_between(slot.values[i - 1], slot.values[i], slot.valuetype))
        span = std::min(span.value_or(HUGE_VAL), (bucket->high - bucket->low) * (slot.nvalues - 1));
    }
  });
  return span;
}

std::optional<ValueRange> range_of_series(PlannerInfo* root, const RelOptInfo& rel) {
  const List* functions = rel.rtekind == RTE_FUNCTION ? root->simple_rte_array[rel.relid]->functions : NIL;
  Node* call = list_length(functions) == 1 ? items<RangeTblFunction>(functions)[0]->funcexpr : nullptr;
  if (call == nullptr || !IsA(call, FuncExpr) ||
      !builtin_name(castNode(FuncExpr, call)->funcid).starts_with("generate_series"))
    return std::nullopt;
  const auto end = [&](int i) {
    return estimate_expression_value(root, items<Node>(castNode(FuncExpr, call)->args)[i]);
  };
  const std::array ends{end(0), end(1)};
  if (std::ranges::any_of(ends, [](Node* node) { return !IsA(node, Const) || castNode(Const, node)->constisnull; }))
    return std::nullopt;
  return range_between(castNode(Const, ends[0])->constvalue, castNode(Const, ends[1])->constvalue, exprType(ends[0]));
}

int plan_id_of_cte(const PlannerInfo* root, const RangeTblEntry& entry) {
  const PlannerInfo* owner = root;
  for (Index level = 0; level < entry.ctelevelsup; ++level) owner = owner->parent_root;
  const auto ctes = items<CommonTableExpr>(owner->parse->cteList);
  const auto found =
      std::ranges::find_if(ctes, [&](const CommonTableExpr* cte) { return strcmp(cte->ctename, entry.ctename) == 0; });
  return list_nth_int(owner->cte_plan_ids, static_cast<int>(found - ctes.begin()));
}

void install_statistics() {
  install_sampling();
  next_hook = std::exchange(get_relation_stats_hook, kCallback<supply_statistics>);
}

}  // namespace colonnade::planner
