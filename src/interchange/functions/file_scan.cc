#include "interchange/functions/file_scan.h"

#include <unistd.h>

#include <optional>

#include "interchange/dataset/data_set.h"
#include "interchange/functions/file_scan_node.h"
#include "pg/boundary.h"

extern "C" {
#include "access/sysattr.h"
#include "nodes/makefuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
}

namespace colonnade::interchange {
namespace {

// Of a function scan's cost, since the rows are not stored on the way.
constexpr double kRelativeCost = 0.5;

RangeTblFunction* function_of(const RangeTblEntry* entry) { return linitial_node(RangeTblFunction, entry->functions); }
FuncExpr* call_of(const RangeTblEntry* entry) { return castNode(FuncExpr, function_of(entry)->funcexpr); }

// Every column of the definition list.
List* defined_columns(const RangeTblFunction* function, Index relid) {
  List* columns = NIL;
  foreach_node(String, name, function->funccolnames) {
    const int i = foreach_current_index(name);
    const auto attnum = static_cast<AttrNumber>(i + 1);
    Var* column = makeVar(static_cast<int>(relid), attnum, list_nth_oid(function->funccoltypes, i),
                          list_nth_int(function->funccoltypmods, i), list_nth_oid(function->funccolcollations, i), 0);
    columns = lappend(columns, makeTargetEntry(reinterpret_cast<Expr*>(column), attnum, name->sval, false));
  }
  return columns;
}

Plan* create_plan(PlannerInfo* root, RelOptInfo* relation, CustomPath* path, List* target_list, List* clauses,
                  List* /*children*/) {
  const RangeTblEntry* entry = planner_rt_fetch(relation->relid, root);
  CustomScan* plan = makeNode(CustomScan);
  plan->scan.plan.targetlist = target_list;
  plan->scan.plan.qual = extract_actual_clauses(clauses, false);
  // No scanrelid, which the executor would open as a table.
  plan->custom_scan_tlist = defined_columns(function_of(entry), relation->relid);
  plan->custom_exprs = call_of(entry)->args;
  plan->custom_private = path->custom_private;
  plan->methods = &kFileScanMethods;
  return &plan->scan.plan;
}

constexpr CustomPathMethods kPathMethods{.CustomName = kFileScanName, .PlanCustomPath = create_plan};

Bitmapset* used_attributes(const RelOptInfo* relation) {
  Bitmapset* used = nullptr;
  pull_varattnos(reinterpret_cast<Node*>(relation->reltarget->exprs), relation->relid, &used);
  pull_varattnos(reinterpret_cast<Node*>(extract_actual_clauses(relation->baserestrictinfo, false)), relation->relid,
                 &used);
  return used;
}

// Ordinary C++. It never fails, since a plan that is not run need not have its files.
std::optional<double> estimate_rows(const char* pattern, Format format) try {
  const DataSet files(pattern);
  if (access(files.files().front().path.c_str(), R_OK) != 0) return std::nullopt;
  const OpenFile first = files.open(0, format);
  return first.reader->estimated_rows() / static_cast<double>(first.input->size()) *
         static_cast<double>(files.total_bytes());
} catch (const Error&) {
  return std::nullopt;
}

// Replaces the function's fixed guess, in the relation and in its function scan.
void use_size_of_files(PlannerInfo* root, RelOptInfo* relation, const RangeTblEntry* entry, Format format) {
  Node* path = estimate_expression_value(root, static_cast<Node*>(linitial(call_of(entry)->args)));
  if (!IsA(path, Const) || castNode(Const, path)->constisnull) return;
  const std::optional<double> rows = estimate_rows(TextDatumGetCString(castNode(Const, path)->constvalue), format);
  if (!rows) return;
  relation->tuples = clamp_row_est(*rows);
  set_baserel_size_estimates(root, relation);
  foreach_ptr(Path, scan, relation->pathlist) {
    if (scan->pathtype == T_FunctionScan) cost_functionscan(scan, root, relation, scan->param_info);
  }
}

}  // namespace

void add_file_scan_path(PlannerInfo* root, RelOptInfo* relation, RangeTblEntry* entry, Format format) {
  if (IS_DUMMY_REL(relation)) return;
  use_size_of_files(root, relation, entry, format);
  const Bitmapset* used = used_attributes(relation);
  const auto uses = [&](int attnum) { return bms_is_member(attnum - FirstLowInvalidHeapAttributeNumber, used); };
  if (entry->funcordinality || relation->lateral_relids != nullptr || uses(InvalidAttrNumber)) return;
  if (GetCustomScanMethods(kFileScanName, true) == nullptr) RegisterCustomScanMethods(&kFileScanMethods);

  List* unused = NIL;
  for (int attnum = 1; attnum <= function_of(entry)->funccolcount; ++attnum) {
    if (!uses(attnum)) unused = lappend_int(unused, attnum);
  }
  CustomPath* scan = makeNode(CustomPath);
  scan->path = *static_cast<Path*>(linitial(relation->pathlist));
  scan->path.type = T_CustomPath;
  scan->path.pathtype = T_CustomScan;
  scan->path.total_cost *= kRelativeCost;
  scan->path.startup_cost *= kRelativeCost;
  scan->custom_private = lappend(NIL, makeInteger(static_cast<int>(format)));
  scan->custom_private = lappend(scan->custom_private, makeInteger(static_cast<int>(call_of(entry)->funcid)));
  scan->custom_private = lappend(scan->custom_private, unused);
  scan->methods = &kPathMethods;
  add_path(relation, &scan->path);
}

}  // namespace colonnade::interchange
