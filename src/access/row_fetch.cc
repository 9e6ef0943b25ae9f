#include <algorithm>
#include <span>

#include "access/pending_inserts.h"
#include "access/row_fetch.h"
#include "access/slot.h"
#include "pg/memory.h"
#include "storage/meta_page.h"

extern "C" {
#include "access/heapam.h"
#include "utils/snapmgr.h"
}

namespace colonnade::access {
namespace {

using mvcc::RowLookup;
using storage::generation_of;
using storage::row_of;

// A scan that fetches nothing, as on most of many partitions, needs no lookup.
struct IndexFetch {
  IndexFetchTableData base;
  RowLookup* lookup = nullptr;
};

IndexFetch& fetch_of(IndexFetchTableData* fetch) { return *reinterpret_cast<IndexFetch*>(fetch); }

RowLookup& lookup_of(IndexFetchTableData* fetch) {
  RowLookup*& lookup = fetch_of(fetch).lookup;
  if (lookup == nullptr) [[unlikely]]
    lookup = pg::make<RowLookup>(GetMemoryChunkContext(fetch), fetch->rel);
  return *lookup;
}

bool is_surely_dead(const RowLookup& lookup) {
  for (uint32_t index = 0; index < lookup.count(); ++index) {
    HeapTupleData tuple = lookup.probe(index);
    if (!HeapTupleIsSurelyDead(&tuple, GlobalVisTestFor(lookup.table()))) return false;
  }
  return true;
}

// Calls `use(lookup, index)` under the leaf's lock if `tid` names a version, and returns its result.
template <class Use>
bool with_version(Relation table, const ItemPointerData& tid, storage::LazyGroupReader& groups, Use use) {
  if (!is_in_table(table, tid)) return false;
  RowLookup lookup(table);
  lookup.lock(row_of(tid), BUFFER_LOCK_SHARE, groups);
  const std::optional<uint32_t> index = lookup.find(generation_of(tid));
  const bool result = index && use(lookup, *index);
  lookup.unlock();
  lookup.release();
  return result;
}

// An index names a row by generation 0, which pruning may have removed. That then stands for the oldest version left.
ItemPointerData start_of_chain(Relation table, ItemPointerData tid, storage::LazyGroupReader& groups) {
  if (!is_in_table(table, tid) || generation_of(tid) != 0) return tid;
  RowLookup lookup(table);
  lookup.lock(row_of(tid), BUFFER_LOCK_SHARE, groups);
  if (lookup.count() > 0) tid = make_tid(row_of(tid), lookup.generation(0));
  lookup.unlock();
  lookup.release();
  return tid;
}

// An unfilled reservation has no values, which only a caller that waits for its writer can do without.
bool has_use_for(const mvcc::Version& version, Snapshot snapshot) {
  return version.place != mvcc::Version::Place::kWriter || snapshot->snapshot_type != SNAPSHOT_ANY;
}

bool is_needed(const RowLookup& lookup, Snapshot not_vacuumable) {
  for (uint32_t index = 0; index < lookup.count(); ++index) {
    HeapTupleData tuple = lookup.probe(index);
    if (HeapTupleSatisfiesVisibility(&tuple, not_vacuumable, lookup.leaf())) return true;
  }
  return false;
}

}  // namespace

bool fetch_visible(RowLookup& lookup, storage::RowNumber row, Snapshot snapshot, TupleTableSlot* slot,
                   std::optional<storage::Generation> after, bool* all_dead) {
  flush_if_read(lookup.table(), {row, row + 1}, snapshot);
  lookup.lock(row, BUFFER_LOCK_SHARE, slot_groups(slot));
  const std::optional<uint32_t> previous = after ? lookup.find(*after) : std::nullopt;
  bool found = false;
  for (uint32_t index = previous ? *previous + 1 : 0; !found && index < lookup.count(); ++index) {
    if (!lookup.is_visible(index, snapshot)) continue;
    const mvcc::Version version = lookup.version(index);
    found = has_use_for(version, snapshot);
    if (found) store_version(slot, lookup, version);
  }
  if (all_dead != nullptr) *all_dead = !found && !after && is_surely_dead(lookup);
  lookup.unlock();
  if (!found) forget_row(slot);
  return found;
}

bool is_in_table(Relation table, const ItemPointerData& tid) {
  return ItemPointerIsValid(&tid) && row_of(tid) < storage::kRowLimit &&
         tid.ip_posid <= storage::kBlockRows * (storage::kLastGeneration + 1) && storage::has_pages(table);
}

IndexFetchTableData* index_fetch_begin(Relation table) {
  return &pg::make<IndexFetch>(CurrentMemoryContext, IndexFetch{{table}})->base;
}

void index_fetch_reset(IndexFetchTableData* fetch) {
  if (fetch_of(fetch).lookup != nullptr) fetch_of(fetch).lookup->release();
}

void index_fetch_end(IndexFetchTableData* fetch) {
  index_fetch_reset(fetch);
  if (fetch_of(fetch).lookup != nullptr) pfree(fetch_of(fetch).lookup);
  pfree(fetch);
}

bool index_fetch_tuple(IndexFetchTableData* fetch, ItemPointer tid, Snapshot snapshot, TupleTableSlot* slot,
                       bool* call_again, bool* all_dead) {
  const auto after = *call_again ? std::optional(generation_of(*tid)) : std::nullopt;
  const bool found = fetch_visible(lookup_of(fetch), row_of(*tid), snapshot, slot, after, all_dead);
  if (found) *tid = slot->tts_tid;
  *call_again = found && !IsMVCCSnapshot(snapshot);
  return found;
}

bool tuple_fetch_row_version(Relation table, ItemPointer tid, Snapshot snapshot, TupleTableSlot* slot) {
  const ItemPointerData wanted = *tid;  // `tid` may point into the slot.
  flush_if_read(table, {row_of(wanted), row_of(wanted) + 1}, snapshot);
  const bool found = with_version(table, wanted, slot_groups(slot), [&](RowLookup& lookup, uint32_t index) {
    if (!lookup.is_visible(index, snapshot)) return false;
    const mvcc::Version version = lookup.version(index);
    if (!has_use_for(version, snapshot)) return false;
    store_version(slot, lookup, version);
    return true;
  });
  if (!found) forget_row(slot);
  return found;
}

bool tuple_satisfies_snapshot(Relation table, TupleTableSlot* slot, Snapshot snapshot) {
  storage::LazyGroupReader& groups = mvcc::transient_groups();
  const bool visible = with_version(table, slot->tts_tid, groups, [&](RowLookup& lookup, uint32_t index) {
    HeapTupleData tuple = lookup.probe(index);
    return HeapTupleSatisfiesVisibility(&tuple, snapshot, lookup.leaf());
  });
  groups.close();
  return visible;
}

void tuple_get_latest_tid(TableScanDesc scan, ItemPointer tid) {
  storage::LazyGroupReader& groups = mvcc::transient_groups();
  ItemPointerData next = *tid;
  TransactionId creator = InvalidTransactionId;
  const auto follow = [&](RowLookup& lookup, uint32_t index) {
    HeapTupleData tuple = lookup.probe(index);
    if (TransactionIdIsValid(creator) && HeapTupleHeaderGetXmin(tuple.t_data) != creator) return false;
    if (mvcc::is_visible(scan->rs_rd, &tuple, lookup.leaf(), scan->rs_snapshot)) *tid = next;

    storage::RowHeader header = lookup.version(index).header;
    if (HeapTupleHeaderIsOnlyLocked(header.get()) || HeapTupleHeaderIndicatesMovedPartitions(header.get()) ||
        storage::same_tid(header->t_ctid, next)) {
      return false;
    }
    next = header->t_ctid;
    creator = HeapTupleHeaderGetUpdateXid(header.get());
    return true;
  };
  next = start_of_chain(scan->rs_rd, next, groups);
  while (with_version(scan->rs_rd, next, groups, follow)) CHECK_FOR_INTERRUPTS();
  groups.close();
}

TransactionId index_delete_tuples(Relation table, TM_IndexDeleteOp* deletion) {
  // A bottom-up pass is a gamble, so it stops after this many leaves in a row that gave nothing.
  constexpr int kMaxFruitlessLeaves = 6;

  const std::span entries(deletion->deltids, deletion->ndeltids);
  std::ranges::sort(entries, {}, [&](const TM_IndexDelete& entry) {
    return std::pair(!deletion->status[entry.id].promising, row_of(entry.tid));
  });
  SnapshotData not_vacuumable{};
  InitNonVacuumableSnapshot(not_vacuumable, GlobalVisTestFor(table));
  storage::LazyGroupReader& groups = mvcc::transient_groups();
  RowLookup lookup(table);
  TransactionId conflict_xid = InvalidTransactionId;
  int fruitless_leaves = 0;

  for (const TM_IndexDelete& entry : entries) {
    if (deletion->bottomup && fruitless_leaves > kMaxFruitlessLeaves) break;
    const Buffer last_leaf = lookup.leaf();
    lookup.lock(row_of(entry.tid), BUFFER_LOCK_SHARE, groups);
    if (lookup.leaf() != last_leaf) ++fruitless_leaves;
    bool& deletable = deletion->status[entry.id].knowndeletable;
    deletable = deletable || !is_needed(lookup, &not_vacuumable);
    if (deletable) fruitless_leaves = 0;
    // Versions that are gone already were pruned by a record that had its own horizon.
    for (uint32_t index = 0; deletable && index < lookup.count(); ++index) {
      HeapTupleHeaderAdvanceConflictHorizon(lookup.probe(index).t_data, &conflict_xid);
    }
    lookup.unlock();
  }
  lookup.release();
  groups.close();

  // B-tree counts on finding something to delete in whatever is handed back.
  const auto is_kept = [&](const TM_IndexDelete& entry) { return !deletion->status[entry.id].knowndeletable; };
  deletion->ndeltids -= int(std::ranges::remove_if(entries, is_kept).size());
  return conflict_xid;
}

}  // namespace colonnade::access
