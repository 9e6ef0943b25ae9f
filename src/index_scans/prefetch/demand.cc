#include "index_scans/prefetch/demand.h"

#include "pg/listed.h"

extern "C" {
#include "nodes/nodeFuncs.h"
}

namespace colonnade::index_scans {
namespace {

struct KnownPlan {
  PlanState* top;
  uint64_t rows_wanted = 0;
};

KnownPlan* find_plan(const EState* executor) {
  for (KnownPlan* plan : pg::Listed<KnownPlan>::all()) {
    if (plan->top->state == executor) return plan;
  }
  return nullptr;
}

struct Search {
  const PlanState* sought;
  pg::Array<const PlanState*> path;  // Upwards.
};

bool find_path(PlanState* node, void* context) {
  auto& search = *static_cast<Search*>(context);
  if (node != search.sought && !planstate_tree_walker_impl(node, find_path, context)) return false;
  search.path.push_back(node);
  return true;
}

}  // namespace

void remember_plan(const QueryDesc& query) {
  pg::Listed<KnownPlan>::add(query.estate->es_query_cxt, {query.planstate});
}

void note_run(const QueryDesc& query, uint64_t count) {
  if (KnownPlan* plan = find_plan(query.estate)) plan->rows_wanted = pg::rows_of_run(count);
}

uint64_t rows_wanted_from(const PlanState& node) {
  const KnownPlan* plan = find_plan(node.state);
  Search search{.sought = &node};
  if (plan == nullptr || !find_path(plan->top, &search)) return 0;
  uint64_t rows = plan->rows_wanted;
  for (size_t level = search.path.size() - 1; level > 0; --level)
    rows = pg::rows_taken(*search.path[level], *search.path[level - 1], rows);
  search.path.release();
  return rows;
}

}  // namespace colonnade::index_scans
