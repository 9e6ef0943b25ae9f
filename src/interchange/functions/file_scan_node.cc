#include "interchange/functions/file_scan_node.h"

#include "interchange/functions/read_file.h"
#include "pg/boundary.h"
#include "pg/memory.h"
#include "pg/privileges.h"

extern "C" {
#include "catalog/pg_proc_d.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/tuplestore.h"
}

namespace colonnade::interchange {
namespace {

struct FileScanState {
  CustomScanState node;
  Format format;
  List* unused_attnums;
  ExprState* path;

  // These last until the path's parameters change.
  MemoryContext files_memory;
  bool has_begun;
  const DataSet* files;  // Null if the path is.
  MemoryContext rows_memory;
  FileRows* rows;           // Null until a row is wanted.
  Tuplestorestate* stored;  // The rows read so far, from the second pass on.
  TupleTableSlot* stored_row;

  static FileScanState& of(void* node) { return *static_cast<FileScanState*>(node); }
};

Node* path_of(const CustomScanState* node) {
  return static_cast<Node*>(linitial(castNode(CustomScan, node->ss.ps.plan)->custom_exprs));
}

void begin_scan(CustomScanState* node, EState* query, int /*flags*/) {
  FileScanState& scan = FileScanState::of(node);
  const auto* plan = castNode(CustomScan, node->ss.ps.plan);
  pg::check_may_execute(static_cast<Oid>(intVal(list_nth(plan->custom_private, kFunction))), GetUserId());
  scan.format = static_cast<Format>(intVal(list_nth(plan->custom_private, kFormat)));
  scan.unused_attnums = static_cast<List*>(list_nth(plan->custom_private, kUnusedAttnums));
  scan.path = ExecInitExpr(reinterpret_cast<Expr*>(path_of(node)), &node->ss.ps);
  scan.files_memory = AllocSetContextCreate(CurrentMemoryContext, "colonnade data set", ALLOCSET_SMALL_SIZES);
  scan.rows_memory = AllocSetContextCreate(CurrentMemoryContext, "colonnade file scan", ALLOCSET_DEFAULT_SIZES);
  scan.stored_row = ExecInitExtraTupleSlot(query, node->ss.ss_ScanTupleSlot->tts_tupleDescriptor, &TTSOpsMinimalTuple);
}

bool read_row(FileScanState& scan, TupleTableSlot* slot) {
  ExprContext* context = scan.node.ss.ps.ps_ExprContext;
  MemoryContext outer = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
  if (!std::exchange(scan.has_begun, true)) {
    bool is_null = false;
    const Datum path = ExecEvalExpr(scan.path, context, &is_null);
    if (!is_null) scan.files = pg::make<DataSet>(scan.files_memory, TextDatumGetCString(path));
  }
  if (scan.files != nullptr && scan.rows == nullptr) {
    MemoryContextSwitchTo(scan.rows_memory);
    scan.rows =
        pg::make<FileRows>(scan.rows_memory, scan.format, *scan.files, slot->tts_tupleDescriptor, scan.unused_attnums);
    MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
  }
  const bool found = scan.rows != nullptr && scan.rows->next(slot);
  MemoryContextSwitchTo(outer);
  return found;
}

TupleTableSlot* fetch_row(ScanState* node) {
  FileScanState& scan = FileScanState::of(node);
  TupleTableSlot* slot = node->ss_ScanTupleSlot;
  if (scan.stored != nullptr && !tuplestore_ateof(scan.stored) &&
      tuplestore_gettupleslot(scan.stored, true, false, scan.stored_row)) {
    return ExecCopySlot(slot, scan.stored_row);
  }
  if (!read_row(scan, slot)) return ExecClearTuple(slot);
  if (scan.stored != nullptr) tuplestore_puttupleslot(scan.stored, slot);
  return slot;
}

// While a changed row is rechecked, ExecScan() takes a scan without a table for a join, and asks this for its rows. A
// function that has a row mark never gets here, since that needs its whole row. Without one, it is scanned again.
bool fetch_row_for_recheck(ScanState* node, TupleTableSlot* /*row*/) { return !TTS_EMPTY(fetch_row(node)); }

TupleTableSlot* next_row(CustomScanState* node) {
  return ExecScan(&node->ss, kCallback<fetch_row>, kCallback<fetch_row_for_recheck>);
}

void close_rows(FileScanState& scan) {
  scan.rows = nullptr;
  MemoryContextReset(scan.rows_memory);
}

void close_files(CustomScanState* node) {
  FileScanState& scan = FileScanState::of(node);
  ExecClearTuple(scan.stored_row);
  if (scan.stored != nullptr) tuplestore_end(std::exchange(scan.stored, nullptr));
  close_rows(scan);
  scan.has_begun = false;
  scan.files = nullptr;
  MemoryContextReset(scan.files_memory);
}

bool depends_on(Node* expression, void* changed) {
  const auto* parameters = static_cast<Bitmapset*>(changed);
  if (expression == nullptr) return false;
  if (IsA(expression, SubPlan)) return true;
  if (IsA(expression, Param)) {
    const auto* parameter = castNode(Param, expression);
    return parameter->paramkind == PARAM_EXEC && bms_is_member(parameter->paramid, parameters);
  }
  return expression_tree_walker_impl(expression, depends_on, changed);
}

// As with a function scan, every pass has the same rows unless a parameter of the path changes.
void rescan(CustomScanState* node) {
  FileScanState& scan = FileScanState::of(node);
  ExecScanReScan(&node->ss);
  Bitmapset* changed = node->ss.ps.chgParam;
  if (changed != nullptr && depends_on(path_of(node), changed)) {
    close_files(node);
  } else if (scan.stored != nullptr) {
    tuplestore_rescan(scan.stored);
  } else if (scan.rows != nullptr) {
    close_rows(scan);
    MemoryContext outer = MemoryContextSwitchTo(node->ss.ps.state->es_query_cxt);
    scan.stored = tuplestore_begin_heap(false, false, work_mem);
    MemoryContextSwitchTo(outer);
  }
}

constexpr CustomExecMethods kExecMethods{.CustomName = kFileScanName,
                                         .BeginCustomScan = begin_scan,
                                         .ExecCustomScan = next_row,
                                         .EndCustomScan = close_files,
                                         .ReScanCustomScan = rescan};

Node* create_state(CustomScan* /*plan*/) {
  auto* scan = pg::make_zeroed<FileScanState>(1);
  NodeSetTag(scan, T_CustomScanState);
  scan->node.methods = &kExecMethods;
  return reinterpret_cast<Node*>(scan);
}

}  // namespace

const CustomScanMethods kFileScanMethods{.CustomName = kFileScanName, .CreateCustomScanState = create_state};

}  // namespace colonnade::interchange
