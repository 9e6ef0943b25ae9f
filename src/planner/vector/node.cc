#include "planner/vector/node.h"

#include "pg/boundary.h"
#include "pg/memory.h"
#include "pg/version/differences.h"
#include "planner/vector/explainer.h"
#include "planner/vector/planning.h"
#include "vector/malloc_keep.h"

extern "C" {
#include "executor/executor.h"
#include "nodes/makefuncs.h"
}

namespace colonnade::planner {
namespace {

const CustomScan& plan_of(const CustomScanState* node) {
  return *reinterpret_cast<const CustomScan*>(node->ss.ps.plan);
}
const NodeKind& kind_of(const CustomScanState* node) { return *static_cast<const NodeKind*>(plan_of(node).methods); }
exec::Driver& driver_of(CustomScanState* node) { return *reinterpret_cast<exec::DriverState*>(node)->driver; }

// A substitute has an outer plan instead.
std::span<PlanState* const> children_of(CustomScanState* node) {
  if (outerPlanState(node) != nullptr) return {&outerPlanState(node), 1};
  return items<PlanState>(node->custom_ps);
}

Plan* make_plan(PlannerInfo* root, RelOptInfo* /*rel*/, CustomPath* path, List* targets, List* clauses,
                List* children) {
  const auto* kind = static_cast<const NodeKind*>(path->methods);
  CustomScan* plan = makeNode(CustomScan);
  plan->scan.plan.targetlist = targets;
  plan->flags = path->flags;
  plan->custom_plans = children;
  plan->methods = kind;
  kind->steps.plan(root, *path, clauses, *plan);
  planning().has_vector_plan = true;
  return &plan->scan.plan;
}

// The executor's methods are ordinary C++.
void begin(CustomScanState* node, EState* executor, int flags) {
  const CustomScan& plan = plan_of(node);
  pg_call([&] {
    // Children are read once and forwards, whatever is asked of this node.
    const int child_flags = flags & ~(EXEC_FLAG_REWIND | EXEC_FLAG_BACKWARD | EXEC_FLAG_MARK);
    outerPlanState(node) = ExecInitNode(outerPlan(&plan), executor, child_flags);
    for (Plan* child : items<Plan>(plan.custom_plans)) {
      node->custom_ps = lappend(node->custom_ps, ExecInitNode(child, executor, child_flags));
    }
    exec::watch_demand(executor);
    ExecInitExprList(plan.custom_exprs, &node->ss.ps);  // Checks the permissions on their functions.
    exec::forget_repeated_subqueries(node->ss.ps);
  });
  auto* owner = pg_call([&] { return pg::make<std::unique_ptr<exec::Driver>>(executor->es_query_cxt); });
  exec::Driver& driver = *(*owner = std::make_unique<exec::Driver>(&node->ss, flags));
  reinterpret_cast<exec::DriverState*>(node)->driver = &driver;
  driver.set_source(kind_of(node).steps.start(driver, plan, children_of(node)));
}

void end(CustomScanState* node) {
  driver_of(node).end();
  for (PlanState* child : children_of(node)) pg_call([child] { ExecEndNode(child); });
}

void rescan(CustomScanState* node) { driver_of(node).rescan(); }

Size shared_size(CustomScanState* node, ParallelContext* context) {
  return driver_of(node).source().shared_size(context->nworkers);
}

void create_shared(CustomScanState* node, ParallelContext* context, void* memory) {
  driver_of(node).create_shared(memory, context);
}

void reset_shared(CustomScanState* node, ParallelContext* /*context*/, void* /*memory*/) {
  driver_of(node).source().reset_shared();
}

void attach_shared(CustomScanState* node, shm_toc* /*contents*/, void* memory) {
  start_heap_in_huge_pages();
  driver_of(node).source().attach_shared(memory);
}

void detach_shared(CustomScanState* node) { driver_of(node).detach_shared(); }

void explain(CustomScanState* node, List* ancestors, ExplainState* state) {
  Explainer out(driver_of(node), ancestors, state);
  if (const auto own = kind_of(node).steps.explain) own(driver_of(node), plan_of(node), out);
  out.resources(children_of(node));
  out.row_by_row();
}

const CustomExecMethods kExecutorMethods{
    .CustomName = "Colonnade",
    .BeginCustomScan = kCallback<begin>,
    .ExecCustomScan = exec::run_driver,
    .EndCustomScan = kCallback<end>,
    .ReScanCustomScan = kCallback<rescan>,
    .EstimateDSMCustomScan = kCallback<shared_size>,
    .InitializeDSMCustomScan = kCallback<create_shared>,
    .ReInitializeDSMCustomScan = kCallback<reset_shared>,
    .InitializeWorkerCustomScan = kCallback<attach_shared>,
    .ShutdownCustomScan = kCallback<detach_shared>,
    .ExplainCustomScan = kCallback<explain>,
};

uint64_t rows_taken(const CustomScanState& node, const PlanState& child, uint64_t rows) {
  const bool reads_first = reinterpret_cast<const exec::DriverState&>(node).driver->source().reads_first(child);
  return reads_first || rows == pg::kEveryRow ? pg::kEveryRow : 0;
}

Node* make_state(CustomScan* /*plan*/) {
  auto* node = reinterpret_cast<exec::DriverState*>(newNode(sizeof(exec::DriverState), T_CustomScanState));
  node->base.methods = &kExecutorMethods;
  return as_node(node);
}

}  // namespace

NodeKind::NodeKind(const char* name, Steps steps) noexcept
    : CustomPathMethods{name, kCallback<make_plan>}, CustomScanMethods{name, kCallback<make_state>}, steps(steps) {}

void install_vector_nodes() {
  for (const NodeKind* kind : node_kinds()) RegisterCustomScanMethods(kind);
  pg::declare_demand(kExecutorMethods, rows_taken);
  exec::install_demand();
}

bool is_vector_path(const Path* path) {
  return IsA(path, CustomPath) &&
         reinterpret_cast<const CustomPath*>(path)->methods->PlanCustomPath == kCallback<make_plan>;
}

bool is_vector_plan(const Plan* plan) {
  return IsA(plan, CustomScan) &&
         reinterpret_cast<const CustomScan*>(plan)->methods->CreateCustomScanState == kCallback<make_state>;
}

CustomPath* make_path(const NodeKind& kind, RelOptInfo* rel, PathTarget* target, List* children, List* details) {
  CustomPath* custom = makeNode(CustomPath);
  custom->flags = CUSTOMPATH_SUPPORT_PROJECTION;
  custom->custom_paths = children;
  custom->custom_private = details;
  custom->methods = &kind;
  Path& path = custom->path;
  path.pathtype = T_CustomScan;
  path.parent = rel;
  path.pathtarget = target;
  path.parallel_safe = rel->consider_parallel;
  for (const Path* child : items<Path>(children)) {
    path.parallel_safe = path.parallel_safe && child->parallel_safe;
    pg::inherit_disabled_nodes(path, *child);
  }
  if (children != NIL) path.parallel_workers = items<Path>(children)[0]->parallel_workers;
  return custom;
}

}  // namespace colonnade::planner
