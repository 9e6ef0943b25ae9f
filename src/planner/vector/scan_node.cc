#include "planner/vector/scan_node.h"

#include <algorithm>

#include "access/table_size.h"
#include "access/table_source.h"
#include "exec/scan/recheck_source.h"
#include "exec/scan/table_scan.h"
#include "pg/boundary.h"
#include "pg/table_kind.h"
#include "pg/version/differences.h"
#include "planner/vector/cost.h"
#include "planner/vector/explainer.h"
#include "planner/vector/keyed_indexes.h"
#include "planner/vector/node.h"
#include "planner/vector/planning.h"
#include "planner/vector/skipping.h"

extern "C" {
#include "access/sysattr.h"
#include "access/table.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/plancat.h"
#include "optimizer/restrictinfo.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
}

namespace colonnade::planner {

extern const NodeKind kScanNode;

namespace {

// In nanoseconds.
constexpr double kStartupTime = 10'000;
constexpr double kRowTime = 0.2;
constexpr double kEncodedTestTime = 0.5;
constexpr double kVectorTime = 400;  // To reach one column of a vector.
constexpr double kWordTime = 0.3;
constexpr double kBytesTimePerByte = 0.4;
constexpr double kPickFactor = 16;
constexpr double kFetchTime = 150;
constexpr double kFetchTimePerColumn = 50;
// A page cost includes going through the page's rows, which is counted apart here.
constexpr double kPageCostShare = 0.25;

// A cursor over a plain scan can move backwards.
bool may_be_under_cursor(const PlannerInfo* root) {
  const Query& query = *root->parse;
  return planning().is_cursor && !query.hasAggs && query.groupClause == NIL && query.distinctClause == NIL &&
         root->sort_pathkeys == NIL && bms_membership(root->all_baserels) != BMS_MULTIPLE;
}

// The planner takes a new table for a few thousand rows. Changes to a small one, such as a queue, come too often to
// pay for a vector node's start each time.
bool is_small_change(const PlannerInfo* root, Oid id) {
  if (!changes_rows(root)) return false;
  Relation table = table_open(id, NoLock);
  const bool is_small = access::is_nearly_empty(table);
  table_close(table, NoLock);
  return is_small;
}

// Offset by FirstLowInvalidHeapAttributeNumber.
Bitmapset* attributes_in(void* expressions, const RelOptInfo* rel) {
  Bitmapset* attributes = nullptr;
  pull_varattnos(as_node(expressions), rel->relid, &attributes);
  return attributes;
}

// What the scan returns, but for the two columns by which a statement finds a row again to change or recheck it.
List* other_than_identity(const PlannerInfo* root, const RelOptInfo* rel) {
  List* others = NIL;
  for (Node* output : items<Node>(rel->reltarget->exprs)) {
    const AttrNumber number = IsA(output, Var) && changes_rows(root) ? castNode(Var, output)->varattno : 0;
    if (number != SelfItemPointerAttributeNumber && number != TableOidAttributeNumber) others = lappend(others, output);
  }
  return others;
}

struct ColumnCosts {
  int count = 0;
  double width = 0;
  double decode_time = 0;
};

ColumnCosts costs_of(const Bitmapset* attributes, const RelOptInfo* rel, Oid table) {
  ColumnCosts costs;
  for (int member = -1; (member = bms_next_member(attributes, member)) >= 0;) {
    const auto number = static_cast<AttrNumber>(member + FirstLowInvalidHeapAttributeNumber);
    int32 width = rel->attr_widths[number - rel->min_attr];
    if (width <= 0) width = get_attavgwidth(table, number);
    if (width <= 0) width = get_typavgwidth(get_atttype(table, number), -1);
    ++costs.count;
    costs.width += width;
    costs.decode_time += std::max(kWordTime, (width - 8) * kBytesTimePerByte);
  }
  return costs;
}

// PostgreSQL prices each fetch as a read from disk. Where an index finds few rows, it wins whatever that price says.
bool index_is_faster(const RelOptInfo* rel, int columns, Cost scan_cost) {
  return std::ranges::any_of(items<Path>(rel->pathlist), [&](Path* path) {
    if (path->param_info != nullptr || pg::disabled_nodes_of(*path) > 0) return false;
    Path* index = IsA(path, BitmapHeapPath) ? castNode(BitmapHeapPath, path)->bitmapqual : path;
    if (index == path && (!IsA(path, IndexPath) || castNode(IndexPath, path)->indexclauses == NIL)) return false;
    Cost index_cost = 0;
    Selectivity fraction = 1;
    cost_bitmap_tree_node(index, &index_cost, &fraction);
    return fraction * rel->tuples * nanoseconds(kFetchTime + columns * kFetchTimePerColumn) < scan_cost;
  });
}

CustomPath* make_table_path(RelOptInfo* rel, Cost work, int workers) {
  CustomPath* path = make_scan_path(kScanNode, rel, nanoseconds(kStartupTime), work, workers);
  if (!enable_seqscan) pg::disable(path->path);
  return path;
}

void plan_scan(PlannerInfo* root, const CustomPath& path, List* clauses, CustomScan& plan) {
  RelOptInfo* rel = path.path.parent;
  plan.scan.scanrelid = rel->relid;
  exec::ScanPlan details = plan_conditions(root, rel, clauses, plan);
  details.indexes = keyed_indexes_of(*rel);
  const double microseconds = (path.path.total_cost - path.path.startup_cost) / nanoseconds(1000) * kLeastShareRead;
  details.expected_microseconds = static_cast<int>(std::min<double>(microseconds, INT32_MAX));
  plan.custom_private = pack(details);
}

std::unique_ptr<exec::Operator> start_scan(exec::Driver& driver, const CustomScan& plan,
                                           std::span<PlanState* const> /*children*/) {
  const auto open_table = [&](const std::vector<int>& columns) {
    ScanState& node = driver.node();
    if (auto row = exec::recheck_source(node, columns)) return row;
    return access::table_source(node.ss_currentRelation, node.ps.state->es_snapshot, columns);
  };
  return std::make_unique<exec::TableScan>(driver, plan_details<exec::ScanPlan>(plan), open_table);
}

void explain_scan(exec::Driver& driver, const CustomScan& plan, Explainer& out) {
  explain_columns(driver, out);
  const auto& scan = static_cast<const exec::TableScan&>(driver.source());
  std::vector<std::string> indexes;
  for (const Oid index : scan.usable_indexes())
    indexes.emplace_back(pg_call([index] { return quote_identifier(get_rel_name(index)); }));
  out.list("Indexes for Keys", indexes);
  if (!indexes.empty()) out.total("Rows Found by Index", exec::Counter::kRowsFoundByIndex);
  out.total("Vectors Read", exec::Counter::kVectorsRead);
  out.total("Vectors Skipped", exec::Counter::kVectorsSkipped);
  if (scan.is_offered_summaries()) out.total("Vectors Summarized", exec::Counter::kVectorsSummarized);
  out.total("Unsealed Rows", exec::Counter::kUnsealedRows);
  if (plan_details<exec::ScanPlan>(plan).hides_rows) out.conceal_values();
}

void offer_scan(PlannerInfo* root, RelOptInfo* rel, RangeTblEntry* table) {
  if (table->rtekind != RTE_RELATION || table->inh || table->tablesample != nullptr || rel->pathlist == NIL) return;
  // The first path is the cheapest. Most short queries leave here.
  const Path* rival = items<Path>(rel->pathlist)[0];
  if (rival->param_info == nullptr && pg::disabled_nodes_of(*rival) == 0 &&
      rival->total_cost < nanoseconds(kStartupTime))
    return;
  if (!bms_is_empty(rel->lateral_relids) || IS_DUMMY_REL(rel)) return;
  if (!pg::is_colonnade(table->relid) || is_small_change(root, table->relid)) return;

  List* conditions = extract_actual_clauses(rel->baserestrictinfo, false);
  if (exec::any_node(conditions, [](Node* node) { return IsA(node, CurrentOfExpr); })) return;
  // Going back, PostgreSQL would test volatile conditions again.
  const bool must_scroll = may_be_under_cursor(root);
  if (must_scroll && (conditions == NIL || has_effects(root, conditions))) return;
  const Bitmapset* tested = attributes_in(conditions, rel);
  const Bitmapset* returned = bms_difference(attributes_in(other_than_identity(root, rel), rel), tested);
  const Bitmapset* used = bms_union(tested, returned);
  if (used != nullptr && bms_next_member(used, -1) + FirstLowInvalidHeapAttributeNumber <= 0) return;
  if (index_is_faster(rel, bms_num_members(used), nanoseconds(kStartupTime + rel->tuples * kRowTime))) return;

  const Skipping skipping = estimate_skipping(root, rel);
  const ColumnCosts tested_costs = costs_of(attributes_in(skipping.other_conditions, rel), rel, table->relid);
  const ColumnCosts returned_costs = costs_of(returned, rel, table->relid);
  const double rows_read = rel->tuples * skipping.fraction_read;
  const auto decoding = [&](double rows, const ColumnCosts& costs) {
    const double vectors = std::min(rows_read / kBatchRows, rows);
    return nanoseconds(vectors * costs.count * kVectorTime +
                       std::min(rows_read, rows * kPickFactor) * costs.decode_time);
  };
  const double rows_tested = rel->tuples * skipping.selectivity;
  // PostgreSQL's scan, which decodes as much and more slowly, is charged the same for any columns.
  const Cost all_decoding = std::min(decoding(rows_tested, tested_costs) + decoding(rel->rows, returned_costs),
                                     rel->tuples * cpu_tuple_cost / 3);
  const Cost computing = nanoseconds(rel->tuples * kRowTime + rows_read * skipping.encoded_tests * kEncodedTestTime) +
                         all_decoding + rows_tested * expression_cost(root, skipping.other_conditions) +
                         rel->rows * expression_cost(root, rel->reltarget->exprs);
  if (index_is_faster(rel, bms_num_members(used), nanoseconds(kStartupTime) + computing)) return;

  // A column that is returned is read only where there are rows.
  const double row_width = std::max(1, get_relation_data_width(table->relid, rel->attr_widths - rel->min_attr));
  const double bytes_read = rows_read * costs_of(tested, rel, table->relid).width +
                            std::min(rows_read, rel->rows * kBatchRows) * returned_costs.width;
  const Cost work = computing + kPageCostShare * seq_page_cost * rel->pages *
                                    std::min(1.0, bytes_read / (row_width * std::max(1.0, rel->tuples)));

  planning().has_vector_scan = true;
  CustomPath* serial = make_table_path(rel, work, 0);
  if (must_scroll) serial->flags |= CUSTOMPATH_SUPPORT_BACKWARD_SCAN;
  // Under a LIMIT the plain scan would win by its start alone, and be slow if its conditions pass fewer rows than
  // expected.
  if (conditions != NIL)
    drop_rivals(rel->pathlist, serial->path, [](const Path& rival, const Path& own) {
      return rival.pathtype == T_SeqScan && rival.total_cost > 2 * own.total_cost;
    });
  add_path(rel, &serial->path);
  if (!rel->consider_parallel) return;
  // The table is far smaller than the work that it means, so workers go by the size that heap would have.
  const double heap_pages = std::max<double>(rel->pages, rel->tuples * (row_width + SizeofHeapTupleHeader) / BLCKSZ);
  const int workers = compute_parallel_worker(rel, heap_pages, -1, max_parallel_workers_per_gather);
  if (workers > 0) add_partial_path(rel, &make_table_path(rel, work, workers)->path);
}

}  // namespace

CustomPath* make_scan_path(const NodeKind& kind, RelOptInfo* rel, Cost startup, Cost work, int workers) {
  CustomPath* path = make_path(kind, rel, rel->reltarget, NIL, NIL);
  path->path.parallel_aware = workers > 0;
  path->path.parallel_workers = workers;
  const double share = 1 / parallel_divisor(workers);
  const Cost workers_start = workers > 0 && rel->reloptkind == RELOPT_BASEREL ? workers_start_cost() : 0;
  set_costs(path, rel->rows * share, startup + rel->baserestrictcost.startup + workers_start, work * share);
  return path;
}

exec::ScanPlan plan_conditions(PlannerInfo* root, RelOptInfo* rel, List* clauses, CustomScan& plan) {
  pg::Array<bool> may_skip;
  for (RestrictInfo* clause : items<RestrictInfo>(clauses)) {
    if (!clause->pseudoconstant) may_skip.push_back(may_skip_by(root, rel, clause));
  }
  plan.scan.plan.qual = extract_actual_clauses(clauses, false);
  return {may_skip, hides_rows(root, rel)};
}

void explain_columns(exec::Driver& driver, Explainer& out) {
  const auto names_of = [&](const std::vector<int>& columns) {
    std::vector<std::string> names;
    for (const int column : columns) {
      const char* name = NameStr(TupleDescAttr(driver.node().ss_ScanTupleSlot->tts_tupleDescriptor, column)->attname);
      names.emplace_back(pg_call([name] { return quote_identifier(name); }));
    }
    return names;
  };
  const auto& scan = static_cast<const exec::TableScan&>(driver.source());
  out.list("Columns", names_of(scan.columns()));
  out.list("Runtime Filters", names_of(scan.runtime_filter_columns()));
}

const NodeKind kScanNode("ColonnadeScan",
                         {.offer_scan = offer_scan, .plan = plan_scan, .start = start_scan, .explain = explain_scan});

}  // namespace colonnade::planner
