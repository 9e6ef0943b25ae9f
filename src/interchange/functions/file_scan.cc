#include "interchange/functions/file_scan.h"

#include <optional>

#include "interchange/functions/read_file.h"
#include "pg/boundary.h"
#include "pg/memory.h"

extern "C" {
#include "access/sysattr.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_proc_d.h"
#include "executor/executor.h"
#include "nodes/extensible.h"
#include "nodes/makefuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
}

namespace colonnade::interchange {
namespace {

constexpr const char* kNodeName = "ColonnadeFileScan";
// Of a function scan's cost, since the rows are not stored on the way.
constexpr double kRelativeCost = 0.5;

// The members of custom_private.
enum PrivateMember : uint8_t { kFormat, kFunction, kUnusedAttnums };

struct FileScanState {
  CustomScanState node;
  Format format;
  List* unused_attnums;
  ExprState* path;
  MemoryContext rows_memory;
  FileRows* rows;  // Null until the first row is wanted.

  static FileScanState& of(void* node) { return *static_cast<FileScanState*>(node); }
};

void check_may_execute(Oid function) {
  const AclResult result = object_aclcheck(ProcedureRelationId, function, GetUserId(), ACL_EXECUTE);
  if (result != ACLCHECK_OK) aclcheck_error(result, OBJECT_FUNCTION, get_func_name(function));
  InvokeFunctionExecuteHook(function);
}

void begin_scan(CustomScanState* node, EState* /*query*/, int /*flags*/) {
  FileScanState& scan = FileScanState::of(node);
  const auto* plan = castNode(CustomScan, node->ss.ps.plan);
  check_may_execute(static_cast<Oid>(intVal(list_nth(plan->custom_private, kFunction))));
  scan.format = static_cast<Format>(intVal(list_nth(plan->custom_private, kFormat)));
  scan.unused_attnums = static_cast<List*>(list_nth(plan->custom_private, kUnusedAttnums));
  scan.path = ExecInitExpr(static_cast<Expr*>(linitial(plan->custom_exprs)), &node->ss.ps);
  scan.rows_memory = AllocSetContextCreate(CurrentMemoryContext, "colonnade file scan", ALLOCSET_DEFAULT_SIZES);
}

TupleTableSlot* fetch_row(ScanState* node) {
  FileScanState& scan = FileScanState::of(node);
  TupleTableSlot* slot = node->ss_ScanTupleSlot;
  MemoryContext outer = MemoryContextSwitchTo(scan.rows_memory);
  if (scan.rows == nullptr) {
    bool is_null = false;
    const Datum path = ExecEvalExprSwitchContext(scan.path, node->ps.ps_ExprContext, &is_null);
    if (!is_null) {
      scan.rows =
          pg::make<FileRows>(scan.rows_memory, scan.format, path, slot->tts_tupleDescriptor, scan.unused_attnums);
    }
  }
  MemoryContextSwitchTo(node->ps.ps_ExprContext->ecxt_per_tuple_memory);
  const bool found = scan.rows != nullptr && scan.rows->next(slot);
  MemoryContextSwitchTo(outer);
  return found ? slot : ExecClearTuple(slot);
}

bool always_holds(ScanState* /*node*/, TupleTableSlot* /*row*/) { return true; }

TupleTableSlot* next_row(CustomScanState* node) { return ExecScan(&node->ss, kCallback<fetch_row>, always_holds); }

void close_files(CustomScanState* node) {
  FileScanState& scan = FileScanState::of(node);
  scan.rows = nullptr;
  MemoryContextReset(scan.rows_memory);
}

constexpr CustomExecMethods kExecMethods{.CustomName = kNodeName,
                                         .BeginCustomScan = begin_scan,
                                         .ExecCustomScan = next_row,
                                         .EndCustomScan = close_files,
                                         .ReScanCustomScan = close_files};

Node* create_state(CustomScan* /*plan*/) {
  auto* scan = pg::make_zeroed<FileScanState>(1);
  NodeSetTag(scan, T_CustomScanState);
  scan->node.methods = &kExecMethods;
  return reinterpret_cast<Node*>(scan);
}

constexpr CustomScanMethods kScanMethods{.CustomName = kNodeName, .CreateCustomScanState = create_state};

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
  plan->methods = &kScanMethods;
  return &plan->scan.plan;
}

constexpr CustomPathMethods kPathMethods{.CustomName = kNodeName, .PlanCustomPath = create_plan};

Bitmapset* used_attributes(const RelOptInfo* relation) {
  Bitmapset* used = nullptr;
  pull_varattnos(reinterpret_cast<Node*>(relation->reltarget->exprs), relation->relid, &used);
  pull_varattnos(reinterpret_cast<Node*>(extract_actual_clauses(relation->baserestrictinfo, false)), relation->relid,
                 &used);
  return used;
}

// Ordinary C++. It never fails, since a plan that is not run need not have its files.
std::optional<double> estimate_rows(const char* pattern, Format format) try {
  const std::vector<FoundFile> files = try_find_files(pattern);
  if (files.empty()) return std::nullopt;
  const std::unique_ptr<Input> first = open_file(files.front());
  const double rows_per_byte = open_reader(*first, format)->estimated_rows() / static_cast<double>(first->size());
  double bytes = 0;
  for (const FoundFile& file : files) bytes += static_cast<double>(file.size);
  return rows_per_byte * bytes;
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
  if (GetCustomScanMethods(kNodeName, true) == nullptr) RegisterCustomScanMethods(&kScanMethods);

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
