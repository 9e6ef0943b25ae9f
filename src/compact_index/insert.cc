#include "compact_index/insert.h"

#include <algorithm>

#include "compact_index/leaf_copy.h"
#include "compact_index/locked_leaf.h"
#include "compact_index/locks.h"
#include "compact_index/shift.h"
#include "pg/injection_point.h"

extern "C" {
#include "access/tableam.h"
#include "storage/lmgr.h"
#include "storage/predicate.h"
#include "utils/snapmgr.h"
}

namespace colonnade::compact_index {
namespace {

using Outcome = LockedLeaf::Outcome;

Place start_of_key(const Shape& shape, const Entry& entry) {
  Place place = shape.place_of(entry);
  place.row = storage::kFirstRow;
  return place;
}

// Whether later leaves may have its key.
bool reaches_fence(const Shape& shape, const Entry& entry, const Fence& high) {
  return high.exists() && shape.compare_keys(entry, high.entry()) >= 0;
}

// What the other entries with a key say about a new one.
struct Rivals {
  bool has_own_entry = false;
  bool is_taken = false;
  ItemPointerData tid{};  // These three are of the row that has it.
  TransactionId undecided = InvalidTransactionId;
  uint32 token = 0;
  pg::Array<RowNumber> dead;
};

class UniqueInsert {
 public:
  UniqueInsert(const Shape& shape, Relation table, const Entry& entry, IndexUniqueCheck check)
      : shape_(shape), table_(table), entry_(entry), check_(check), start_(start_of_key(shape, entry)), leaf_(shape) {}

  // False if the key is taken. It waits for that to be decided, unless the check is partial.
  bool run();
  [[noreturn]] void refuse() const;

 private:
  void look_at_rivals(LeafCursor& cursor);
  bool may_enter() const;
  bool attempt();
  bool attempt_across_leaves();

