#include "exec/node/demand.h"

#include "exec/expr/traits.h"
#include "exec/node/driver.h"
#include "pg/boundary.h"
#include "pg/listed.h"
#include "pg/plan_nodes.h"
#include "pg/version/differences.h"

namespace colonnade::exec {
namespace {

struct WatchedPlan {
  const EState* executor;
  std::optional<bool> all_rows;  // Of the last run.
};

pg::RunHook next_run = nullptr;

WatchedPlan* find_plan(const EState* executor) {
  const auto plans = pg::Listed<WatchedPlan>::all();
  const auto found = std::ranges::find(plans, executor, &WatchedPlan::executor);
  return found == plans.end() ? nullptr : *found;
}

// With an empty inner side, PostgreSQL's hash join stops after one outer row.
bool may_stop_at_first_row(const PlanState& parent, const PlanState& child) {
  if (!IsA(&parent, HashJoinState) || &child != parent.lefttree) return false;
  const JoinType type = reinterpret_cast<const JoinState&>(parent).jointype;
  return type != JOIN_LEFT && type != JOIN_ANTI && type != JOIN_FULL;
}

bool sees_order(PlanState& parent, const PlanState& child, const Demand& on_parent) {
  if (const Driver* driver = Driver::of(&parent)) return driver->source().shows_order(child, on_parent.sees_order);
  return on_parent.sees_order || !(IsA(&parent, AppendState) || IsA(&parent, GatherState));
}

Demand demand_on(const PlanState& input, PlanState& parent, const Demand& on_parent, bool parent_has_effects) {
  const bool is_read_first = pg::rows_taken(parent, input, 0) == pg::kEveryRow;
  // A wait for one row, or an error in writing it, comes before any error in finding the next.
  const bool all_rows = pg::rows_taken(parent, input, on_parent.all_rows ? pg::kEveryRow : 0) == pg::kEveryRow &&
                        !may_stop_at_first_row(parent, input) && !IsA(&parent, ModifyTableState);
  LimitState* limit = IsA(&parent, LimitState) ? castNode(LimitState, &parent) : nullptr;
  const bool effects = parent_has_effects || (on_parent.effects_between_rows && !is_read_first);
  auto* change = IsA(&parent, ModifyTableState) ? castNode(ModifyTableState, &parent) : nullptr;
  return {all_rows, effects, limit, sees_order(parent, input, on_parent), change};
}

class Propagation {
 public:
  explicit Propagation(const EState& executor)
      : plans_(executor.es_plannedstmt->subplans), subqueries_(items<PlanState>(executor.es_subplanstates)) {
    std::uninitialized_value_construct_n(of_subquery_.extend(subqueries_.size()), subqueries_.size());
  }

  // A subquery is planned before all that use it, so by its turn they have all had theirs. But a scan of a recursive
  // query's work table tells of those in its select list only once it has run.
  void run(PlanState* top, Demand demand) {
    visit(top, demand);
    for (size_t i = subqueries_.size(); i-- > 0;) {
      if (subqueries_[i] != nullptr) visit(subqueries_[i], of_subquery_[i].value_or(Demand{}));
    }
    of_subquery_.release();
  }

 private:
  void use_subquery(int id, Demand demand) {
    const Demand others = of_subquery_[id - 1].value_or(demand);
    of_subquery_[id - 1] = {others.all_rows && demand.all_rows,
                            others.effects_between_rows || demand.effects_between_rows};
  }

  void visit(PlanState* node, Demand demand) {
    if (Driver* driver = Driver::of(node)) driver->set_demand(demand);
    const bool has_effects = own_hazard(*node->plan, plans_) == Hazard::kEffects;
    if (const int cte = cte_read_by(*node->plan))
      use_subquery(cte, {demand.all_rows, demand.effects_between_rows || has_effects});
    for (const List* subqueries : {node->initPlan, node->subPlan}) {
      for (const SubPlanState* subquery : items<SubPlanState>(subqueries)) {
        const SubPlan& use = *subquery->subplan;
        const bool takes_all = use.useHashTable || use.subLinkType == ARRAY_SUBLINK;
        if (use.subLinkType != CTE_SUBLINK) use_subquery(use.plan_id, {takes_all, !takes_all});
      }
    }
    pg::for_each_input(node, [&](PlanState* input) { visit(input, demand_on(*input, *node, demand, has_effects)); });
  }

  const List* plans_;
  std::span<PlanState* const> subqueries_;
  pg::Array<std::optional<Demand>> of_subquery_;  // Of all its uses.
};

void run_executor(QueryDesc* query, ScanDirection direction, uint64 count) {
  const bool all_rows = pg::rows_of_run(count) == pg::kEveryRow;
  WatchedPlan* plan = find_plan(query->estate);
  if (plan == nullptr) return next_run(query, direction, count);
  if (std::exchange(plan->all_rows, all_rows) != all_rows)
    Propagation(*query->estate).run(query->planstate, {all_rows, !all_rows});
  dsm_segment* counts = ask_workers_for_counts(*query);
  next_run(query, direction, count);
  if (counts != nullptr) collect_counts(*query, counts);
}

}  // namespace

void watch_demand(EState* executor) {
  if (find_plan(executor) == nullptr) pg::Listed<WatchedPlan>::add(executor->es_query_cxt, {executor});
}

void install_demand() { next_run = pg::install_run_hook<kCallback<run_executor>>(); }

}  // namespace colonnade::exec
