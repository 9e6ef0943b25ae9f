#include "access/queued_rows.h"

#include "access/slot.h"
#include "pg/boundary.h"
#include "pg/memory.h"

extern "C" {
#include "executor/executor.h"
}

namespace colonnade::access {
namespace {

// All of a tuple that its values decide: the length of its header, the NULL flags, and the data.
std::string values_of(HeapTuple tuple) {
  const std::string_view bytes(reinterpret_cast<const char*>(tuple->t_data), tuple->t_len);
  return std::string(bytes.substr(offsetof(HeapTupleHeaderData, t_hoff)));
}

TupleTableSlot* run_watched(PlanState* scan) {
  return queued_rows_of(castNode(IndexScanState, scan)->ss.ss_ScanTupleSlot)->run_scan();
}

}  // namespace

TupleTableSlot* QueuedRows::run_scan() {
  is_scanning_ = true;
  TupleTableSlot* row = run_(&scan_.ss.ps);
  is_scanning_ = false;
  return row;
}

void QueuedRows::add(HeapTuple copy) {
  // A rescan empties the queue without telling the slot.
  if (pairingheap_is_empty(scan_.iss_ReorderQueue) && !rows_.empty()) rows_ = RowsByValues();
  rows_.emplace(values_of(copy), Row{copy->t_self, storage::RowHeader(copy->t_data)});
}

QueuedRows::Row QueuedRows::take(TupleTableSlot* slot) {
  HeapTuple tuple = heap_form_tuple(slot->tts_tupleDescriptor, slot->tts_values, slot->tts_isnull);
  const auto found = rows_.find(values_of(tuple));
  heap_freetuple(tuple);
  if (found == rows_.end()) elog(ERROR, "an index scan returned a row that it had not queued");
  return rows_.extract(found).mapped();
}

void watch_queue(IndexScanState& scan) {
  if (scan.iss_ReorderQueue == nullptr) return;
  TupleTableSlot* slot = scan.ss.ss_ScanTupleSlot;
  queued_rows_of(slot) = pg::make<QueuedRows>(slot->tts_mcxt, scan);
  ExecSetExecProcNode(&scan.ss.ps, kCallback<run_watched>);
}

}  // namespace colonnade::access
