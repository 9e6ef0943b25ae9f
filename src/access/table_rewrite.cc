#include <algorithm>
#include <tuple>

#include "access/table_rewrite.h"
#include "mvcc/moved_rows.h"
#include "mvcc/row_write.h"

extern "C" {
#include "access/heapam.h"
#include "access/xact.h"
}

namespace colonnade::access {
namespace {

using storage::RowHeader;

// By then the buffer is building a row group, so none of these rows can still go to the delta tree by itself.
constexpr size_t kStatesPerWrite = 4096;

auto order_of(const ItemPointerData& tid, TransactionId xmin) {
  return std::tuple(storage::row_of(tid), storage::generation_of(tid), xmin);
}

}  // namespace

TableRewrite::TableRewrite(Relation old_table, Relation new_table, TransactionId xid_cutoff, MultiXactId multi_cutoff)
    : old_table_(old_table),
      new_table_(new_table),
      xid_cutoff_(xid_cutoff),
      multi_cutoff_(multi_cutoff),
      buffer_(pg::make<InsertBuffer>(CurrentMemoryContext, new_table,
                                     RowHeader::inserted_by(GetCurrentTransactionId(), FirstCommandId, true), 0)),
      values_(pg::make_zeroed<Datum>(RelationGetNumberOfAttributes(old_table))),
      nulls_(pg::make_zeroed<bool>(RelationGetNumberOfAttributes(old_table))) {}

void TableRewrite::add(HeapTuple tuple) {
  TupleDesc columns = RelationGetDescr(old_table_);
  heap_deform_tuple(tuple, columns, values_, nulls_);
  for (int index = 0; index < columns->natts; ++index)
    nulls_[index] |= TupleDescCompactAttr(columns, index)->attisdropped;

  RowHeader header;
  RowHeader(tuple->t_data).stamp(header.get());
  header->t_infomask2 &= ~(HEAP_HOT_UPDATED | HEAP_ONLY_TUPLE);
  mvcc::keeping_move_mark(header.get(), [&] {
    heap_freeze_tuple(header.get(), old_table_->rd_rel->relfrozenxid, old_table_->rd_rel->relminmxid, xid_cutoff_,
                      multi_cutoff_);
  });
  const TransactionId xmin = HeapTupleHeaderGetRawXmin(header.get());
  const storage::RowNumber row =
      buffer_->append(new_table_, values_, nulls_, xmin, TABLE_INSERT_SKIP_FSM | TABLE_INSERT_NO_LOGICAL);
  if (storage::is_settled(header.get())) return;

  if ((header->t_infomask & HEAP_UPDATED) != 0 && !header.frozen()) successors_.push_back({tuple->t_self, xmin, row});
  const bool moved_away = HeapTupleHeaderIndicatesMovedPartitions(header.get());
  if (!moved_away && !HeapTupleHeaderIsOnlyLocked(header.get()) && !storage::same_tid(header->t_ctid, tuple->t_self)) {
    updated_.push_back({row, header});
    return;
  }
  if (!moved_away) header->t_ctid = make_tid(row);
  states_.push_back({row, header});
  if (states_.size() == kStatesPerWrite) write_states();
}

void TableRewrite::write_states() {
  for (const State& state : states_) mvcc::overwrite_header(new_table_, make_tid(state.row), state.header);
  states_.clear();
}

void TableRewrite::finish() {
  buffer_->flush(new_table_);
  const auto key = [](const Successor& successor) { return order_of(successor.old_tid, successor.xmin); };
  std::ranges::sort(successors_, {}, key);
  for (State state : updated_) {
    const auto wanted = order_of(state.header->t_ctid, HeapTupleHeaderGetUpdateXid(state.header.get()));
    const Successor* found = std::ranges::lower_bound(successors_, wanted, {}, key);
    state.header->t_ctid = make_tid(found != successors_.end() && key(*found) == wanted ? found->row : state.row);
    states_.push_back(state);
  }
  write_states();
}

}  // namespace colonnade::access
