#include "planner/vector/cost.h"

#include "exec/kernels/kernel.h"
#include "pg/version/differences.h"
#include "planner/vector/plan_tree.h"
#include "planner/vector/planning.h"

extern "C" {
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/plancat.h"
#include "optimizer/restrictinfo.h"
}

namespace colonnade::planner {
namespace {

constexpr double kKernelTime = 0.7;
constexpr double kCostlyKernelTime = 4;
// PostgreSQL charges for the operators that its groupings, windows and set operations call, but little for moving,
// hashing and storing each row.
constexpr double kUnderpricing = 4;
constexpr double kHashedRowTime = 60;
constexpr double kUncachedShare = 0.8;  // Of the calls of a correlated subquery, for want of an estimate.

Cost row_handover_cost(double rows) { return rows * cpu_tuple_cost / 2; }

Cost function_cost(PlannerInfo* root, Oid function, Node* call) {
  if (const auto kernel = exec::find_kernel(function))
    return nanoseconds(kernel->costly ? kCostlyKernelTime : kKernelTime);
  QualCost cost{};
  add_function_cost(root, function, call, &cost);
  return cost.per_tuple;
}

// Never more than PostgreSQL would charge, or its own nodes would win with the same work.
Cost node_cost(PlannerInfo* root, Node* node) {
  switch (nodeTag(node)) {
    case T_FuncExpr: return function_cost(root, castNode(FuncExpr, node)->funcid, node);
    case T_OpExpr:
      set_opfuncid(castNode(OpExpr, node));
      return function_cost(root, castNode(OpExpr, node)->opfuncid, node);
    case T_SubPlan: {
      const SubPlan& subquery = *castNode(SubPlan, node);
      return subquery.useHashTable ? nanoseconds(2) : kUncachedShare * subquery.per_call_cost;
    }

    case T_CoerceViaIO: return 2 * cpu_operator_cost;
    case T_ScalarArrayOpExpr:
    case T_CaseWhen: return nanoseconds(2);
    default: return 0;
  }
}

}  // namespace

Cost nanoseconds(double count) { return count * cpu_operator_cost / 5; }

// A subquery in a later arm of an OR runs only for the rows that the earlier ones leave.
Cost expression_cost(PlannerInfo* root, void* expressions) {
  struct Sum {
    PlannerInfo* root;
    Cost cost = 0;

    static bool add(Node* node, void* context) {
      Sum& sum = *static_cast<Sum*>(context);
      if (node == nullptr) return false;
      sum.cost += node_cost(sum.root, node);
      if (!is_orclause(node) || !contain_subplans(node)) return expression_tree_walker_impl(node, add, context);
      double share = 1;
      for (Node* arm : items<Node>(castNode(BoolExpr, node)->args)) {
        sum.cost += share * expression_cost(sum.root, arm);
        share *= 1 - clause_selectivity(sum.root, arm, 0, JOIN_INNER, nullptr);
      }
      return false;
    }
  } sum{root};
  Sum::add(as_node(expressions), &sum);
  return sum.cost;
}

void set_costs(CustomPath* path, double rows, Cost startup, Cost work) {
  path->path.rows = clamp_row_est(rows);
  path->path.startup_cost = startup;
  path->path.total_cost = startup + work + row_handover_cost(path->path.rows);
}

bool yields_batches(const Path* path) {
  if (IsA(path, ProjectionPath)) return yields_batches(reinterpret_cast<const ProjectionPath*>(path)->subpath);
  if (IsA(path, SubqueryScanPath)) return yields_batches(reinterpret_cast<const SubqueryScanPath*>(path)->subpath);
  if (IsA(path, GatherPath)) {
    const Path* below = reinterpret_cast<const GatherPath*>(path)->subpath;
    return yields_batches(below) && equal(below->pathtarget->exprs, path->pathtarget->exprs);
  }
  if (IsA(path, ProjectSetPath)) return yields_batches(reinterpret_cast<const ProjectSetPath*>(path)->subpath);
  if (IsA(path, NestPath)) {
    const JoinPath& loop = reinterpret_cast<const NestPath*>(path)->jpath;
    return loop.innerjoinpath->parent->rtekind == RTE_FUNCTION && loop.innerjoinpath->param_info != nullptr &&
           yields_batches(loop.outerjoinpath);
  }
  if (path->pathtype == T_CteScan) return list_member_ptr(planning().batch_ctes, path->parent);
  if (!IsA(path, AppendPath)) return is_vector_path(path);
  return std::ranges::any_of(items<Path>(reinterpret_cast<const AppendPath*>(path)->subpaths), yields_batches);
}

Cost cost_as_input(PlannerInfo* root, const Path* path) {
  if (!yields_batches(path))
    return path->total_cost + path->rows * nanoseconds(4 + 2 * list_length(path->pathtarget->exprs));
  if (IsA(path, ProjectionPath)) {
    const Path* below = reinterpret_cast<const ProjectionPath*>(path)->subpath;

    return cost_as_input(root, below) + path->rows * expression_cost(root, path->pathtarget->exprs);
  }
  if (IsA(path, SubqueryScanPath)) {
    const Path* below = reinterpret_cast<const SubqueryScanPath*>(path)->subpath;
    return cost_as_input(path->parent->subroot, below) +
           below->rows * expression_cost(root, extract_actual_clauses(path->parent->baserestrictinfo, false));
  }
  if (IsA(path, GatherPath)) {
    return cost_as_input(root, reinterpret_cast<const GatherPath*>(path)->subpath) + parallel_setup_cost +
           path->rows * exchange_cost(*path->pathtarget);
  }
  if (!IsA(path, AppendPath)) return path->total_cost - row_handover_cost(path->rows);
  // An Append charges as much for each row as handing it over costs.
  Cost cost = path->total_cost - row_handover_cost(path->rows);
  const auto* append = reinterpret_cast<const AppendPath*>(path);
  const std::span<Path* const> children = items<Path>(append->subpaths);
  for (size_t i = 0; i < children.size(); ++i) {
    const bool is_shared_out = path->parallel_aware && static_cast<int>(i) < append->first_partial_path;
    cost -=
        (children[i]->total_cost - cost_as_input(root, children[i])) / (is_shared_out ? path->parallel_workers + 1 : 1);
  }
  return std::max(cost, path->startup_cost);
}

Path* cheapest_input(PlannerInfo* root, List* paths, bool must_be_parallel_safe) {
  Path* best = nullptr;
  std::pair<int, Cost> lowest;
  for (Path* path : items<Path>(paths)) {
    if (path->param_info != nullptr || (must_be_parallel_safe && !path->parallel_safe)) continue;
    const std::pair price(pg::disabled_nodes_of(*path), cost_as_input(root, path));
    if (best != nullptr && price >= lowest) continue;
    best = path;
    lowest = price;
  }
  return best;
}

Path* cheapest_whole_input(PlannerInfo* root, RelOptInfo* rel) {
  Path* whole = cheapest_input(root, rel->pathlist);
  Path* part = cheapest_input(root, rel->partial_pathlist);
  if (whole == nullptr || part == nullptr || !yields_batches(part)) return whole;
  Path* gathered = &create_gather_path(root, rel, part, part->pathtarget, nullptr, &whole->rows)->path;
  return cheapest_input(root, list_of({whole, gathered}));
}

Cost exchange_cost(int columns) { return nanoseconds(4 + 2 * columns); }

Cost exchange_cost(const PathTarget& row) {
  constexpr double kTimePerByte = 0.8;
  const int columns = list_length(row.exprs);
  return exchange_cost(columns) + nanoseconds(kTimePerByte * std::max(row.width - 8 * columns, 0));
}

void drop_underpriced(PlannerInfo* root, List*& paths, const Path& own, Cost input_cost) {
  drop_rivals(paths, own, [=](const Path& rival, const Path& ours) {
    const Cost price = root->tuple_fraction > 0 ? rival.startup_cost : rival.total_cost;
    return price + (kUnderpricing - 1) * std::max(price - input_cost, 0.0) >= kClearlyCheaper * ours.total_cost;
  });
}

// PostgreSQL also expects EXISTS to find a row soon, but without an index it reads the whole table for each that it
// doesn't.
Cost full_cost_of(PlannedStmt& statement) {
  const auto scans_for_each_row = [&](Node* node) {
    if (!IsA(node, SubPlan) || castNode(SubPlan, node)->subLinkType != EXISTS_SUBLINK) return false;
    const Plan* subquery = items<Plan>(statement.subplans)[castNode(SubPlan, node)->plan_id - 1];
    return subquery != nullptr && (gives_batches(*subquery) || IsA(subquery, SeqScan));
  };
  const auto is_wide_not_in = [](Node* condition) {
    Node* test = is_notclause(condition) ? as_node(get_notclausearg(condition)) : nullptr;
    return test != nullptr && IsA(test, SubPlan) && list_length(castNode(SubPlan, test)->paramIds) > 1;
  };
  Cost cost = statement.planTree->total_cost;
  for_each_node(statement, [&](Plan* plan) {
    if (IsA(plan, SetOp) || IsA(plan, Agg))
      for_each_child(plan, [&](const Plan* child) { cost += nanoseconds(child->plan_rows * kHashedRowTime); });
    // The planner expects half of the rows to pass.
    if (std::ranges::any_of(items<Node>(plan->qual), is_wide_not_in))
      cost += nanoseconds(2 * plan->plan_rows * kHashedRowTime);
    if (exec::any_node(list_of({plan->targetlist, plan->qual}), scans_for_each_row))
      cost += (kUnderpricing - 1) * plan->total_cost;
  });
  return cost;
}

Cost workers_start_cost() { return 2 * parallel_setup_cost; }

// A vector node's leader has few rows to gather, so it works as much as a worker does.
double parallel_divisor(int workers) { return workers + (workers == 0 || parallel_leader_participation ? 1 : 0); }

}  // namespace colonnade::planner
