// PostgreSQL's own path for the windows says which there are, in which order, and what each step must return. Windows
// that one sort can serve become one node.

#include "exec/aggregate/aggregate_function.h"
#include "exec/window/window.h"
#include "planner/estimate/groups.h"
#include "planner/vector/cost.h"
#include "planner/vector/explainer.h"
#include "planner/vector/ordering.h"
#include "planner/vector/project_node.h"
#include "planner/vector/sort_node.h"
#include "planner/vector/window_calls.h"

extern "C" {
#include "catalog/pg_collation_d.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/tlist.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"
}

namespace colonnade::planner {

extern const NodeKind kWindowNode;

namespace {

struct WindowDetails {
  exec::WindowPlan plan;
  List* calls;
  List* inputs;
  List* conditions;

  auto fields() { return std::tie(plan, calls, inputs, conditions); }
};

// In nanoseconds.
constexpr double kStartupTime = 50'000;
constexpr double kFunctionTime = 5;
constexpr double kLeastRows = 1000;

// What one node does.
struct Step {
  const WindowClause* first;  // It has the longest order.
  PathTarget* target;
  pg::Array<exec::FramePlan> frames;
  List* calls = NIL;
  List* inputs = NIL;

  List* key_clauses() const { return list_concat_copy(first->partitionClause, first->orderClause); }
};

struct Windows {
  RelOptInfo* rel;
  pg::Array<Step> steps;
  List* conditions = NIL;  // PostgreSQL stops where one fails, and has dropped it from the query above.
};

// From the first to run to the last.
List* stock_windows_of(Path* path) {
  List* windows = NIL;
  while (IsA(path, WindowAggPath) || IsA(path, SortPath) || IsA(path, IncrementalSortPath)) {
    if (IsA(path, WindowAggPath)) windows = lcons(path, windows);
    path =
        IsA(path, WindowAggPath) ? castNode(WindowAggPath, path)->subpath : reinterpret_cast<SortPath*>(path)->subpath;
  }
  return windows;
}

bool shares_sort(const WindowClause& first, const WindowClause& later) {
  return equal(first.partitionClause, later.partitionClause) &&
         equal(list_copy_head(first.orderClause, list_length(later.orderClause)), later.orderClause);
}

// False if one of its calls has no vector form.
bool add_window(PlannerInfo* root, Windows& windows, const WindowAggPath& stock, List* columns, bool may_stop_early) {
  const WindowClause& window = *stock.winclause;
  if (windows.steps.empty() || !shares_sort(*windows.steps.back().first, window)) windows.steps.push_back({&window});
  Step& step = windows.steps.back();
  step.target = stock.path.pathtarget;
  // Where the planner has simplified a frame that no function uses, it has left the offsets behind.
  step.inputs =
      lappend(step.inputs, (window.frameOptions & FRAMEOPTION_START_OFFSET) != 0 ? window.startOffset : nullptr);
  step.inputs = lappend(step.inputs, (window.frameOptions & FRAMEOPTION_END_OFFSET) != 0 ? window.endOffset : nullptr);
  if (contain_subplans(as_node(step.inputs))) return false;
  const int earlier_calls = list_length(step.calls);
  for (WindowFunc* call :
       items<WindowFunc>(find_window_functions(as_node(step.target->exprs), list_length(root->parse->windowClause))
                             ->windowFuncs[window.winref])) {
    if (list_member(step.calls, call)) continue;
    if (!has_vector_form(root, *call, window, columns, may_stop_early)) return false;
    step.calls = lappend(step.calls, call);
    step.inputs = list_concat(step.inputs, exec::AggregateFunction::inputs_of(as_aggregate_call(*call)));
  }
  const int key_count = list_length(window.partitionClause) + list_length(window.orderClause);
  step.frames.push_back({window.frameOptions, key_count, list_length(step.calls) - earlier_calls,
                         window.startInRangeFunc, window.endInRangeFunc, window.inRangeColl});
  return static_cast<size_t>(key_count) < exec::Ties::kMaxKeys;
}

// Partitions need only be told apart, which for most collations their bytes do. False if a key can't be hashed.
bool prepare_for_hashing(std::span<exec::SortKey> keys, const PathTarget* target) {
  for (exec::SortKey& key : keys) {
    if (!Equality::supports(get_equality_op_for_ordering_op(key.op, nullptr),
                            exprType(items<Node>(target->exprs)[key.column])))
      return false;
    if (Collation::of(key.collation).deterministic) key.collation = C_COLLATION_OID;
    key.only_groups = true;
  }
  return !keys.empty();
}

// Null if it can't be done that way.
Path* make_window_path(PlannerInfo* root, const Windows& windows, const Step& step, Path* input, bool splits_by_hash) {
  const auto keys = sort_keys_of(step.key_clauses(), input->pathtarget);
  if (!keys) return nullptr;
  const int partition_keys = list_length(step.first->partitionClause);
  splits_by_hash = splits_by_hash && prepare_for_hashing(keys->first(partition_keys), input->pathtarget);
  const bool is_partial = input->parallel_workers > 0;
  if (is_partial && !splits_by_hash) return nullptr;

  List* conditions = &step == &windows.steps.back() ? windows.conditions : NIL;
  const double selectivity = conditions == NIL ? 1 : DEFAULT_INEQ_SEL;
  const double rows = input->rows * selectivity;
  const bool has_one_order = windows.steps.size() == 1 && step.frames.size() == 1 && step.first->orderClause != NIL;
  const uint32_t wanted = has_one_order ? rows_wanted_by(conditions, step.calls) : 0;
  const auto dropping = wanted > 0
                            ? estimate_first_rows(root, *input, {*keys, static_cast<uint32_t>(partition_keys), wanted})
                            : std::nullopt;
  const auto [rows_left, dropping_cost] = dropping.value_or(Dropping{input->rows, 0});

  const WindowDetails details{
      {*keys, partition_keys, splits_by_hash, step.frames, dropping ? wanted : 0}, step.calls, step.inputs, conditions};
  CustomPath* path = make_path(kWindowNode, windows.rel, step.target, list_of({input}), pack(details));
  path->path.parallel_aware = path->path.parallel_safe = is_partial;
  if (!splits_by_hash)
    path->path.pathkeys = make_pathkeys_for_sortclauses(root, step.key_clauses(), root->processed_tlist);

  List* partition_expressions = NIL;
  for (const exec::SortKey& key : keys->first(partition_keys))
    partition_expressions = lappend(partition_expressions, list_nth(input->pathtarget->exprs, key.column));
  const double processes = parallel_divisor(input->parallel_workers);
  const double parts = splits_by_hash
                           ? std::min<double>(exec::PartitionStore::kPartitions,
                                              estimate_groups(root, partition_expressions, input->rows * processes))
                           : 1;
  const Cost splitting = splits_by_hash ? rows_left * exchange_cost(*input->pathtarget) : 0;
  const Cost computing = rows_left * (nanoseconds(kFunctionTime * list_length(step.calls)) +
                                      expression_cost(root, list_of({step.inputs, conditions})));
  const double imbalance = processes / std::min(processes, parts);
  const Cost sorting = sorting_cost(*input, keys->size(), std::max(parts / processes, 1.0)) * rows_left / input->rows;
  set_costs(path, std::min(rows, rows_left),
            cost_as_input(root, input) + nanoseconds(kStartupTime) + dropping_cost + splitting + imbalance * sorting,
            imbalance * computing);
  return &path->path;
}

Path* with_arguments(PlannerInfo* root, RelOptInfo* rel, const Step& step, Path* input) {
  PathTarget* target = copy_pathtarget(input->pathtarget);
  add_new_columns_to_pathtarget(target, long_arguments_of(root, step.calls));
  if (list_length(target->exprs) > list_length(input->pathtarget->exprs))
    input = &create_projection_path(root, input->parent, input, set_pathtarget_cost_width(root, target))->path;
  return with_vector_projection(root, rel, input);
}

Path* make_window_paths(PlannerInfo* root, const Windows& windows, Path* path, bool splits_by_hash) {
  for (const Step& step : windows.steps) {
    if (path != nullptr)
      path = make_window_path(root, windows, step, with_arguments(root, windows.rel, step, path), splits_by_hash);
  }
  return path;
}

// Without partitions, PostgreSQL's node stops after the last rank that is wanted, though its cost doesn't say so. Null
// unless that is early, and some input needs no sort.
Path* stopping_path(PlannerInfo* root, const WindowAggPath& stock, const Step& step, const RelOptInfo* input) {
  constexpr double kEarly = 0.02;
  const double share = rows_wanted_by(stock.runCondition, step.calls) / stock.path.rows;
  if (step.first->partitionClause != NIL || share == 0 || share > kEarly) return nullptr;
  Path* sorted = get_cheapest_path_for_pathkeys(input->pathlist, root->window_pathkeys, nullptr, STARTUP_COST, false);
  if (sorted == nullptr) return nullptr;
  WindowAggPath* path = create_windowagg_path(root, stock.path.parent, sorted, stock.path.pathtarget, step.calls,
                                              stock.runCondition, stock.winclause, stock.qual, true);
  path->path.total_cost = path->path.startup_cost + share * (path->path.total_cost - path->path.startup_cost);
  path->path.rows = clamp_row_est(share * stock.path.rows);
  return &path->path;
}

void offer_windows(PlannerInfo* root, UpperRelationKind stage, RelOptInfo* input, RelOptInfo* output, void* /*extra*/) {
  if (stage != UPPERREL_WINDOW || !enable_sort || output->pathlist == NIL) return;
  Path* stock = items<Path>(output->pathlist)[0];
  Path* whole = cheapest_whole_input(root, input);
  if (whole == nullptr || whole->rows < kLeastRows || !IsA(stock, WindowAggPath)) return;
  List* columns = whole->pathtarget->exprs;
  if (!can_be_scanned(list_concat_copy(columns, stock->pathtarget->exprs))) return;
  // Volatile outputs would be computed in another order, and not for the row at which a condition stops a partition.
  if (has_effects(root, stock->pathtarget->exprs)) return;

  const PathTarget* stock_target = stock->pathtarget;
  Windows windows{output};
  const auto stock_windows = items<WindowAggPath>(stock_windows_of(stock));
  for (const WindowAggPath* window : stock_windows)
    windows.conditions = list_concat(windows.conditions, window->runCondition);
  const bool may_stop_early = windows.conditions != NIL ||
                              (root->tuple_fraction > 0 && pathkeys_contained_in(root->sort_pathkeys, stock->pathkeys));
  for (const WindowAggPath* window : stock_windows) {
    if (!add_window(root, windows, *window, columns, may_stop_early)) return;
  }

  Path* stopping =
      stock_windows.size() == 1 ? stopping_path(root, *stock_windows[0], windows.steps[0], input) : nullptr;
  List* paths = NIL;
  for (const bool splits_by_hash : {false, true}) {
    if (Path* serial = make_window_paths(root, windows, whole, splits_by_hash)) paths = lappend(paths, serial);
  }
  if (paths != NIL) drop_underpriced(root, output->pathlist, *cheapest_input(root, paths), cost_as_input(root, whole));
  // The Gather has a path of its own, since a list of paths frees those that it rejects.
  const bool may_share =
      input->consider_parallel && !root->parse->hasTargetSRFs &&
      is_safe_when_shared(root, list_of({stock_target->exprs, root->parse->windowClause, windows.conditions}));
  Path* part = may_share ? cheapest_input(root, input->partial_pathlist) : nullptr;
  if (Path* partial = make_window_paths(root, windows, part, true)) {
    output->consider_parallel = true;
    double rows = partial->rows * parallel_divisor(partial->parallel_workers);
    paths = lappend(paths, create_gather_path(root, output, partial, partial->pathtarget, nullptr, &rows));
    add_partial_path(output, make_window_paths(root, windows, part, true));
  }
  if (stopping != nullptr) paths = lappend(paths, stopping);
  for (Path* path : items<Path>(paths)) add_path(output, path);
}

void plan_window(PlannerInfo* /*root*/, const CustomPath& path, List* /*clauses*/, CustomScan& plan) {
  const auto details = details_of<WindowDetails>(path);
  extend_scan_tuple(plan, list_concat(output_expressions(plan, 0), details.calls));
  plan.custom_exprs = details.inputs;
  plan.scan.plan.qual = details.conditions;
  plan.custom_private = pack(details.plan);
}

void revise_windows(PlannedStmt& statement, bool /*may_substitute*/) { disguise_window_calls(statement); }

std::unique_ptr<exec::Operator> start_window(exec::Driver& driver, const CustomScan& plan,
                                             std::span<PlanState* const> children) {
  return std::make_unique<exec::Window>(driver, children[0], plan_details<exec::WindowPlan>(plan));
}

void explain_window(exec::Driver& /*driver*/, const CustomScan& plan, Explainer& out) {
  const auto window = plan_details<exec::WindowPlan>(plan);
  std::vector<std::string> keys;
  for (const exec::SortKey& key : window.keys.first(window.partition_key_count))
    keys.push_back(out.column_text(key.column));
  out.list("Partition Key", keys);
  explain_sort_keys(window.keys.subspan(window.partition_key_count), out);
  if (window.wanted_rows > 0) out.text("First Rows", std::to_string(window.wanted_rows));
}

}  // namespace

const NodeKind kWindowNode("ColonnadeWindow", {.offer_upper = offer_windows,
                                               .plan = plan_window,
                                               .revise = revise_windows,
                                               .start = start_window,
                                               .explain = explain_window});

}  // namespace colonnade::planner
