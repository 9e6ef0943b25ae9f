// The wrapper's own scan, which gives rows one by one. Most queries get a vector scan in its place.
#include "exec/expr/nodes.h"
#include "interchange/scan/file_rows.h"
#include "interchange/wrapper/sampling.h"
#include "interchange/wrapper/table_creation.h"
#include "interchange/wrapper/table_options.h"
#include "pg/memory.h"
#include "pg/version/foreign_path.h"

extern "C" {
#include "access/sysattr.h"
#include "foreign/fdwapi.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/planmain.h"
#include "optimizer/restrictinfo.h"
#include "utils/lsyscache.h"
}

namespace colonnade::interchange {
namespace {

constexpr double kUnknownRows = 100'000;
// For opening files, and for each value, in units of cpu_operator_cost.
constexpr double kStartupCost = 4000;
constexpr double kValueCost = 2;

// Ordinary C++.
void estimate_size(PlannerInfo* root, RelOptInfo* rel, Oid table) {
  if (rel->tuples < 0)
    rel->tuples = clamp_row_est(estimate_rows(target_of_table(table, rel->userid)).value_or(kUnknownRows));
  pg_call([&] { set_baserel_size_estimates(root, rel); });
}

// The next three are server-style.
List* used_columns(const RelOptInfo* rel, Oid table) {
  Bitmapset* used = nullptr;
  pull_varattnos(
      exec::as_node(list_concat_copy(rel->reltarget->exprs, extract_actual_clauses(rel->baserestrictinfo, false))),
      rel->relid, &used);
  const auto uses = [used](int attnum) { return bms_is_member(attnum - FirstLowInvalidHeapAttributeNumber, used); };
  List* columns = NIL;
  for (AttrNumber attnum = 1; attnum <= rel->max_attr; ++attnum) {
    if (uses(attnum) || (uses(InvalidAttrNumber) && OidIsValid(get_atttype(table, attnum))))
      columns = lappend_int(columns, attnum - 1);
  }
  return columns;
}

void add_paths(PlannerInfo* root, RelOptInfo* rel, Oid table) {
  List* columns = used_columns(rel, table);
  const Cost startup = kStartupCost * cpu_operator_cost + rel->baserestrictcost.startup;
  const Cost each_row =
      cpu_tuple_cost + rel->baserestrictcost.per_tuple + list_length(columns) * kValueCost * cpu_operator_cost;
  add_path(rel, pg::foreign_scan_path(root, rel, startup, startup + rel->tuples * each_row));
}

// A parameterized path has conditions of its own.
ForeignScan* make_plan(PlannerInfo* /*root*/, RelOptInfo* rel, Oid table, ForeignPath* /*path*/, List* targets,
                       List* clauses, Plan* outer) {
  RelOptInfo with_all_conditions = *rel;
  with_all_conditions.baserestrictinfo = clauses;
  return make_foreignscan(targets, extract_actual_clauses(clauses, false), rel->relid, NIL,
                          used_columns(&with_all_conditions, table), NIL, NIL, outer);
}

FileRows& rows_of(ForeignScanState* node) { return **static_cast<std::unique_ptr<FileRows>*>(node->fdw_state); }

// The rest is ordinary C++.
void begin(ForeignScanState* node, int /*flags*/) {
  const auto* plan = castNode(ForeignScan, node->ss.ps.plan);
  Relation table = node->ss.ss_currentRelation;
  std::vector<int> used;
  foreach_int(column, plan->fdw_private) used.push_back(column);
  auto* owner = pg_call([] { return pg::make<std::unique_ptr<FileRows>>(CurrentMemoryContext); });
  *owner = std::make_unique<FileRows>(target_of_table(RelationGetRelid(table), plan->checkAsUser),
                                      columns_of_table(table, used));
  node->fdw_state = owner;
}

TupleTableSlot* iterate(ForeignScanState* node) {
  rows_of(node).next(node->ss.ss_ScanTupleSlot);
  return node->ss.ss_ScanTupleSlot;
}

void end(ForeignScanState* node) { rows_of(node).end(); }

// ANALYZE shares a parent's sample out by the sizes of its children.
bool analyze(Relation table, AcquireSampleRowsFunc* sampler, BlockNumber* pages) {
  constexpr double kRowsPerPage = 256;
  const double rows =
      estimate_rows(target_of_table(RelationGetRelid(table), table->rd_rel->relowner)).value_or(kUnknownRows);
  *pages = static_cast<BlockNumber>(std::clamp<double>(rows / kRowsPerPage, 1, INT32_MAX));
  *sampler = kCallback<sample_rows>;
  return true;
}

Datum handler(FunctionCallInfo /*call*/) {
  auto* routine = makeNode(FdwRoutine);
  routine->GetForeignRelSize = kCallback<estimate_size>;
  routine->GetForeignPaths = kCallback<add_paths>;
  routine->GetForeignPlan = kCallback<make_plan>;
  routine->BeginForeignScan = kCallback<begin>;
  routine->IterateForeignScan = kCallback<iterate>;
  routine->ReScanForeignScan = routine->EndForeignScan = kCallback<end>;
  routine->IsForeignScanParallelSafe = [](PlannerInfo*, RelOptInfo*, RangeTblEntry*) { return true; };
  routine->AnalyzeForeignTable = kCallback<analyze>;
  routine->ImportForeignSchema = kCallback<import_schema>;
  return PointerGetDatum(routine);
}

}  // namespace
}  // namespace colonnade::interchange

COLONNADE_SQL_FUNCTION(colonnade_files_handler, colonnade::interchange::handler)
