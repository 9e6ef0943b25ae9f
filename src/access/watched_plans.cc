#include "access/watched_plans.h"

#include "pg/listed.h"

namespace colonnade::access {
namespace {

struct WatchedPlan {
  MemoryContext context;
  PlanState* top;
  pg::NodeVisit prepare;
};

bool is_below(MemoryContext context, MemoryContext ancestor) {
  while (context != nullptr && context->parent != ancestor) context = context->parent;
  return context != nullptr;
}

}  // namespace

void watch_plan(PlanState* top, pg::NodeVisit prepare) {
  const PlannedStmt& plan = *top->state->es_plannedstmt;
  MemoryContext context = top->state->es_query_cxt;
  if (pg::visit_all_nodes(top, prepare) && (pg::writes_rows(plan) || plan.rowMarks != NIL))
    pg::Listed<WatchedPlan>::add(context, {context, top, prepare});
}

// A recheck has its memory below its plan's. No other plan may be touched: one that has failed in a cursor is still
// listed, but has lost its tables.
void prepare_recheck(MemoryContext of_scan) {
  for (const WatchedPlan* plan : pg::Listed<WatchedPlan>::all()) {
    if (is_below(of_scan, plan->context)) pg::visit_all_nodes(plan->top, plan->prepare);
  }
}

}  // namespace colonnade::access
