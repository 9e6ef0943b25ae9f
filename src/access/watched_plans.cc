#include "access/watched_plans.h"

#include <utility>

#include "access/slot.h"
#include "pg/listed.h"

namespace colonnade::access {
namespace {

struct WatchedPlan {
  PlanState* top;
  pg::NodeVisit prepare;
};

uint64_t slots_seen = 0;

}  // namespace

void watch_plan(PlanState* top, pg::NodeVisit prepare) {
  const PlannedStmt& plan = *top->state->es_plannedstmt;
  if (pg::visit_all_nodes(top, prepare) && (pg::writes_rows(plan) || plan.rowMarks != NIL))
    pg::Listed<WatchedPlan>::add(top->state->es_query_cxt, {top, prepare});
}

void prepare_new_parts_of_plans() {
  if (std::exchange(slots_seen, slots_made()) == slots_made()) return;
  for (const WatchedPlan* plan : pg::Listed<WatchedPlan>::all()) pg::visit_all_nodes(plan->top, plan->prepare);
}

}  // namespace colonnade::access
