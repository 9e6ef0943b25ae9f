#include "nodes/wrapper.h"

#include <utility>

#include "nodes/batching.h"
#include "nodes/moved_partition.h"
#include "nodes/plan/pushdown.h"
#include "nodes/row_checks.h"
#include "nodes/visibility.h"
#include "pg/boundary.h"

extern "C" {
#include "access/htup_details.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "executor/nodeSubplan.h"
#include "utils/syscache.h"
}

namespace colonnade::nodes {
namespace {

needs_fmgr_hook_type next_needs_hook = nullptr;
fmgr_hook_type next_call_hook = nullptr;
PGFunction stock_handler = nullptr;
FdwRoutine stock_routine;

template <class Write>
auto write_on_node(EState* estate, ResultRelInfo* target, Write write) {
  announce_write(estate, target);
  ErrorContextCallback guard = guard_for_row_details(estate, target);
  error_context_stack = &guard;
  auto result = write();
  error_context_stack = guard.previous;
  return result;
}

TupleTableSlot* insert_row(EState* estate, ResultRelInfo* target, TupleTableSlot* row, TupleTableSlot* plan_row) {
  check_new_rows(estate, target, {&row, 1});
  return write_on_node(estate, target, [&] { return stock().ExecForeignInsert(estate, target, row, plan_row); });
}

TupleTableSlot** insert_rows(EState* estate, ResultRelInfo* target, TupleTableSlot** rows, TupleTableSlot** plan_rows,
                             int* count) {
  check_new_rows(estate, target, {rows, static_cast<size_t>(*count)});
  return write_on_node(estate, target,
                       [&] { return stock().ExecForeignBatchInsert(estate, target, rows, plan_rows, count); });
}

TupleTableSlot* update_row(EState* estate, ResultRelInfo* target, TupleTableSlot* row, TupleTableSlot* plan_row) {
  check_updated_row(estate, target, row);
  return write_on_node(estate, target, [&] { return stock().ExecForeignUpdate(estate, target, row, plan_row); });
}

TupleTableSlot* delete_row(EState* estate, ResultRelInfo* target, TupleTableSlot* row, TupleTableSlot* plan_row) {
  return write_on_node(estate, target, [&] { return stock().ExecForeignDelete(estate, target, row, plan_row); });
}

// postgres_fdw would run them under the search_path and DateStyle that it prints their results with.
void run_subqueries_for_parameters(ForeignScanState* node) {
  ExprContext* context = node->ss.ps.ps_ExprContext;
  foreach_ptr(Node, expression, castNode(ForeignScan, node->ss.ps.plan)->fdw_exprs) {
    if (!IsA(expression, Param) || castNode(Param, expression)->paramkind != PARAM_EXEC) continue;
    void* pending = context->ecxt_param_exec_vals[castNode(Param, expression)->paramid].execPlan;
    if (pending != nullptr && scans_moved(node)) ExecSetParamPlan(static_cast<SubPlanState*>(pending), context);
  }
}

TupleTableSlot* next_row(ForeignScanState* node) {
  run_subqueries_for_parameters(node);
  return stock().IterateForeignScan(node);
}

void request_row(AsyncRequest* request) {
  run_subqueries_for_parameters(castNode(ForeignScanState, request->requestee));
  stock().ForeignAsyncRequest(request);
}

TupleTableSlot* modify_directly(ForeignScanState* node) {
  run_subqueries_for_parameters(node);
  return write_on_node(node->ss.ps.state, node->resultRelInfo, [&] { return stock().IterateDirectModify(node); });
}

Datum handler(FunctionCallInfo call) {
  auto* routine = reinterpret_cast<FdwRoutine*>(DatumGetPointer(stock_handler(call)));
  stock_routine = *routine;
  limit_pushdown(*routine);
  limit_batching(*routine);
  routine->BeginForeignScan = kCallback<begin_scan_as_of_statement>;
  routine->IterateForeignScan = kCallback<next_row>;
  routine->ForeignAsyncRequest = kCallback<request_row>;
  routine->ExecForeignInsert = kCallback<insert_row>;
  routine->ExecForeignBatchInsert = kCallback<insert_rows>;
  routine->ExecForeignUpdate = kCallback<update_row>;
  routine->ExecForeignDelete = kCallback<delete_row>;
  routine->IterateDirectModify = kCallback<modify_directly>;
  return PointerGetDatum(routine);
}

bool needs_call_hook(Oid function) {
  return is_postgres_fdw(function) || (next_needs_hook != nullptr && next_needs_hook(function));
}

void on_call(FmgrHookEventType event, FmgrInfo* function, Datum* state) {
  if (next_call_hook != nullptr) next_call_hook(event, function, state);
  if (event == FHET_START && function->fn_addr != kCallback<handler> && is_postgres_fdw(function->fn_oid)) {
    stock_handler = std::exchange(function->fn_addr, kCallback<handler>);
  }
}

}  // namespace

bool is_postgres_fdw(Oid handler) {
  HeapTuple row = SearchSysCache1(PROCOID, ObjectIdGetDatum(handler));
  if (row == nullptr) return false;
  const auto* function = reinterpret_cast<Form_pg_proc>(GETSTRUCT(row));
  const bool is_it =
      function->prorettype == FDW_HANDLEROID && strcmp(NameStr(function->proname), "postgres_fdw_handler") == 0;
  ReleaseSysCache(row);
  return is_it;
}

bool scans_moved(const ForeignScanState* node) {
  const Bitmapset* tables = castNode(ForeignScan, node->ss.ps.plan)->fs_base_relids;
  for (int index = -1; (index = bms_next_member(tables, index)) >= 0;) {
    if (is_moved(exec_rt_fetch(index, node->ss.ps.state)->relid)) return true;
  }
  return false;
}

const FdwRoutine& stock() { return stock_routine; }

void install_wrapper() {
  next_needs_hook = std::exchange(needs_fmgr_hook, kCallback<needs_call_hook>);
  next_call_hook = std::exchange(fmgr_hook, kCallback<on_call>);
}

}  // namespace colonnade::nodes