  const Shape& shape_;
  Relation table_;
  const Entry& entry_;
  IndexUniqueCheck check_;
  Place start_;
  LockedLeaf leaf_;
  BlockNumber checked_leaf_ = InvalidBlockNumber;
  Rivals rivals_;
};

void insert_unchecked(const Shape& shape, const Entry& entry) {
  const Place place = shape.place_of(entry);
  LockedLeaf leaf(shape);
  do {
    leaf.lock(place);
  } while (leaf.edit({.added = {&entry, 1}}) != Outcome::kDone);
}

void UniqueInsert::look_at_rivals(LeafCursor& cursor) {
  for (const Entry* other = nullptr;
       (other = cursor.step(true)) != nullptr && shape_.compare_keys(*other, entry_) == 0;) {
    rivals_.has_own_entry |= other->row == entry_.row;
    if (other->row == entry_.row || rivals_.is_taken) continue;
    SnapshotData dirty{.snapshot_type = SNAPSHOT_DIRTY};
    bool is_dead = false;
    rivals_.tid = make_tid(other->row);
    rivals_.is_taken = table_index_fetch_tuple_check(table_, &rivals_.tid, &dirty, &is_dead);
    if (is_dead) rivals_.dead.push_back(other->row);
    if (!rivals_.is_taken) continue;
    rivals_.undecided = TransactionIdIsValid(dirty.xmin) ? dirty.xmin : dirty.xmax;
    rivals_.token = dirty.speculativeToken;
    // A concurrent build may bring a row that has been deleted since its snapshot.
    ItemPointerData own = make_tid(entry_.row);
    if (check_ != UNIQUE_CHECK_PARTIAL && !TransactionIdIsValid(rivals_.undecided))
      rivals_.is_taken = table_index_fetch_tuple_check(table_, &own, SnapshotSelf, nullptr);
  }
}

bool UniqueInsert::may_enter() const {
  return check_ != UNIQUE_CHECK_EXISTING && !rivals_.has_own_entry &&
         (!rivals_.is_taken || check_ == UNIQUE_CHECK_PARTIAL);
}

// These two return false if they must be repeated.
bool UniqueInsert::attempt() {
  rivals_ = {};
  leaf_.lock(start_);
  checked_leaf_ = leaf_.block();
  if (reaches_fence(shape_, entry_, leaf_.fences().high)) {
    leaf_.unlock();
    lock_index(shape_.index(), IndexLock::kSpanningKeys, true);
    const bool is_done = attempt_across_leaves();
    unlock_index(shape_.index(), IndexLock::kSpanningKeys);
    return is_done;
  }
  LeafCursor cursor(shape_);
  cursor.open(leaf_.page());
  cursor.seek(start_);
  look_at_rivals(cursor);
  if (may_enter()) return leaf_.edit({.added = {&entry_, 1}}) == Outcome::kDone;
  leaf_.unlock();
  return true;
}

bool UniqueInsert::attempt_across_leaves() {
  LeafCopy leaf(shape_);
  leaf.read(start_, Side::kFrom);
  if (!reaches_fence(shape_, entry_, leaf.fences().high)) return false;
  do {
    look_at_rivals(leaf.cursor());
  } while (reaches_fence(shape_, entry_, leaf.fences().high) && leaf.read_next(true));
  pg::injection_point("spanning key checked");
  if (may_enter()) insert_unchecked(shape_, entry_);
  return true;
}

void UniqueInsert::refuse() const {
  Relation index = shape_.index();
  // A transaction that has looked for the key in vain should hear that it can be retried.
  CheckForSerializableConflictIn(index, nullptr, checked_leaf_);
  EntrySpace space;
  shape_.read(bytes_of_tuple(shape_.form(entry_)), space);
  const char* key = BuildIndexValueDescription(index, space.values.data(), space.nulls.data());
  ereport(ERROR, errcode(ERRCODE_UNIQUE_VIOLATION),
          errmsg("duplicate key value violates unique constraint \"%s\"", RelationGetRelationName(index)),
          key != nullptr ? errdetail("Key %s already exists.", key) : 0,
          errtableconstraint(table_, RelationGetRelationName(index)));
}

bool UniqueInsert::run() {
  constexpr size_t kDeadWorthRemoving = 8;
  for (;;) {
    if (!attempt()) continue;
    if (!rivals_.is_taken || check_ == UNIQUE_CHECK_PARTIAL) break;
    if (!TransactionIdIsValid(rivals_.undecided)) return false;
    rivals_.token != 0 ? SpeculativeInsertionWait(rivals_.undecided, rivals_.token)
                       : XactLockTableWait(rivals_.undecided, table_, &rivals_.tid, XLTW_InsertIndex);
  }
  if (rivals_.dead.size() >= kDeadWorthRemoving) {
    start_.row = rivals_.dead[0];
    remove_dead_entries(shape_, table_, start_, rivals_.dead);
  }
  return !rivals_.is_taken;
}

// How many of the first entries the leaf shows to have keys of their own.
size_t count_unrivalled(const Shape& shape, Relation table, const LockedLeaf& leaf, std::span<const Entry> entries) {
  constexpr int kMostRowsUnderLock = 1024;
  LeafCursor cursor(shape);
  cursor.open(leaf.page());
  const Fence& low = leaf.fences().low;
  const bool follows_its_key =
      low.exists() && low.entry().row != storage::kFirstRow && shape.compare_keys(low.entry(), entries[0]) == 0;
  const Entry* stored = nullptr;  // At the last entry's key or after it.
  int fetched_rows = 0;
  for (size_t i = 0; i < entries.size(); ++i) {
    const Entry& entry = entries[i];
    if (i == 0 || (stored != nullptr && shape.compare_keys(*stored, entry) < 0)) {
      cursor.seek(start_of_key(shape, entry));
      stored = cursor.step(true);
    }
    if (!shape.must_be_unique(entry)) continue;
    if (fetched_rows >= kMostRowsUnderLock ||
        (i == 0 ? follows_its_key : shape.compare_keys(entries[i - 1], entry) == 0) ||
        reaches_fence(shape, entry, leaf.fences().high))
      return i;
    for (; stored != nullptr && shape.compare_keys(*stored, entry) == 0; stored = cursor.step(true), ++fetched_rows) {
      SnapshotData dirty{.snapshot_type = SNAPSHOT_DIRTY};
      ItemPointerData tid = make_tid(stored->row);
      if (table_index_fetch_tuple_check(table, &tid, &dirty, nullptr)) return i;
    }
  }
  return entries.size();
}

}  // namespace

bool insert_entry(const Shape& shape, Relation table, const Entry& entry, IndexUniqueCheck check) {
  if (check == UNIQUE_CHECK_NO || !shape.must_be_unique(entry)) {
    if (check != UNIQUE_CHECK_EXISTING) insert_unchecked(shape, entry);
    return true;
  }
  UniqueInsert insert(shape, table, entry, check);
  const bool is_unique = insert.run();
  if (!is_unique && check != UNIQUE_CHECK_PARTIAL) insert.refuse();
  return is_unique;
}

bool try_insert_unique(const Shape& shape, Relation table, const Entry& entry) {
  return UniqueInsert(shape, table, entry, UNIQUE_CHECK_YES).run();
}

void insert_sorted(const Shape& shape, std::span<const Entry> entries, Relation checked_table, size_t& done) {
  constexpr double kBytesPerEdit = 1.7 * BLCKSZ;
  LockedLeaf leaf(shape);
  GapCloser gaps(shape);
  MemoryContext scratch = AllocSetContextCreate(CurrentMemoryContext, "colonnade sorted keys", ALLOCSET_DEFAULT_SIZES);
  MemoryContext caller = MemoryContextSwitchTo(scratch);
  for (size_t most = SIZE_MAX; done < entries.size(); MemoryContextReset(scratch)) {
    const Place place = shape.place_of(entries[done]);
    leaf.lock(place);
    const Fence& high = leaf.fences().high;
    const auto belongs_here = [&](const Entry& entry) {
      return !high.exists() || shape.compare(entry, high.entry()) < 0;
    };
    most = std::min({most, size_t(kBytesPerEdit / leaf.bytes_per_entry()) + 1, size_t{kMaxLeafEntries}});
    const auto offered = entries.subspan(done, std::min(most + 1, entries.size() - done));
    const size_t fitting = std::ranges::partition_point(offered, belongs_here) - offered.begin();
    size_t count = std::clamp<size_t>(fitting, 1, most);
    if (checked_table != nullptr) count = count_unrivalled(shape, checked_table, leaf, offered.first(count));
    if (count == 0) {
      leaf.unlock();
      break;
    }
    const Outcome outcome = leaf.edit({.added = offered.first(count), .more_follow = fitting > count});
    if (outcome == Outcome::kTooMany) most = count / 2;
    if (outcome != Outcome::kDone) continue;
    done += count;
    most = SIZE_MAX;
    gaps.follow(leaf.fences(), leaf.has_split(), fitting > count);
  }
  MemoryContextSwitchTo(caller);
  MemoryContextDelete(scratch);
}

void remove_dead_entries(const Shape& shape, Relation table, const Place& place, std::span<RowNumber> rows) {
  // The table says which snapshots on a standby might still see them.
  rows = rows.first(std::min(rows.size(), kMostDeadEntries));
  TM_IndexDeleteOp deletion{.irel = shape.index(),
                            .ndeltids = int(rows.size()),
                            .deltids = pg::make_zeroed<TM_IndexDelete>(rows.size()),
                            .status = pg::make_zeroed<TM_IndexStatus>(rows.size())};
  for (size_t i = 0; i < rows.size(); ++i) {
    deletion.deltids[i] = {make_tid(rows[i]), int16(i)};
    deletion.status[i].knowndeletable = true;
  }
  const TransactionId conflict = table_index_delete_tuples(table, &deletion);
  std::ranges::sort(rows);
  LockedLeaf leaf(shape);
  leaf.lock(place);
  leaf.edit({.removed = rows}, conflict);  // If it would take a split, they stay for VACUUM.
}

}  // namespace colonnade::compact_index
