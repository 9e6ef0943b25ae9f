#include "planner/vector/planning.h"

#include "pg/boundary.h"
#include "planner/subquery/decorrelation.h"
#include "planner/vector/node.h"
#include "planner/vector/substitution.h"

extern "C" {
#include "jit/jit.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"
#include "utils/guc.h"
}

namespace colonnade::planner {
namespace {

bool vectorize = true;
Planning current;

planner_hook_type next_planner = nullptr;
set_rel_pathlist_hook_type next_scan_hook = nullptr;
set_join_pathlist_hook_type next_join_hook = nullptr;
create_upper_paths_hook_type next_upper_hook = nullptr;

bool is_for_cursor(int options) { return (options & (CURSOR_OPT_FAST_PLAN | CURSOR_OPT_SCROLL)) != 0; }

struct Outcome {
  PlannedStmt* plan;
  Planning planning;
};

// Not server-style: planning can nest, and the outer state must come back after an error too.
Outcome plan_as_written(Query* query, const char* text, int options, ParamListInfo parameters) {
  const struct Restore {
    Planning outer = std::exchange(current, {});
    ~Restore() { current = outer; }
  } restore;
  current.is_cursor = is_for_cursor(options);
  PlannedStmt* plan = pg_call(
      [&] { return (next_planner != nullptr ? next_planner : standard_planner)(query, text, options, parameters); });
  if (current.has_vector_plan) {
    plan->jitFlags = PGJIT_NONE;  // Compiling would take longer than the little that is left to the interpreter.
    // A cursor can move backwards over a Sort, and locked rows may be checked again.
    if (!current.is_cursor && plan->rowMarks == NIL) pg_call([plan] { substitute_vector_nodes(*plan); });
  }
  return {plan, current};
}

PlannedStmt* plan_statement(Query* query, const char* text, int options, ParamListInfo parameters) {
  // A cursor over a join could not serve WHERE CURRENT OF.
  Query* with_joins = vectorize && !is_for_cursor(options) ? with_subqueries_as_joins(query) : nullptr;
  const Outcome written = plan_as_written(query, text, options, parameters);
  if (with_joins == nullptr || !written.planning.has_vector_scan) return written.plan;
  const Outcome joined = plan_as_written(with_joins, text, options, parameters);
  const bool is_cheaper = joined.plan->planTree->total_cost < written.plan->planTree->total_cost;
  return is_cheaper && joined.planning.has_vector_plan ? joined.plan : written.plan;
}

// Rows that are changed or locked may be checked again, which only PostgreSQL's nodes can do.
bool only_reads(const PlannerInfo* root) {
  const CmdType command = root->parse->commandType;
  return (command == CMD_SELECT || command == CMD_INSERT) && root->rowMarks == NIL;
}

void add_scan_paths(PlannerInfo* root, RelOptInfo* rel, Index index, RangeTblEntry* table) {
  if (next_scan_hook != nullptr) next_scan_hook(root, rel, index, table);
  if (vectorize && only_reads(root)) offer_scan(root, rel, table);
}

void add_join_paths(PlannerInfo* root, RelOptInfo* joined, RelOptInfo* outer, RelOptInfo* inner, JoinType type,
                    JoinPathExtraData* extra) {
  if (next_join_hook != nullptr) next_join_hook(root, joined, outer, inner, type, extra);
  if (current.has_vector_scan && only_reads(root)) offer_join(root, joined, outer, inner, type, *extra);
}

void add_upper_paths(PlannerInfo* root, UpperRelationKind stage, RelOptInfo* input, RelOptInfo* output, void* extra) {
  if (next_upper_hook != nullptr) next_upper_hook(root, stage, input, output, extra);
  if (!current.has_vector_scan || !only_reads(root) || root->parse->hasTargetSRFs || IS_OTHER_REL(output)) return;
  if (stage == UPPERREL_GROUP_AGG) offer_aggregate(root, input, output, *static_cast<GroupPathExtraData*>(extra));
  if (stage == UPPERREL_DISTINCT) offer_distinct(root, input, output);
  if (stage == UPPERREL_ORDERED) offer_top_n(root, input, output);
}

}  // namespace

Planning& planning() { return current; }

void install_vector_plans() {
  DefineCustomBoolVariable("colonnade.vectorize", "Lets the planner use vector nodes for colonnade tables.", nullptr,
                           &vectorize, true, PGC_USERSET, GUC_EXPLAIN, nullptr, nullptr, nullptr);
  install_vector_nodes();
  next_planner = std::exchange(planner_hook, kCallback<plan_statement>);
  next_scan_hook = std::exchange(set_rel_pathlist_hook, kCallback<add_scan_paths>);
  next_join_hook = std::exchange(set_join_pathlist_hook, kCallback<add_join_paths>);
  next_upper_hook = std::exchange(create_upper_paths_hook, kCallback<add_upper_paths>);
}

}  // namespace colonnade::planner
