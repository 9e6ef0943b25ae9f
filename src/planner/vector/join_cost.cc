#include "planner/vector/join_cost.h"

#include <algorithm>
#include <cmath>

#include "planner/estimate/columns.h"
#include "planner/vector/cost.h"
#include "planner/vector/join_node.h"
#include "planner/vector/keyed_indexes.h"
#include "planner/vector/node.h"
#include "planner/vector/skipping.h"

extern "C" {
#include "optimizer/optimizer.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "utils/selfuncs.h"
}

namespace colonnade::planner {
namespace {

using Expected = exec::JoinPlan::Expected;

// In nanoseconds for each row.
constexpr double kBuildTime = 4;
constexpr double kLargeBuildTime = 8;  // For fresh memory, and cache misses.
constexpr double kBuildTimePerByte = 0.1;
constexpr double kProbeTime = 2;
constexpr double kKeyFilterTime = 1;
constexpr double kColumnTime = 300;  // For a row that an index has found.
constexpr double kCacheMissTime = 3;
constexpr double kPairTime = 1.5;
constexpr double kSpillTime = 6;
constexpr double kRangeSortTime = 20;
constexpr double kBandSortTime = 15;
constexpr double kSearchStepTime = 1;
constexpr double kSharingPerSetup = 0.1;  // The processes wait for each other.
constexpr double kCachedRows = 100'000;
constexpr double kTableBytesPerRow = 40;

double table_bytes(const RelOptInfo& build) { return build.rows * (build.reltarget->width + kTableBytesPerRow); }

// For each probe row.
double rows_with_equal_keys(PlannerInfo* root, List* keys, const RelOptInfo* probe, const RelOptInfo* build) {
  SpecialJoinInfo as_inner;
  init_dummy_sjinfo(&as_inner, probe->relids, build->relids);
  return build->rows * clauselist_selectivity(root, keys, 0, JOIN_INNER, &as_inner);
}

// Of finding and testing the pairs, for one process's probe rows and results.
Cost matching_cost(PlannerInfo* root, const Join& join, const Path* probe, const RelOptInfo* build, double results) {
  constexpr double kBoundSelectivity = 1.0 / 3;
  const Cost each_pair = nanoseconds(kPairTime) + expression_cost(root, list_of({join.conditions, join.filters}));
  if (join.conditions == NIL) return results * each_pair;
  const double with_equal_keys = rows_with_equal_keys(root, join.key_restrictions, probe->parent, build);
  const auto bounds = static_cast<double>(join.ranges.bounds.size());
  double candidates = with_equal_keys * std::pow(kBoundSelectivity, bounds);
  // The first candidate is then a match.
  if (exec::JoinRules::of(join.type)->only_filters() && bounds >= list_length(join.conditions))
    candidates = std::min(candidates, 1.0);
  return probe->rows * nanoseconds(bounds * kSearchStepTime * std::log2(1 + with_equal_keys)) +
         std::max(results, probe->rows * candidates) * each_pair;
}

// What the probe side's scan can do once it has the table's keys.
struct Filtering {
  double share_passed = 1;
  Cost by_index = HUGE_VAL;  // Of finding the rows that way.
};

Filtering filtering_of(PlannerInfo* root, const Join& join, const Path& probe, const RelOptInfo& build) {
  const RelOptInfo& table = *probe.parent;
  Filtering filtering;
  if (!IS_SIMPLE_REL(&table) || table.rtekind != RTE_RELATION || !yields_batches(&probe) ||
      exec::JoinRules::of(join.type)->unmatched_probe_rows || hides_rows(root, probe.parent))
    return filtering;
  List* conditions = extract_actual_clauses(table.baserestrictinfo, false);
  for (int i = 0; i < list_length(join.keys); ++i) {
    const OpExpr* key = items<OpExpr>(join.keys)[i];
    const auto comparison = Comparison::of_operator(key->opno);
    Node* column = items<Node>(key->args)[0];
    if (!IsA(column, Var) || !comparison || comparison->domain != Domain::kInteger) continue;
    const bool is_all = list_length(join.keys) == 1 && join.conditions == NIL && join.type == JOIN_INNER;
    const double share =
        is_all ? join.rel->rows / table.rows
               : rows_with_equal_keys(root, list_of({list_nth(join.key_restrictions, i)}), &table, &build);
    filtering.share_passed = std::min(filtering.share_passed, share);
    if (std::ranges::count(keyed_indexes_of(table), castNode(Var, column)->varattno - 1, &exec::KeyedIndex::column) ==
        0)
      continue;
    const double rows = share * table.tuples;
    const double in_order = std::pow(correlation_of(root, &castNode(Var, column)->xpr).value_or(0), 2);
    const double vectors = std::min(rows, build.rows) * in_order + rows * (1 - in_order);
    const double each_vector = KeyLookup::kVectorTime + kColumnTime * list_length(probe.pathtarget->exprs);
    filtering.by_index = std::min(filtering.by_index, nanoseconds(build.rows * KeyLookup::kKeyTime +
                                                                  vectors * each_vector + rows * KeyLookup::kRowTime) +
                                                          rows * expression_cost(root, conditions));
  }
  const bool can_fail =
      filtering.share_passed < 1 && exec::hazard_of(conditions, root->glob->subplans) >= exec::Hazard::kErrors;
  return can_fail ? Filtering{} : filtering;
}

int most_copied_rows(const Path& probe, const Path& build) {
  constexpr double kCopyingPerExchange = 1.2;  // For one row.
  const Cost each_row = kCopyingPerExchange * std::max(probe.parallel_workers, 1) * exchange_cost(*build.pathtarget);
  return static_cast<int>(
      std::min<double>(probe.parent->rows * exchange_cost(*probe.pathtarget) / each_row, INT32_MAX));
}

// A column that the expression is made of and that rises with the input's rows, or null. The join itself finds out
// whether the expression keeps that order.
Node* rising_column(PlannerInfo* root, Expr* key, const Path* input) {
  const RelOptInfo* table = ordering_table(input);
  Node* column = nullptr;
  const auto rises = [&](Node* node) {
    return IsA(node, Var) && std::cmp_equal(castNode(Var, node)->varno, table->relid) &&
           rises_with_rows(root, reinterpret_cast<Expr*>(column = node));
  };
  return table != nullptr && exec::any_node(key, rises) ? column : nullptr;
}

// Each value must have few build rows. And build rows in no order are sorted a memoryful at a time, of which each band
// reads some.
bool suits_bands(PlannerInfo* root, const OpExpr& key, const Path* probe, const Path* build) {
  constexpr double kMostRowsPerValue = 16'000;
  constexpr double kMostMemoryfuls = 8;
  const auto comparison = Comparison::of_operator(key.opno);
  const auto operands = items<Expr>(key.args);
  Node* column =
      comparison && comparison->domain == Domain::kInteger ? rising_column(root, operands[0], probe) : nullptr;
  if (column == nullptr) return false;
  const RelOptInfo& rows = *build->parent;
  const double values = estimate_num_groups(root, list_of({column}), ordering_table(probe)->rows, nullptr, nullptr);
  return rows.rows <= kMostRowsPerValue * values &&
         (table_bytes(rows) <= kMostMemoryfuls * static_cast<double>(get_hash_memory_limit()) ||
          rising_column(root, operands[1], build) != nullptr);
}

}  // namespace

bool fits_in_memory(const RelOptInfo* build) {
  return table_bytes(*build) <= static_cast<double>(get_hash_memory_limit());
}

int band_key_of(PlannerInfo* root, List* keys, const Path* probe, const Path* build) {
  const auto all = items<OpExpr>(keys);
  const auto found =
      std::ranges::find_if(all, [&](const OpExpr* key) { return suits_bands(root, *key, probe, build); });
  return found == all.end() ? -1 : static_cast<int>(found - all.begin());
}

exec::JoinPlan plan_of_join(PlannerInfo* root, const Join& join, const Path* probe, const Path* build,
                            bool shares_build) {
  const RelOptInfo* build_rel = build->parent;
  exec::JoinPlan plan{join.type, list_length(join.keys), join.ranges.bounds, build->parallel_workers > 0,
                      most_copied_rows(*probe, *build)};
  if (join.keys == NIL || (fits_in_memory(build_rel) && (!shares_build || build_rel->rows <= plan.most_copied_rows)))
    return plan;
  plan.band_key = band_key_of(root, join.keys, probe, build);
  plan.expected = plan.may_use_bands() ? Expected::kBands : Expected::kPartitions;
  return plan;
}

// Buckets of time often cover little of a table, and each of its rows falls in one at most.
void estimate_buckets(PlannerInfo* root, Join& join, const RelOptInfo* probe, const RelOptInfo* build) {
  const auto operands = items<Expr>(join.ranges.operands);
  if (operands.size() != 4 || !equal(operands[0], operands[2]) || (join.type != JOIN_INNER && join.type != JOIN_RIGHT))
    return;
  const auto buckets = range_of_series(root, *build);
  const auto values = buckets ? range_of(root, operands[0]) : std::nullopt;
  if (!values) return;
  const double last_bucket = (buckets->high - buckets->low) / std::max(build->rows - 1, 1.0);
  const double share = std::max(values->share_within({buckets->low, buckets->high + last_bucket}),
                                build->rows / std::max(probe->rows, build->rows));
  const double in_order = std::pow(correlation_of(root, operands[0]).value_or(0), 4);
  join.share_read = in_order * share + (1 - in_order);
  join.rel->rows = clamp_row_est(std::min(join.rel->rows, share * probe->rows));
}

void set_join_costs(PlannerInfo* root, const Join& join, const exec::JoinPlan& plan, const Path* probe,
                    const Path* build, CustomPath* path) {
  const RelOptInfo* build_rel = build->parent;
  const bool shares_build = path->path.parallel_aware;
  const bool fits = fits_in_memory(build_rel);
  const bool is_partitioned = shares_build && plan.expected == Expected::kPartitions;
  const bool is_banded = plan.expected == Expected::kBands;
  const bool is_split = is_partitioned || is_banded;
  const double table_rows =
      build_rel->rows / (is_split && shares_build ? parallel_divisor(probe->parallel_workers) : 1);
  const double largeness =
      std::min(1.0, build_rel->rows / (is_split ? exec::PartitionStore::kPartitions : 1) / kCachedRows);
  const Cost key_cost = expression_cost(root, join.keys) + nanoseconds(fits || is_split ? 0 : kSpillTime);
  const auto exchanging = [](const Path* side) { return side->rows * exchange_cost(*side->pathtarget); };

  const double build_time = kBuildTime + kLargeBuildTime * largeness * largeness +
                            build->pathtarget->width * kBuildTimePerByte +
                            (join.keys == NIL && join.ranges.operands != NIL ? kRangeSortTime : 0);
  Cost building = cost_as_input(root, build) + table_rows * (nanoseconds(build_time) + key_cost);
  if (shares_build) building += kSharingPerSetup * parallel_setup_cost;
  if (shares_build || is_banded) building += exchanging(build);
  if (is_banded && rising_column(root, items<Expr>(items<OpExpr>(join.keys)[plan.band_key]->args)[1], build) == nullptr)
    building += exchanging(build) + build->rows * nanoseconds(kBandSortTime);
  // Both children have been charged for starting the workers.
  if (build->parallel_workers > 0) building -= std::min(build->startup_cost, workers_start_cost());

  const double rows = join.rel->rows * probe->rows / std::max(probe->parent->rows, probe->rows);
  const auto [passed, by_index] = fits && !is_split ? filtering_of(root, join, *probe, *build_rel) : Filtering{};
  constexpr double kReadingPerPassed = 4;
  const Cost reading =
      (cost_as_input(root, probe) - probe->startup_cost) * std::min(1.0, kLeastShareRead + kReadingPerPassed * passed);
  const Cost each_probe = nanoseconds(kProbeTime + kCacheMissTime * largeness) + key_cost;
  const Cost probing = probe->rows * std::min(each_probe, nanoseconds(kKeyFilterTime) + passed * each_probe);
  const Cost finding = is_partitioned ? probing : std::min(reading + probing, by_index);
  set_costs(path, rows, building + probe->startup_cost + (is_partitioned ? reading + exchanging(probe) : 0),
            join.share_read * (finding + matching_cost(root, join, probe, build_rel, rows)));
}

// A loop's time grows with each row that was not expected, and PostgreSQL's other joins take several times what it
// charges for a row. Where they look only a little cheaper, ours is the safer choice. But one that starts early may
// serve a LIMIT.
bool is_risky_join(const Path& rival, const Path& own) {
  constexpr double kFewRows = 10;
  constexpr double kNoticeableTime = 400'000;
  constexpr double kLoopMargin = 0.75;
  constexpr double kOtherMargin = 0.4;
  const bool is_loop = IsA(&rival, NestPath);
  if ((!is_loop && !IsA(&rival, HashPath) && !IsA(&rival, MergePath)) || rival.param_info != nullptr ||
      (own.total_cost < nanoseconds(kNoticeableTime) && own.parallel_workers == 0))
    return false;
  const Path& outer = *reinterpret_cast<const JoinPath&>(rival).outerjoinpath;
  const bool may_serve_limit =
      rival.parent->consider_startup && outer.rows > kFewRows &&
      rival.startup_cost < kOtherMargin * (rival.pathkeys != NIL ? own.total_cost : own.startup_cost);
  return !may_serve_limit && rival.total_cost >= (is_loop ? kLoopMargin : kOtherMargin) * own.total_cost;
}

}  // namespace colonnade::planner
