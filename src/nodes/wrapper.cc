#include "nodes/wrapper.h"

#include <utility>

#include "nodes/batching.h"
#include "nodes/pushdown.h"
#include "nodes/row_checks.h"
#include "nodes/visibility.h"
#include "pg/boundary.h"

extern "C" {
#include "access/htup_details.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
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

TupleTableSlot* modify_directly(ForeignScanState* node) {
  return write_on_node(node->ss.ps.state, node->resultRelInfo, [&] { return stock().IterateDirectModify(node); });
}

Datum handler(FunctionCallInfo call) {
  auto* routine = reinterpret_cast<FdwRoutine*>(DatumGetPointer(stock_handler(call)));
  stock_routine = *routine;
  limit_pushdown(*routine);
  limit_batching(*routine);
  routine->BeginForeignScan = kCallback<begin_scan_as_of_statement>;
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

const FdwRoutine& stock() { return stock_routine; }

void install_wrapper() {
  next_needs_hook = std::exchange(needs_fmgr_hook, kCallback<needs_call_hook>);
  next_call_hook = std::exchange(fmgr_hook, kCallback<on_call>);
}

}  // namespace colonnade::nodes
