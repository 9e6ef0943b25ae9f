#include "access/queued_rows.h"

#include "access/slot.h"

namespace colonnade::access {
namespace {

// All of a tuple that its values decide: the length of its header, the NULL flags, and the data.
std::string values_of(HeapTuple tuple) {
  const std::string_view bytes(reinterpret_cast<const char*>(tuple->t_data), tuple->t_len);
  return std::string(bytes.substr(offsetof(HeapTupleHeaderData, t_hoff)));
}

}  // namespace

void QueuedRows::add(HeapTuple copy) {
  // A rescan empties the queue without telling the slot.
  if (pairingheap_is_empty(scan_.iss_ReorderQueue) && !rows_.empty()) rows_ = RowsByValues();
  rows_.emplace(values_of(copy), Row{copy->t_self, storage::RowHeader(copy->t_data)});
}

std::optional<QueuedRows::Row> QueuedRows::take(TupleTableSlot* slot) {
  HeapTuple tuple = heap_form_tuple(slot->tts_tupleDescriptor, slot->tts_values, slot->tts_isnull);
  const auto found = rows_.find(values_of(tuple));
  heap_freetuple(tuple);
  if (found == rows_.end()) return std::nullopt;
  return rows_.extract(found).mapped();
}

bool watch_queue(PlanState* node) {
  const IndexScanState* scan = IsA(node, IndexScanState) ? castNode(IndexScanState, node) : nullptr;
  if (scan == nullptr || scan->iss_ReorderQueue == nullptr) return false;
  TupleTableSlot* slot = scan->ss.ss_ScanTupleSlot;
  if (!is_colonnade_slot(slot)) return false;
  if (queued_rows_of(slot) == nullptr) queued_rows_of(slot) = pg::make<QueuedRows>(slot->tts_mcxt, *scan);
  return true;
}

}  // namespace colonnade::access
