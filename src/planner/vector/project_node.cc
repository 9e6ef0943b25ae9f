#include "planner/vector/project_node.h"

#include "exec/node/gate.h"
#include "planner/vector/cost.h"
#include "planner/vector/explainer.h"
#include "planner/vector/node.h"

namespace colonnade::planner {
namespace {

void plan_project(PlannerInfo* /*root*/, const CustomPath& /*path*/, List* /*clauses*/, CustomScan& plan) {
  extend_scan_tuple(plan, output_expressions(plan, 0));
}

std::unique_ptr<exec::Operator> start_project(exec::Driver& driver, const CustomScan& plan,
                                              std::span<PlanState* const> children) {
  if (plan.custom_exprs != NIL) return std::make_unique<exec::Gate>(driver, children[0]);
  return std::make_unique<exec::Input>(driver, children[0], exec::columns_of(driver.own_expressions()));
}

void explain_project(exec::Driver& /*driver*/, const CustomScan& plan, Explainer& out) {
  out.conditions("One-Time Filter", plan.custom_exprs);
}

}  // namespace

extern const NodeKind kProjectNode("ColonnadeProject",
                                   {.plan = plan_project, .start = start_project, .explain = explain_project});

Path* with_vector_projection(PlannerInfo* root, RelOptInfo* consumer, Path* input) {
  if (!IsA(input, ProjectionPath) || !yields_batches(input)) return input;
  const ProjectionPath* projection = castNode(ProjectionPath, input);
  if (projection->dummypp || !can_be_scanned(projection->subpath->pathtarget->exprs)) return input;
  CustomPath* path = make_path(kProjectNode, consumer, input->pathtarget, list_of({projection->subpath}), NIL);
  path->path.parallel_safe = input->parallel_safe;
  set_costs(path, input->rows, input->startup_cost, cost_as_input(root, input) - input->startup_cost);
  return &path->path;
}

}  // namespace colonnade::planner
