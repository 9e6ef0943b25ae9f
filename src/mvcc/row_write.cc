// Each write locks its leaves, makes sure of room, prepares the visibility map, and then changes all of them in one WAL
// record. An update ends the old version and puts the new one in one of three places:
//
//   beside it, as another generation   if no indexed column changed and the row's versions fit a leaf
//   in the last leaf, as a new row     otherwise
//   in a row group                     if the update is large, or no leaf could hold it; the caller writes it there
//
// Making room unlocks the leaf, so a try_ function that needs it changes no version and returns false. A new version
// has the old one's lockers before the old one points to it. The last leaf is the only second leaf that is ever locked.
#include <memory>
#include <utility>

#include "mvcc/row_write.h"

#include "mvcc/idle_states.h"
#include "mvcc/moved_rows.h"
#include "mvcc/prune.h"
#include "pg/injection_point.h"
#include "storage/meta_page.h"
#include "storage/visibility_map.h"

extern "C" {
#include "access/xact.h"
#include "pgstat.h"
#include "storage/predicate.h"
}

namespace colonnade::mvcc {
namespace {

using storage::Generation;
using storage::generation_of;
using storage::MapClearing;
using storage::PageChange;
using storage::row_of;
using storage::RowHeader;
using storage::RowNumber;
using storage::SetItem;
using storage::SuccessorsItem;
using storage::TreeNode;
using storage::ValuesItem;

constexpr size_t kMostSets = storage::kBlockRows / storage::RowSet::kSpan;

// Makes room in the tail, which is locked, and releases it.
void make_room_in_tail(Relation table, Buffer tail, uint32_t space) {
  make_room(table, tail, storage::next_row(table, tail), space);
  ReleaseBuffer(tail);
}

Buffer lock_roomy_tail(Relation table, uint32_t space) {
  storage::ensure_pages(table);
  while (true) {
    const Buffer tail = storage::lock_tail(table, BUFFER_LOCK_EXCLUSIVE);
    if (TreeNode(tail).free_space() >= space) return tail;
    make_room_in_tail(table, tail, space);
  }
}

// As many as the leaf and the record have room for. `item` is the first, which fits.
size_t add_rows(PageChange& change, Buffer leaf, RowNumber first, std::span<const HeapTuple> tuples, ValuesItem& item,
                RowHeader header) {
  const TreeNode node(leaf);
  for (size_t done = 0;;) {
    const RowNumber row = first + done;
    HeapTupleHeaderSetXmin(header.get(), HeapTupleHeaderGetRawXmin(tuples[done]->t_data));
    header->t_ctid = tuples[done]->t_self = make_tid(row);
    add_version(change, leaf, row, item.finish(row, 0, header));
    ++done;
    // No error can come from a tuple that needs no compression.
    if (done == tuples.size() || row + 1 == node.range().end || tuples[done]->t_len > ValuesItem::kMaxPlainTuple)
      return done;
    std::construct_at(&item, *tuples[done]);
    if (node.free_space() < item.space() + gap_space(node, row + 1) || !change.has_room(leaf, item.space()))
      return done;
  }
}

void append_to_tail(PageChange& change, Buffer tail, ValuesItem& item, const RowHeader& header) {
  const RowNumber row = TreeNode(tail).header().next_row;
  change.insert_item(tail, TreeNode(tail).size(), item.finish(row, 0, header));
  change.set(tail, TreeNode(tail).header().next_row, row + 1);
}

// Locks the leaf for `row` once it has `space(leaf)` free.
template <class Space>
Buffer lock_roomy_leaf(Relation table, RowNumber row, Space space) {
  while (true) {
    CHECK_FOR_INTERRUPTS();
    const Buffer leaf = lock_node(table, storage::kDeltaTree, row, 0, BUFFER_LOCK_EXCLUSIVE);
    if (TreeNode(leaf).free_space() >= space(TreeNode(leaf))) return leaf;
    make_room(table, leaf, row, space(TreeNode(leaf)));
    ReleaseBuffer(leaf);
  }
}

// By its first lock.
bool was_counted_as_dead(const Version& version) {
  return version.place == Version::Place::kGroup && HEAP_XMAX_IS_LOCKED_ONLY(version.header->t_infomask);
}

// The claimed version's header once this command has changed it, pointing at itself.
RowHeader ended_header(Claim& claim, CommandId command, LockTupleMode mode) {
  ItemPointerData tid = claim.version().tid;
  CheckForSerializableConflictIn(claim.lookup().table(), &tid, ItemPointerGetBlockNumber(&tid));

  RowHeader header = claim.version().header;
  if (was_counted_as_dead(claim.version())) pgstat_update_heap_dead_tuples(claim.lookup().table(), 1);
  bool is_combo = false;
  HeapTupleHeaderAdjustCmax(header.get(), &command, &is_combo);
  claim.holders().write_with({GetCurrentTransactionId(), mode, true}, header);
  HeapTupleHeaderSetCmax(header.get(), command, is_combo);
  HeapTupleHeaderClearHotUpdated(header.get());
  header->t_ctid = tid;
  return header;
}

void start_version(const Claim& claim, CommandId command, const ItemPointerData& tid, NewVersion& next) {
  const TransactionId xid = GetCurrentTransactionId();
  next.header = RowHeader::inserted_by(xid, command, false);
  next.header->t_infomask |= HEAP_UPDATED;
  next.header->t_ctid = tid;
  claim.holders().pass_on(next.header, next.drops_own_lock ? xid : InvalidTransactionId);
}

// A leaf holds fewer versions than there are generations, so one is always free.
Generation free_generation(const RowLookup& lookup, Generation after) {
  static_assert(TreeNode::kCapacity / TreeNode::space_for(sizeof(storage::ItemKey) + sizeof(RowHeader)) <
                storage::kLastGeneration);
  do {
    after = after % storage::kLastGeneration + 1;
  } while (lookup.find(after));
  return after;
}

// Whether a leaf with nothing else on it could take another version of the row.
bool row_has_room(const RowLookup& lookup, uint32_t space) {
  space += 2 * storage::kStateChangeSpace;
  for (uint32_t index = lookup.items().first; index < lookup.items().end; ++index) {
    space += TreeNode::space_for(TreeNode(lookup.leaf()).bytes(index).size());
  }
  return space <= TreeNode::kCapacity;
}

void update_in_place(Claim& claim, CommandId command, LockTupleMode mode, ValuesItem& item, NewVersion& next) {
  const RowLookup& lookup = claim.lookup();
  const RowNumber row = row_of(claim.version().tid);
  const Generation old_generation = generation_of(claim.version().tid);
  const Generation generation = free_generation(lookup, old_generation);
  RowHeader old_header = ended_header(claim, command, mode);
  start_version(claim, command, make_tid(row, generation), next);
  old_header->t_ctid = next.header->t_ctid;
  HeapTupleHeaderSetHotUpdated(old_header.get());
  HeapTupleHeaderSetHeapOnly(next.header.get());
  MapClearing map(lookup.table());
  map.prepare(row, VISIBILITYMAP_VALID_BITS);

  PageChange change(lookup.table());
  set_version_state(change, lookup.leaf(), row, old_generation, old_header);
  add_version(change, lookup.leaf(), row, item.finish(row, generation, next.header));
  map.apply(change);
  change.commit();
  map.release();
}

void update_to_tail(Claim& claim, CommandId command, LockTupleMode mode, Buffer tail, ValuesItem& item,
                    NewVersion& next) {
  const RowLookup& lookup = claim.lookup();
  const ItemPointerData old_tid = claim.version().tid;
  const RowNumber row = storage::next_row(lookup.table(), tail);
  RowHeader old_header = ended_header(claim, command, mode);
  start_version(claim, command, make_tid(row), next);
  old_header->t_ctid = next.header->t_ctid;
  MapClearing map(lookup.table());
  map.prepare(row_of(old_tid), VISIBILITYMAP_VALID_BITS);
  map.prepare(row, VISIBILITYMAP_VALID_BITS);

  PageChange change(lookup.table());
  set_version_state(change, lookup.leaf(), row_of(old_tid), generation_of(old_tid), old_header);
  append_to_tail(change, tail, item, next.header);
  map.apply(change);
  change.commit();
  map.release();
}

bool try_update_to_tail(Claim& claim, CommandId command, LockTupleMode mode, ValuesItem& item, NewVersion& next) {
  if (!claim.has_room(0)) {
    claim.make_room(0);
    return false;
  }
  const RowLookup& lookup = claim.lookup();
  const bool same_leaf = BufferGetBlockNumber(lookup.leaf()) == storage::kTailBlock;
  const Buffer tail = same_leaf ? lookup.leaf() : storage::lock_tail(lookup.table(), BUFFER_LOCK_EXCLUSIVE);
  const uint32_t space =
      item.space() + (same_leaf ? state_change_space(TreeNode(tail), row_of(claim.version().tid)) : 0);
  if (TreeNode(tail).free_space() >= space) {
    update_to_tail(claim, command, mode, tail, item, next);
    if (!same_leaf) UnlockReleaseBuffer(tail);
    return true;
  }
  if (same_leaf) {
    IncrBufferRefCount(tail);
  } else {
    lookup.unlock();
  }
  make_room_in_tail(lookup.table(), tail, space);
  return false;
}

bool try_end(Claim& claim, CommandId command, LockTupleMode mode, const ItemPointerData& successor,
             bool is_move = false) {
  if (!claim.has_room(0)) {
    claim.make_room(0);
    return false;
  }
  const RowLookup& lookup = claim.lookup();
  const ItemPointerData tid = claim.version().tid;
  RowHeader header = ended_header(claim, command, mode);
  header->t_ctid = successor;
  if (is_move) mark_moved(header.get());

  MapClearing map(lookup.table());
  map.prepare(row_of(tid), VISIBILITYMAP_VALID_BITS);
  PageChange change(lookup.table());
  set_version_state(change, lookup.leaf(), row_of(tid), generation_of(tid), header);
  map.apply(change);
  change.commit();
  map.release();
  return true;
}

// How many of `tids` are, from the first on, neighbours in the claimed version's item. A lock on many rows makes such
// sets.
size_t count_in_item(Claim& claim, std::span<const ItemPointerData> tids) {
  const RowLookup& lookup = claim.lookup();
  const storage::RowSet set = storage::DeltaItem(TreeNode(lookup.leaf()), claim.version().item).rows();
  const uint32_t first = set.rank_of(row_of(tids[0]));
  size_t count = 1;
  while (count < tids.size() && set.contains(row_of(tids[count])) && set.rank_of(row_of(tids[count])) == first + count)
    ++count;
  return claim.version().place == Version::Place::kGroup ? count : 1;
}

// How many of `tids` follow the claimed one in order, in its block of the visibility map, and have the same header and
// row group. Either none has an item, or the caller has seen that they share one. What holds for the claim then holds
// for them.
size_t count_alike(Claim& claim, std::span<const ItemPointerData> tids) {
  const Version& first = claim.version();
  RowLookup& lookup = claim.lookup();
  const TreeNode leaf(lookup.leaf());
  const RowNumber start = row_of(first.tid);
  const storage::RowRange near{start, std::min(start + storage::kBlockRows, leaf.range().end)};
  const RowNumber end = lookup.items().empty() ? first_with_item(leaf, near) : near.end;
  const auto has_same_state = [&](const ItemPointerData& tid) {
    if (first.group.flags == 0) return row_of(tid) < first.group.base + first.group.rows;
    lookup.move_to(row_of(tid));
    if (!lookup.find(generation_of(tid))) return false;
    const Version other = lookup.version(0);
    return other.group == first.group &&
           HeapTupleHeaderGetRawXmin(lookup.exact_header(other).get()) == HeapTupleHeaderGetRawXmin(first.header.get());
  };
  size_t count = 1;
  for (; count < tids.size(); ++count) {
    const ItemPointerData& tid = tids[count];
    if (row_of(tid) <= row_of(tids[count - 1]) || row_of(tid) >= end ||
        storage::block_of(row_of(tid)) != storage::block_of(start) || generation_of(tid) != generation_of(first.tid) ||
        !has_same_state(tid))
      break;
  }
  return count;
}

// These two add one set, and return how many of the versions it has.
size_t add_deleted(PageChange& change, Buffer leaf, RowHeader header, std::span<const ItemPointerData> tids) {
  header->t_ctid = tids[0];
  const SetItem first = SetItem::state(row_of(tids[0]), generation_of(tids[0]), header);
  storage::RowSet rows = first.rows();
  size_t count = 1;
  while (count < tids.size() && rows.absorb({row_of(tids[count]), 1})) ++count;
  add_states(change, leaf, first.only(rows));
  return count;
}

size_t add_updated(PageChange& change, Buffer leaf, RowHeader header, std::span<const ItemPointerData> tids,
                   std::span<const RowNumber> successors) {
  header->t_ctid = make_tid(successors[0]);
  SuccessorsItem item(row_of(tids[0]), generation_of(tids[0]), header);
  size_t count = 1;
  while (count < tids.size() && item.absorb(row_of(tids[count]), successors[count])) ++count;
  add_states(change, leaf, item);
  return count;
}

}  // namespace

ItemPointerData insert_row(Relation table, const HeapTupleData& tuple, RowHeader& header) {
  ValuesItem item(tuple);
  const Buffer tail = lock_roomy_tail(table, item.space());
  const ItemPointerData tid = make_tid(storage::next_row(table, tail));
  if (header->t_ctid.ip_posid != SpecTokenOffsetNumber) header->t_ctid = tid;
  CheckForSerializableConflictIn(table, nullptr, InvalidBlockNumber);
  MapClearing map(table);
  map.prepare(row_of(tid), VISIBILITYMAP_VALID_BITS);

  PageChange change(table);
  append_to_tail(change, tail, item, header);
  map.apply(change);
  change.commit();
  map.release();
  UnlockReleaseBuffer(tail);
  return tid;
}

size_t insert_rows(Relation table, std::span<const HeapTuple> tuples, const RowHeader& header) {
  ValuesItem item(*tuples[0]);
  const Buffer tail = lock_roomy_tail(table, item.space());
  const RowNumber first = storage::next_row(table, tail);
  CheckForSerializableConflictIn(table, nullptr, InvalidBlockNumber);
  MapClearing map(table);
  map.prepare(first, VISIBILITYMAP_VALID_BITS);

  PageChange change(table);
  tuples = tuples.first(std::min(tuples.size(), storage::first_row_of(storage::block_of(first) + 1) - first));
  const size_t done = add_rows(change, tail, first, tuples, item, header);
  change.set(tail, TreeNode(tail).header().next_row, first + done);
  map.apply(change);
  change.commit();
  map.release();
  UnlockReleaseBuffer(tail);
  return done;
}

size_t insert_reserved_rows(Relation table, RowNumber first, std::span<const HeapTuple> tuples,
                            const RowHeader& header) {
  ValuesItem item(*tuples[0]);
  const Buffer leaf =
      lock_roomy_leaf(table, first, [&](const TreeNode& node) { return item.space() + gap_space(node, first); });
  PageChange change(table);
  const size_t done = add_rows(change, leaf, first, tuples, item, header);
  change.commit();
  UnlockReleaseBuffer(leaf);
  return done;
}

void overwrite_header(Relation table, const ItemPointerData& tid, const RowHeader& header) {
  const RowNumber row = row_of(tid);
  const Buffer leaf = lock_roomy_leaf(table, row, [&](const TreeNode& node) { return state_change_space(node, row); });
  PageChange change(table);
  set_version_state(change, leaf, row, generation_of(tid), header);
  change.commit();
  UnlockReleaseBuffer(leaf);
}

bool try_delete(Claim& claim, CommandId command, bool moves_partition) {
  ItemPointerData successor = claim.version().tid;
  if (moves_partition) ItemPointerSetMovedPartitions(&successor);
  return try_end(claim, command, LockTupleExclusive, successor);
}

size_t try_end_several(Claim& claim, CommandId command, Ending ending, std::span<const ItemPointerData> tids,
                       std::span<const RowNumber> successors) {
  const bool deletes = ending == Ending::kDelete;
  const LockTupleMode mode = deletes || ending == Ending::kKeyUpdate ? LockTupleExclusive : LockTupleNoKeyExclusive;
  const ItemPointerData successor = deletes ? tids[0] : make_tid(successors[0]);
  const RowLookup& lookup = claim.lookup();
  const bool has_item = !lookup.items().empty();
  if (has_item) {
    if (tids.size() > 1 && claim.holders().empty() && drop_idle_states(claim.lookup(), command)) return 0;
    tids = tids.first(count_in_item(claim, tids));
    if (tids.size() == 1) return try_end(claim, command, mode, successor, ending == Ending::kMove) ? 1 : 0;
    pg::fast_path("rows of one item");
  }
  // A scattered set is large, and asking room for several would leave the leaves emptier.
  const size_t most_sets = ending == Ending::kMove || has_item ? 1 : std::min(tids.size(), kMostSets);
  if (const uint32_t space =
          most_sets * TreeNode::space_for(ending == Ending::kMove ? SuccessorsItem::kMaxBytes : sizeof(SetItem));
      !claim.has_room(space)) {
    claim.make_room(space);
    return 0;
  }
  tids = tids.first(count_alike(claim, tids));
  RowHeader header = ended_header(claim, command, mode);
  if (ending == Ending::kMove) mark_moved(header.get());
  for (ItemPointerData tid : IsolationIsSerializable() ? tids.subspan(1) : tids.first(0))
    CheckForSerializableConflictIn(lookup.table(), &tid, ItemPointerGetBlockNumber(&tid));

  MapClearing map(lookup.table());
  map.prepare(row_of(tids[0]), VISIBILITYMAP_VALID_BITS);
  PageChange change(lookup.table());
  size_t done = 0;
  for (size_t sets = 0; sets < most_sets && done < tids.size(); ++sets) {
    done += deletes ? add_deleted(change, lookup.leaf(), header, tids.subspan(done))
                    : add_updated(change, lookup.leaf(), header, tids.subspan(done), successors.subspan(done));
  }
  map.apply(change);
  change.commit();
  map.release();
  if (was_counted_as_dead(claim.version())) pgstat_update_heap_dead_tuples(lookup.table(), int(done) - 1);
  return done;
}

// The new version must have the old one's lockers before it is linked, and its leaf can't be locked from here. So its
// header is written first, and again if another locker has come meanwhile.
bool try_update_to(Claim& claim, CommandId command, LockTupleMode mode, const ItemPointerData& tid, NewVersion& next) {
  const TransactionId xmax = HeapTupleHeaderGetRawXmax(claim.version().header.get());
  if (std::exchange(next.inherited, xmax) == xmax) return try_end(claim, command, mode, tid);
  next.keeps_index_entries = false;
  start_version(claim, command, tid, next);
  claim.lookup().unlock();
  overwrite_header(claim.lookup().table(), tid, next.header);
  return false;
}

bool try_update(Claim& claim, CommandId command, LockTupleMode mode, NewVersion& next) {
  ValuesItem item(*next.tuple);
  if (next.keeps_index_entries) {
    if (claim.has_room(item.space())) {
      update_in_place(claim, command, mode, item, next);
      return true;
    }
    const RowLookup& lookup = claim.lookup();
    if (row_has_room(lookup, item.space())) {
      claim.make_room(item.space());
      return false;
    }
    if (prune_leaf(lookup.table(), lookup.leaf())) {
      lookup.unlock();
      return false;
    }
    next.keeps_index_entries = false;
  }
  return try_update_to_tail(claim, command, mode, item, next);
}

}  // namespace colonnade::mvcc
