#include "interchange/export/query_source.h"

#include "pg/boundary.h"

extern "C" {
#include "executor/executor.h"
#include "executor/tstoreReceiver.h"
#include "tcop/tcopprot.h"
#include "utils/snapmgr.h"
}

namespace colonnade::interchange {
namespace {

[[noreturn]] void refuse(const char* reason) {
  ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("COPY query must %s", reason));
}

Query* only_query(List* rewritten) {
  if (list_length(rewritten) != 1) refuse("not be rewritten by rules into several statements, or none");
  Query* query = linitial_node(Query, rewritten);
  if (query->utilityStmt != nullptr) refuse("not be a utility command or SELECT INTO");
  if (query->commandType != CMD_SELECT && query->returningList == NIL) refuse("have a RETURNING clause");
  return query;
}

struct Receiver : DestReceiver {
  Collector* collector;
};

bool receive_row(TupleTableSlot* slot, DestReceiver* receiver) {
  Collector& collector = *static_cast<Receiver*>(receiver)->collector;
  slot_getallattrs(slot);
  MemoryContext outer = MemoryContextSwitchTo(collector.row_memory());
  for (size_t i = 0; i < collector.columns().size(); ++i)
    collector.add_datum(i, {slot->tts_values[i], slot->tts_isnull[i]});
  MemoryContextSwitchTo(outer);
  collector.end_rows(1);
  return true;
}

void run_to_end(QueryDesc* query, DestReceiver* receiver) {
  query->dest = receiver;
  ExecutorRun(query, ForwardScanDirection, 0);
  ExecutorFinish(query);
  ExecutorEnd(query);
  FreeQueryDesc(query);
}

}  // namespace

QueryDesc* start_query(RawStmt* statement, const char* text, int cursor_options) {
  Query* query = only_query(pg_analyze_and_rewrite_fixedparams(statement, text, nullptr, 0, nullptr));
  PlannedStmt* plan = pg_plan_query(query, text, cursor_options, nullptr);
  QueryDesc* started =
      CreateQueryDesc(plan, text, GetActiveSnapshot(), InvalidSnapshot, None_Receiver, nullptr, nullptr, 0);
  ExecutorStart(started, 0);
  return started;
}

void collect_query(QueryDesc* query, Collector& collector) {
  Receiver receiver{*None_Receiver, &collector};
  receiver.receiveSlot = kCallback<receive_row>;
  receiver.mydest = DestCopyOut;
  run_to_end(query, &receiver);
}

Tuplestorestate* store_query(QueryDesc* query) {
  Tuplestorestate* rows = tuplestore_begin_heap(false, false, work_mem);
  DestReceiver* receiver = CreateTuplestoreDestReceiver();
  SetTuplestoreDestReceiverParams(receiver, rows, CurrentMemoryContext, true, nullptr, nullptr);
  run_to_end(query, receiver);
  return rows;
}

void collect_row(TupleTableSlot* slot, Collector& collector) {
  MemoryContext outer = MemoryContextSwitchTo(collector.row_memory());
  for (size_t i = 0; i < collector.columns().size(); ++i) {
    NullableDatum datum{};
    datum.value = slot_getattr(slot, collector.columns()[i].attribute->attnum, &datum.isnull);
    collector.add_datum(i, datum);
  }
  MemoryContextSwitchTo(outer);
  collector.end_rows(1);
}

void collect_stored(Tuplestorestate* rows, TupleDesc descriptor, Collector& collector) {
  TupleTableSlot* slot = MakeSingleTupleTableSlot(descriptor, &TTSOpsMinimalTuple);
  tuplestore_rescan(rows);
  while (tuplestore_gettupleslot(rows, true, false, slot)) {
    CHECK_FOR_INTERRUPTS();
    collect_row(slot, collector);
  }
  ExecDropSingleTupleTableSlot(slot);
}

}  // namespace colonnade::interchange
