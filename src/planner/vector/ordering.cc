#include "planner/vector/ordering.h"

#include <cmath>

#include "planner/estimate/columns.h"
#include "planner/vector/cost.h"
#include "planner/vector/planning.h"
#include "planner/vector/window_calls.h"
#include "vector/sort/radix_sort.h"

extern "C" {
#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "utils/lsyscache.h"
}

namespace colonnade::planner {
namespace {

// Null if the input doesn't lend itself.
Path* sort_path(PlannerInfo* root, RelOptInfo* ordered, Path* input, MakeSortPath make) {
  if (input == nullptr || !yields_batches(input)) return nullptr;
  PathTarget* target = input->pathtarget;
  if (!can_be_scanned(target->exprs) || has_effects(root, target->exprs)) return nullptr;
  const auto keys = sort_keys_of(root->parse->sortClause, target);
  CustomPath* path = keys ? make(root, ordered, input, *keys) : nullptr;
  if (path != nullptr) path->path.pathkeys = root->sort_pathkeys;
  return reinterpret_cast<Path*>(path);
}

void add_ordered_path(PlannerInfo* root, RelOptInfo* ordered, Path* path) {
  PathTarget* target = root->upper_targets[UPPERREL_ORDERED];
  if (!equal(path->pathtarget->exprs, target->exprs)) path = &create_projection_path(root, ordered, path, target)->path;
  add_path(ordered, path);
}

}  // namespace

void offer_sorts(PlannerInfo* root, RelOptInfo* input, RelOptInfo* ordered, MakeSortPath make) {
  // A cursor can move backwards over a Sort.
  if (!enable_sort || root->sort_pathkeys == NIL || planning().is_cursor || root->parse->setOperations != nullptr)
    return;
  // Use the scan below Gather, though it costs more: the top-N threshold, which skips vectors, can't cross Gather.
  if (Path* serial = sort_path(root, ordered, serial_vector_path(root, input), make))
    add_ordered_path(root, ordered, serial);
  if (root->parse->hasWindowFuncs && input->partial_pathlist != NIL &&
      is_safe_when_shared(root, root->upper_targets[UPPERREL_ORDERED]->exprs))
    ordered->consider_parallel = true;
  if (!ordered->consider_parallel) return;
  if (Path* partial = sort_path(root, ordered, cheapest_input(root, input->partial_pathlist), make)) {
    double rows = partial->rows * parallel_divisor(partial->parallel_workers);
    add_ordered_path(
        root, ordered,
        &create_gather_merge_path(root, ordered, partial, partial->pathtarget, root->sort_pathkeys, nullptr, &rows)
             ->path);
  }
}

std::optional<std::span<exec::SortKey>> sort_keys_of(List* clauses, const PathTarget* target) {
  pg::Array<exec::SortKey> keys;
  for (const SortGroupClause* clause : items<SortGroupClause>(clauses)) {
    const int column = column_of(clause, target);
    if (column < 0 || !OidIsValid(clause->sortop)) return std::nullopt;
    keys.push_back({column, clause->sortop, exprCollation(items<Node>(target->exprs)[column]), clause->nulls_first});
  }
  return std::span(keys.begin(), keys.end());
}

Cost sorting_cost(const Path& input, size_t keys, double parts) {
  // In nanoseconds for each row.
  constexpr double kKeyTime = 5;
  constexpr double kColumnTime = 2;
  constexpr double kCachedRows = 30'000;
  constexpr double kBytesPerValue = 8;
  const int columns = list_length(input.pathtarget->exprs);
  const double rows = input.rows / parts;
  const double cache_misses = 1 + std::log2(std::max(rows / kCachedRows, 1.0)) / 3;
  const bool spills =
      rows * (input.pathtarget->width + kBytesPerValue * columns + kSortBytesPerRow) > work_mem * 1024.0;
  return input.rows * (nanoseconds(cache_misses * (kKeyTime * static_cast<double>(keys) + kColumnTime * columns)) +
                       (spills ? 2 * exchange_cost(columns) : 0));
}

void plan_sort(PlannerInfo* /*root*/, const CustomPath& path, List* /*clauses*/, CustomScan& plan) {
  extend_scan_tuple(plan, output_expressions(plan, 0));
  plan.custom_private = path.custom_private;
}

void explain_sort_keys(std::span<const exec::SortKey> keys, const Explainer& out) {
  std::vector<std::string> texts;
  for (const exec::SortKey& key : keys) {
    bool descends = false;
    pg_call([&] { get_equality_op_for_ordering_op(key.op, &descends); });
    std::string text = out.column_text(key.column) + (descends ? " DESC" : "");
    if (key.nulls_first != descends) text += key.nulls_first ? " NULLS FIRST" : " NULLS LAST";
    texts.push_back(text);
  }
  out.list("Sort Key", texts);
}

std::optional<double> stored_correlation(PlannerInfo* root, Expr* key, const Path* input) {
  return IsA(key, Var) && !IS_UPPER_REL(input->parent) ? correlation_of(root, key) : 0;
}

// Without statistics, values are taken to grow with time.
bool first_rows_come_last(std::optional<double> correlation, bool descending) {
  constexpr double kClearCorrelation = 0.3;
  return correlation.value_or(1) * (descending ? 1 : -1) > kClearCorrelation;
}

}  // namespace colonnade::planner
