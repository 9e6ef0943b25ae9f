#include "access/batch_scan.h"

#include "access/insert_buffers.h"
#include "mvcc/row_cursor.h"
#include "pg/memory.h"
#include "storage/delta_tree.h"
#include "storage/tuple_check.h"

extern "C" {
#include "pgstat.h"
#include "storage/predicate.h"
}

namespace colonnade::access {

using codec::kVectorRows;
using storage::RowRange;

// Joins windows into batches: those of one vector into a sealed one, and their unsealed rows into another.
struct BatchScan::State {
  static constexpr size_t kMaxTupleBytes = 1 << 20;

  State(Relation scanned, Snapshot seen_by, Order wanted, SharedScanPosition* position)
      : table(scanned),
        snapshot(seen_by),
        order(wanted),
        shared(position),
        judge(scanned, seen_by),
        windows(scanned, judge, mvcc::WindowReader::Detail::kValues) {}

  void start();
  const Batch* next();
  bool read_window();
  bool has_sealed_rows() const { return window->unlisted_count > 0; }
  void take_window();
  const Batch* sealed_batch();
  const Batch* unsealed_batch();

  Relation table;
  Snapshot snapshot;
  Order order;
  SharedScanPosition* shared;
  mvcc::SnapshotJudge judge;
  mvcc::WindowReader windows;

  bool started = false;
  RowRange left{};
  mvcc::Window* window = nullptr;  // Read, but not yet taken.

  Batch sealed{.sealed = true};
  storage::GroupShape group{};
  bool gathering_vector = false;
  bool vector_done = false;

  Batch unsealed{};
  pg::Array<HeapTupleData> tuples;
  pg::Array<char> tuple_bytes;
  bool tuples_given = false;
};

void BatchScan::State::start() {
  started = true;
  pgstat_count_heap_scan(table);
  if (shared != nullptr) return;
  flush_if_read(table, storage::kAllRows, snapshot);
  left = {storage::kFirstRow, storage::end_row(table)};
}

bool BatchScan::State::read_window() {
  if (left.empty() && shared != nullptr) left = shared->claim(table);
  if (left.empty()) return false;
  window = &windows.read(left);
  if (order == Order::kTable && shared == nullptr) mvcc::order_small_table(*window, left.end);
  left.begin = window->rows.end;
  return true;
}

void BatchScan::State::take_window() {
  if (!gathering_vector && has_sealed_rows()) {
    gathering_vector = true;
    group = window->group;
    sealed.vector = window->vector;
    sealed.visible = {};
    sealed.visible_rows = 0;
  }
  if (gathering_vector) {
    for (uint32_t word = 0; word < codec::RowMask::kWords; ++word)
      sealed.visible.words[word] |= window->unlisted.words[word];
    sealed.visible_rows += window->unlisted_count;
    vector_done = window->ends_vector;
  }
  for (const mvcc::ListedVersion& row : window->listed) {
    const HeapTupleData tuple = window->tuple(row, RelationGetRelid(table));
    storage::check_tuple_without_checksums(RelationGetDescr(table), tuple);
    tuples.push_back(tuple);
    memcpy(tuple_bytes.extend(MAXALIGN(tuple.t_len)), tuple.t_data, tuple.t_len);
  }
  window = nullptr;
}

const Batch* BatchScan::State::sealed_batch() {
  gathering_vector = vector_done = false;
  sealed.group_serial = windows.groups().open(table, group).serial();
  sealed.vector_rows = std::min(kVectorRows, group.rows - sealed.vector * kVectorRows);
  return &sealed;
}

const Batch* BatchScan::State::unsealed_batch() {
  char* data = tuple_bytes.begin();
  for (HeapTupleData& tuple : tuples) {
    tuple.t_data = reinterpret_cast<HeapTupleHeader>(data);
    data += MAXALIGN(tuple.t_len);
  }
  tuples_given = true;
  unsealed.tuples = tuples;
  return &unsealed;
}

const Batch* BatchScan::State::next() {
  if (!started) start();
  if (std::exchange(tuples_given, false)) {
    tuples.clear();
    tuple_bytes.clear();
  }
  while (!vector_done && (window != nullptr || read_window())) {
    if (gathering_vector && !(window->has_group && window->vector == sealed.vector && window->group == group)) break;
    const bool full = tuples.size() + storage::Node::kMaxItems > kVectorRows || tuple_bytes.size() > kMaxTupleBytes;
    const bool overtaken = order == Order::kTable && !tuples.empty() && !gathering_vector && has_sealed_rows();
    if (full || overtaken) return unsealed_batch();
    take_window();
  }
  if (gathering_vector) return sealed_batch();
  windows.release();  // An Append keeps every partition's scan open until the query ends.
  return tuples.empty() ? nullptr : unsealed_batch();
}

BatchScan* BatchScan::begin(Relation table, Snapshot snapshot, Order order, SharedScanPosition* shared) {
  PredicateLockRelation(table, snapshot);
  auto* scan = pg::make<BatchScan>(CurrentMemoryContext);
  scan->state_ = pg::make<State>(CurrentMemoryContext, table, snapshot, order, shared);
  return scan;
}

const Batch* BatchScan::next() {
  const Batch* batch = state_->next();
  if (batch != nullptr && pgstat_should_count_relation(state_->table)) {
    state_->table->pgstat_info->counts.tuples_returned +=
        batch->sealed ? batch->visible_rows : int64(batch->tuples.size());
  }
  return batch;
}

void BatchScan::rescan() {
  state_->started = state_->gathering_vector = state_->vector_done = false;
  state_->tuples_given = true;
  state_->left = {};
  state_->window = nullptr;
}

void BatchScan::end() {
  state_->windows.release();
  state_->windows.groups().destroy();
}

bool BatchScan::group_has_changes() {
  storage::GroupReader& group = state_->windows.groups().get();
  const RowRange rows{group.shape().base, group.row_at(group.shape().rows - 1) + 1};
  bool found = false;
  storage::for_each_leaf(state_->table, storage::kDeltaTree, rows, BUFFER_LOCK_SHARE, [&](Buffer leaf) {
    found = found || !storage::items_of_rows(storage::Node(leaf), rows).empty();
  });
  return found;
}

codec::ColumnReader* BatchScan::column(int index) { return state_->windows.groups().get().column(index); }

void BatchScan::will_decode(int index) { state_->windows.groups().get().will_decode(index, state_->sealed.vector); }

Datum BatchScan::datum(int index, uint32_t row, bool& is_null) {
  const uint32_t position = state_->sealed.vector * kVectorRows + row;
  return state_->windows.groups().get().datum(RelationGetDescr(state_->table), index, position, is_null);
}

ItemPointerData BatchScan::tid(uint32_t row) {
  storage::GroupReader& group = state_->windows.groups().get();
  const uint32_t position = state_->sealed.vector * kVectorRows + row;
  return make_tid(group.row_at(position), group.generation_at(position));
}

}  // namespace colonnade::access
