// The scan of a table that takes cells from a rollup in the place of their rows.
#include "exec/scan/table_scan.h"
#include "pg/table_kind.h"
#include "planner/rollup_match.h"
#include "planner/vector/cost.h"
#include "planner/vector/explainer.h"
#include "planner/vector/planning.h"
#include "planner/vector/scan_node.h"
#include "planner/vector/skipping.h"

extern "C" {
#include "catalog/partition.h"
#include "catalog/pg_type_d.h"
#include "nodes/makefuncs.h"
#include "optimizer/appendinfo.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
}

namespace colonnade::planner {

extern const NodeKind kRollupScanNode;

namespace {

// In nanoseconds.
constexpr double kStartupTime = 5000;
constexpr double kGroupTime = 5000;
constexpr double kValueTime = 0.5;

struct RollupPath {
  rollup::SourcePlan source;
  List* placeholders;
  List* steps;

  auto fields() { return std::tie(source, placeholders, steps); }
};

struct RollupScanPlan {
  exec::ScanPlan scan;
  rollup::SourcePlan source;

  auto fields() { return std::tie(scan, source); }
};

const RollupUse* use_for(const RelOptInfo* rel) {
  const RelOptInfo* table = rel->top_parent != nullptr ? rel->top_parent : rel;
  const auto uses = items<RollupUse>(planning().rollup_uses);
  const auto found = std::ranges::find(uses, table, &RollupUse::table);
  return found == uses.end() ? nullptr : *found;
}

Oid own_index(const RelOptInfo& rel, const RollupUse& use) {
  for (const IndexOptInfo* index : items<IndexOptInfo>(rel.indexlist)) {
    const Oid id = index->indexoid;
    if (is_usable_rollup(*index) &&
        (id == use.index || (get_rel_relispartition(id) && list_member_oid(get_partition_ancestors(id), use.index))))
      return id;
  }
  return InvalidOid;
}

RollupPath details_for(PlannerInfo* root, RelOptInfo* rel, const RollupUse& use, Oid index) {
  const auto translated = [&](List* expressions) {
    return rel->top_parent == nullptr
               ? expressions
               : castNode(List, adjust_appendrel_attrs_multilevel(root, as_node(expressions), rel, rel->top_parent));
  };
  RollupPath details{{index, use.parts}, translated(use.placeholders), translated(use.steps)};
  pg::Array<rollup::Witness> witnesses;
  for (Node* step : items<Node>(details.steps)) {
    witnesses.push_back(use.witnesses[witnesses.size()]);
    witnesses.back().column = items<Var>(pull_var_clause(step, 0))[0]->varattno - 1;
  }
  details.source.witnesses = witnesses;
  return details;
}

void offer_scan(PlannerInfo* root, RelOptInfo* rel, RangeTblEntry* table) {
  const RollupUse* use = use_for(rel);
  if (use == nullptr || rel->pathlist == NIL || IS_DUMMY_REL(rel)) return;
  if (table->inh) rel->rows = std::min(rel->rows, items<Path>(rel->pathlist)[0]->rows);
  const Oid index = table->inh || !pg::is_colonnade(table->relid) ? InvalidOid : own_index(*rel, *use);
  // A barrier view's conditions can't be told from the user's.
  const bool has_policies = planner_rt_fetch(use->table->relid, root)->securityQuals != NIL;
  if (!OidIsValid(index) || (hides_rows(root, rel) && !has_policies && !use->witnesses.empty()) ||
      rel->max_attr + list_length(use->placeholders) > MaxHeapAttributeNumber)
    return;
  const Coverage coverage = Coverage::of(table->relid, index, use->optional_parts);
  if (coverage.cells == 0) return;

  const Skipping skipping = estimate_skipping(root, rel);
  const double share = coverage.share_of(rel->tuples);
  const double rows_read = rel->tuples * share * skipping.fraction_read;
  const Cost work = nanoseconds(coverage.groups * skipping.fraction_read * kGroupTime +
                                rows_read * kValueTime * list_length(rel->reltarget->exprs)) +
                    rows_read * expression_cost(root, skipping.other_conditions);
  const double all_rows = std::exchange(rel->rows, clamp_row_est(rel->rows * share));
  List* details = pack(details_for(root, rel, *use, index));
  const bool is_safe = rel->consider_parallel && is_parallel_safe(root, as_node(use->steps));
  const auto path_for = [&](int workers) {
    CustomPath* path = make_scan_path(kRollupScanNode, rel, nanoseconds(kStartupTime), work, workers);
    path->custom_private = details;
    path->path.parallel_safe = is_safe;
    if (!enable_seqscan) pg::disable(path->path);
    return &path->path;
  };
  planning().has_vector_scan = true;
  const auto is_full_scan = [](const Path& rival, const Path& /*own*/) {
    return rival.pathtype == T_SeqScan || is_vector_path(&rival);
  };
  Path* serial = path_for(0);
  drop_rivals(rel->pathlist, *serial, is_full_scan);
  drop_rivals(rel->partial_pathlist, *serial, is_full_scan);
  add_path(rel, serial);
  // It may turn out that many rows have changed, which only a scan finds out.
  const double heap_pages =
      rel->tuples * std::max(share, 1.0 / 64) * (rel->reltarget->width + SizeofHeapTupleHeader) / BLCKSZ;
  const int workers = is_safe ? compute_parallel_worker(rel, heap_pages, -1, max_parallel_workers_per_gather) : 0;
  if (workers > 0) add_partial_path(rel, path_for(workers));
  if (items<Path>(rel->pathlist)[0] != serial) rel->rows = all_rows;
}

// The scan tuple has each column in the table's own place, and then the parts.
void plan_scan(PlannerInfo* root, const CustomPath& path, List* clauses, CustomScan& plan) {
  RelOptInfo* rel = path.path.parent;
  const auto offered = details_of<RollupPath>(path);
  RollupScanPlan details{plan_conditions(root, rel, clauses, plan), offered.source};
  details.scan.rows_may_vary = true;
  if (details.scan.hides_rows) details.source.is_policy = details.scan.may_skip_by;
  plan.scan.scanrelid = rel->relid;
  plan.custom_private = pack(details);

  Relation table = RelationIdGetRelation(planner_rt_fetch(rel->relid, root)->relid);
  const auto add_column = [&](void* expression) {
    const auto number = AttrNumber(list_length(plan.custom_scan_tlist) + 1);
    plan.custom_scan_tlist =
        lappend(plan.custom_scan_tlist, makeTargetEntry(static_cast<Expr*>(expression), number, nullptr, false));
  };
  for (int i = 0; i < RelationGetNumberOfAttributes(table); ++i) {
    const FormData_pg_attribute& column = *TupleDescAttr(RelationGetDescr(table), i);
    column.attisdropped ? add_column(makeNullConst(INT4OID, -1, InvalidOid))
                        : add_column(makeVar(int(rel->relid), column.attnum, column.atttypid, column.atttypmod,
                                             column.attcollation, 0));
  }
  RelationClose(table);
  for (PlaceHolderVar* part : items<PlaceHolderVar>(offered.placeholders)) {
    add_column(part);
    plan.custom_exprs = lappend(plan.custom_exprs, part->phexpr);
  }
  plan.custom_exprs = list_concat(plan.custom_exprs, offered.steps);
}

// These two are ordinary C++.
std::unique_ptr<exec::Operator> start_scan(exec::Driver& driver, const CustomScan& plan,
                                           std::span<PlanState* const> /*children*/) {
  const auto details = plan_details<RollupScanPlan>(plan);
  return std::make_unique<exec::TableScan>(driver, details.scan, [&](const std::vector<int>& columns) {
    return rollup::rollup_source(driver, details.source, columns);
  });
}

void explain_scan(exec::Driver& /*driver*/, const CustomScan& plan, Explainer& out) {
  const auto details = plan_details<RollupScanPlan>(plan);
  out.text("Rollup", pg_call([&] { return quote_identifier(get_rel_name(details.source.index)); }));
  out.total("Cells Read", exec::Counter::kCellsRead);
  out.total("Rows from Rollup", exec::Counter::kRowsFromRollup);
  out.total("Rows Scanned", exec::Counter::kRowsScanned);
  if (details.scan.hides_rows) out.conceal_values();
}

}  // namespace

const NodeKind kRollupScanNode(
    "ColonnadeRollupScan", {.offer_scan = offer_scan, .plan = plan_scan, .start = start_scan, .explain = explain_scan});

}  // namespace colonnade::planner
