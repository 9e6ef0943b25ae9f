#include "exec/node/scan_history.h"

#include "exec/node/operator.h"
#include "pg/boundary.h"

extern "C" {
#include "access/tableam.h"
#include "catalog/index.h"
}

namespace colonnade::exec {

ScanHistory::ScanHistory(ScanState& node)
    : node_(node),
      earlier_(node.ps, work_mem_bytes()),
      fetched_(pg_call([&] { return table_slot_create(node.ss_currentRelation, &node.ps.state->es_tupleTable); })) {}

void ScanHistory::note() {
  *latest_.extend(1) = itemptr_encode(&node_.ss_ScanTupleSlot->tts_tid);
  if (++count_ % kBatchRows != 0) return;
  earlier_.append_chunk(std::array{Vector::of_words(latest_.data(), kBatchRows)}, kBatchRows);
  latest_.clear();
}

bool ScanHistory::fetch() {
  const size_t chunk = (position_ - 1) / kBatchRows;
  const bool is_latest = chunk == earlier_.chunk_count();
  if (!is_latest && std::exchange(chunk_number_, chunk) != chunk) earlier_.read(chunk, chunk_);
  const int64_t word = (is_latest ? latest_.data() : chunk_.column(0).words)[(position_ - 1) % kBatchRows];
  pg_call([&, slot = node_.ss_ScanTupleSlot] {
    CHECK_FOR_INTERRUPTS();
    itemptr_decode(&slot->tts_tid, word);
    if (!table_tuple_fetch_row_version(node_.ss_currentRelation, &slot->tts_tid, node_.ps.state->es_snapshot, fetched_))
      elog(ERROR, "could not fetch a row that the scan has returned");
    slot_getallattrs(fetched_);
    std::copy_n(fetched_->tts_values, slot->tts_tupleDescriptor->natts, slot->tts_values);
    std::copy_n(fetched_->tts_isnull, slot->tts_tupleDescriptor->natts, slot->tts_isnull);
  });
  return true;
}

void ScanHistory::clear() {
  count_ = position_ = 0;
  is_complete_ = false;
  earlier_.clear();
  latest_.clear();
  chunk_number_ = SIZE_MAX;
  pg_call([this] { ExecClearTuple(fetched_); });
}

}  // namespace colonnade::exec
