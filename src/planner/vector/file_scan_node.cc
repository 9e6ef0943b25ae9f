// The vector scan of a foreign table of files, and of read_parquet() or read_arrow() in FROM.
#include "exec/scan/table_scan.h"
#include "interchange/scan/file_source.h"
#include "interchange/wrapper/read_functions.h"
#include "interchange/wrapper/table_options.h"
#include "pg/privileges.h"
#include "pg/version/differences.h"
#include "planner/vector/cost.h"
#include "planner/vector/explainer.h"
#include "planner/vector/planning.h"
#include "planner/vector/scan_node.h"
#include "planner/vector/skipping.h"

extern "C" {
#include "access/sysattr.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"
}

namespace colonnade::planner {

extern const NodeKind kFileScanNode;

namespace {

using interchange::Format;
using interchange::ScanTarget;

// In nanoseconds.
constexpr double kStartupTime = 100'000;
constexpr double kValueTime = 2;
constexpr double kTimePerByte = 0.7;

struct FileScanPlan {
  exec::ScanPlan scan;
  Oid user;
  Oid function;  // Invalid for a table. Its arguments are the plan's custom_exprs.
  Format format;

  auto fields() { return std::tie(scan, user, function, format); }
};

RangeTblFunction* function_of(const RangeTblEntry& entry) { return linitial_node(RangeTblFunction, entry.functions); }
FuncExpr* call_of(const RangeTblEntry& entry) { return castNode(FuncExpr, function_of(entry)->funcexpr); }

// Ordinary C++.
std::optional<double> rows_of_call(std::span<const NullableDatum> arguments, Format format) {
  const std::optional<ScanTarget> target = interchange::target_of_call(arguments, format);
  return target ? interchange::estimate_rows(*target) : std::nullopt;
}

// Replaces the function's fixed guess, in the relation and in its function scan.
void use_size_of_files(PlannerInfo* root, RelOptInfo* rel, const RangeTblEntry& entry, Format format) {
  pg::Array<NullableDatum> arguments;
  for (Node* argument : items<Node>(call_of(entry)->args)) {
    const Node* value = estimate_expression_value(root, argument);
    if (!IsA(value, Const)) return;
    arguments.push_back({castNode(Const, const_cast<Node*>(value))->constvalue,
                         castNode(Const, const_cast<Node*>(value))->constisnull});
  }
  const std::optional<double> rows = rows_of_call(arguments, format);
  if (!rows) return;
  rel->tuples = clamp_row_est(*rows);
  set_baserel_size_estimates(root, rel);
  for (Path* scan : items<Path>(rel->pathlist)) {
    if (scan->pathtype == T_FunctionScan) cost_functionscan(scan, root, rel, scan->param_info);
  }
}

double decoding_time(const List* columns, const RelOptInfo& rel) {
  double time = 0;
  for (const Var* column : items<Var>(columns)) {
    const int32 known = rel.attr_widths[column->varattno - rel.min_attr];
    time += kValueTime +
            kTimePerByte * std::max(0, (known > 0 ? known : get_typavgwidth(column->vartype, column->vartypmod)) - 8);
  }
  return time;
}

void offer_scan(PlannerInfo* root, RelOptInfo* rel, RangeTblEntry* entry) {
  const std::optional<Format> format = interchange::format_read_by(entry);
  if (!format && (entry->relkind != RELKIND_FOREIGN_TABLE || entry->inh || !interchange::is_file_table(entry->relid)))
    return;
  if (IS_DUMMY_REL(rel) || !bms_is_empty(rel->lateral_relids)) return;
  List* arguments = format ? call_of(*entry)->args : NIL;
  if (format) use_size_of_files(root, rel, *entry, *format);
  if (entry->funcordinality || contain_volatile_functions(as_node(arguments)) || contain_subplans(as_node(arguments)))
    return;
  List* conditions = extract_actual_clauses(rel->baserestrictinfo, false);
  List* columns = list_concat_unique(
      NIL, pull_var_clause(as_node(list_concat_copy(rel->reltarget->exprs, conditions)), PVC_RECURSE_PLACEHOLDERS));
  if (std::ranges::any_of(items<Var>(columns), [](const Var* column) { return column->varattno <= 0; })) return;

  const Skipping skipping = estimate_skipping(root, rel);
  const Cost work = rel->tuples * skipping.fraction_read * nanoseconds(1 + decoding_time(columns, *rel)) +
                    rel->tuples * skipping.selectivity * expression_cost(root, skipping.other_conditions) +
                    rel->rows * expression_cost(root, rel->reltarget->exprs);
  planning().has_vector_scan = true;
  // The other path reads the same, skips nothing, and gives rows.
  rel->pathlist = NIL;
  add_path(rel, &make_scan_path(kFileScanNode, rel, nanoseconds(kStartupTime), work, 0)->path);
  // The workers get the leader's list of files, which is made once.
  if (!rel->consider_parallel || exec::any_node(arguments, [](Node* node) {
        return IsA(node, Param) && castNode(Param, node)->paramkind == PARAM_EXEC;
      }))
    return;
  const double heap_pages = rel->tuples * (rel->reltarget->width + 4 * SizeofHeapTupleHeader) / BLCKSZ;
  const int workers = compute_parallel_worker(rel, heap_pages, -1, max_parallel_workers_per_gather);
  if (workers > 0)
    add_partial_path(rel, &make_scan_path(kFileScanNode, rel, nanoseconds(kStartupTime), work, workers)->path);
}

// A call has no scanrelid, which the executor would open as a table.
void describe_call(const RangeTblEntry& entry, Index index, CustomScan& plan) {
  const RangeTblFunction& function = *function_of(entry);
  foreach_node(String, name, function.funccolnames) {
    const int i = foreach_current_index(name);
    Var* column = makeVar(int(index), AttrNumber(i + 1), list_nth_oid(function.funccoltypes, i),
                          list_nth_int(function.funccoltypmods, i), list_nth_oid(function.funccolcollations, i), 0);
    plan.custom_scan_tlist =
        lappend(plan.custom_scan_tlist, makeTargetEntry(&column->xpr, AttrNumber(i + 1), name->sval, false));
  }
  plan.custom_exprs = call_of(entry)->args;
}

void plan_scan(PlannerInfo* root, const CustomPath& path, List* clauses, CustomScan& plan) {
  RelOptInfo* rel = path.path.parent;
  const RangeTblEntry& entry = *planner_rt_fetch(rel->relid, root);
  const std::optional<Format> format = interchange::format_read_by(&entry);
  FileScanPlan details{plan_conditions(root, rel, clauses, plan), rel->userid,
                       format ? call_of(entry)->funcid : InvalidOid, format.value_or(Format::kParquet)};
  details.scan.rows_may_vary = format.has_value();
  format ? describe_call(entry, rel->relid, plan) : void(plan.scan.scanrelid = rel->relid);
  plan.custom_private = pack(details);
}

// The rest is ordinary C++.
interchange::FileSource::Locate locator_of_call(ScanState& node, const CustomScan& plan, const FileScanPlan& details) {
  const List* arguments = pg_call([&] {
    pg::check_may_execute(details.function, GetUserId());
    return ExecInitExprList(plan.custom_exprs, &node.ps);
  });
  return [&node, arguments, format = details.format] {
    std::vector<NullableDatum> values;
    for (ExprState* argument : items<ExprState>(arguments)) {
      NullableDatum& value = values.emplace_back();
      value.value = pg_call([&] { return ExecEvalExpr(argument, node.ps.ps_ExprContext, &value.isnull); });
    }
    return interchange::target_of_call(values, format);
  };
}

std::unique_ptr<exec::Operator> start_scan(exec::Driver& driver, const CustomScan& plan,
                                           std::span<PlanState* const> /*children*/) {
  const auto details = plan_details<FileScanPlan>(plan);
  const auto open_files = [&](const std::vector<int>& columns) -> std::unique_ptr<ScanSource> {
    ScanState& node = driver.node();
    Relation table = node.ss_currentRelation;
    if (table == nullptr)
      return std::make_unique<interchange::FileSource>(
          locator_of_call(node, plan, details),
          interchange::ScanColumns{node.ss_ScanTupleSlot->tts_tupleDescriptor, columns}, &node.ps);
    const auto locate = [target = interchange::target_of_table(RelationGetRelid(table), details.user)] {
      return target;
    };
    return std::make_unique<interchange::FileSource>(locate, interchange::columns_of_table(table, columns), &node.ps);
  };
  return std::make_unique<exec::TableScan>(driver, details.scan, open_files);
}

void explain_scan(exec::Driver& driver, const CustomScan& plan, Explainer& out) {
  explain_columns(driver, out);
  if (plan_details<FileScanPlan>(plan).scan.hides_rows) out.conceal_values();
  out.total("Manifests Skipped", exec::Counter::kManifestsSkipped);
  out.total("Files Read", exec::Counter::kFilesRead);
  out.total("Files Skipped", exec::Counter::kFilesSkipped);
  out.total("Row Groups Read", exec::Counter::kGroupsRead);
  out.total("Row Groups Skipped", exec::Counter::kGroupsSkipped);
  out.total("Vectors Read", exec::Counter::kVectorsRead);
  out.total("Vectors Skipped", exec::Counter::kVectorsSkipped);
  out.total("Bytes Read", exec::Counter::kBytesRead);
}

}  // namespace

const NodeKind kFileScanNode(
    "ColonnadeFileScan", {.offer_scan = offer_scan, .plan = plan_scan, .start = start_scan, .explain = explain_scan});

}  // namespace colonnade::planner
