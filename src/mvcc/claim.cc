// Gets a version to oneself. acquire() goes in rounds, each of which locks the leaf and finds the version by its TID:
//
//   no such version                    TM_Deleted
//   not ours to see, or changed by us  TM_Invisible, TM_SelfModified
//   a running holder conflicts         unlock, queue on the TID, wait for that holder, and begin another round
//   updated, and a lock must follow    unlock, lock each later version in turn, and begin another round
//   a committed change conflicts       TM_Updated, TM_Deleted
//   none of these                      TM_Ok
//
// No page is locked during a wait, and no header is trusted after one. The place in the queue is kept until release(),
// so a waiter is not overtaken. A grant holds only while the leaf stays locked.
#include "mvcc/claim.h"

#include "mvcc/moved_rows.h"
#include "mvcc/prune.h"
#include "storage/visibility_map.h"

extern "C" {
#include "access/heapam.h"
#include "access/xact.h"
#include "pgstat.h"
}

namespace colonnade::mvcc {
namespace {

using storage::row_of;
using storage::same_tid;

// The result of a lock attempt that may not wait.
bool granted(bool got_it, Relation table, LockWaitPolicy policy) {
  if (!got_it && policy == LockWaitError) {
    ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
            errmsg("could not obtain lock on row in relation \"%s\"", RelationGetRelationName(table)));
  }
  return got_it;
}

bool logs_failure(LockWaitPolicy policy) { return policy == LockWaitError && log_lock_failures; }

bool has_later_version(const Version& version) {
  return !same_tid(version.header->t_ctid, version.tid) &&
         !HeapTupleHeaderIndicatesMovedPartitions(version.header.get());
}

}  // namespace

bool wait_for_transaction(Relation table, ItemPointerData tid, TransactionId xid, LockWaitPolicy policy,
                          XLTW_Oper purpose) {
  if (policy != LockWaitBlock) return granted(ConditionalXactLockTableWait(xid, logs_failure(policy)), table, policy);
  XactLockTableWait(xid, table, &tid, purpose);
  return true;
}

Claim::Claim(Relation table, const ItemPointerData& tid, storage::LazyGroupReader& groups)
    : tid_(tid), groups_(&groups), lookup_(table) {}

// The version may have moved while the leaf was unlocked, so every round starts from the TID.
bool Claim::look() {
  CHECK_FOR_INTERRUPTS();
  lookup_.forget_group();  // VACUUM may have frozen its header, which we may be about to copy.
  lookup_.lock(row_of(tid_), BUFFER_LOCK_EXCLUSIVE, *groups_);
  const std::optional<uint32_t> index = lookup_.find(storage::generation_of(tid_));
  exists_ = index.has_value();
  if (index) {
    version_ = lookup_.version(*index);
    version_.header = lookup_.exact_header(version_);
    version_.has_group_header = false;
  }
  return exists_;
}

TM_Result Claim::changed() const { return same_tid(version_.header->t_ctid, tid_) ? TM_Deleted : TM_Updated; }

// Waiters queue on a lock for the TID, so that they are served in order. One that holds the row already goes
// past the queue, which may be waiting for it.
bool Claim::wait_for(TransactionId xid, const ClaimRequest& request) {
  Relation table = lookup_.table();
  lookup_.unlock();
  if (queue_lock_ == NoLock && !holders_.has_own()) {
    const LOCKMODE mode = queue_lock_mode(request.mode);
    const LockWaitPolicy policy = request.wait_policy;
    if (policy == LockWaitBlock) {
      LockTuple(table, &tid_, mode);
    } else if (!granted(ConditionalLockTuple(table, &tid_, mode, logs_failure(policy)), table, policy)) {
      return false;
    }
    queue_lock_ = mode;
  }
  return wait_for_transaction(table, tid_, xid, request.wait_policy, request.purpose);
}

TM_Result Claim::acquire(const ClaimRequest& request) {
  const bool only_locks = request.purpose == XLTW_Lock;
  TransactionId followed = InvalidTransactionId;
  bool waited = false;
  while (look()) {
    HeapTupleData tuple{sizeof version_.header, tid_, RelationGetRelid(lookup_.table()), version_.header.get()};
    const TM_Result state = HeapTupleSatisfiesUpdate(&tuple, request.command, lookup_.leaf());
    if (state == TM_Invisible || state == TM_SelfModified) return state;

    holders_.read(version_.header);
    if (only_locks && holders_.has_own(request.mode)) return TM_Ok;
    if (const TransactionId blocker = holders_.blocker(request.mode); TransactionIdIsValid(blocker)) {
      if (!wait_for(blocker, request)) return look() ? TM_WouldBlock : TM_Deleted;
      waited = true;
      continue;
    }

    const Holder* changer = holders_.changer();
    const bool too_late = changer != nullptr && modes_conflict(changer->mode, request.mode);
    if (request.lock_later_versions && changer != nullptr && changer->xid != followed && (waited || !too_late) &&
        has_later_version(version_)) {
      followed = changer->xid;
      const TM_Result later = lock_later_versions(request.mode);
      if (later != TM_Ok) return look() ? later : TM_Deleted;
      continue;
    }
    if (too_late) return changed();
    const bool unseen = request.crosscheck != InvalidSnapshot &&
                        !HeapTupleSatisfiesVisibility(&tuple, request.crosscheck, lookup_.leaf());
    return unseen ? TM_Updated : TM_Ok;
  }
  return TM_Deleted;
}

// Unlocks the leaf. A lock on an updated version must hold on those that follow it, or their writers would miss it.
TM_Result Claim::lock_later_versions(LockTupleMode mode) {
  lookup_.unlock();
  ItemPointerData next = version_.header->t_ctid;
  TransactionId creator = holders_.changer()->xid;
  while (true) {
    Claim later(lookup_.table(), next, *groups_);
    bool in_chain = false;
    const TM_Result result = later.lock_as_later_version(creator, mode, in_chain);
    const Holder* changer = in_chain && result == TM_Ok ? later.holders_.changer() : nullptr;
    const bool goes_on = changer != nullptr && has_later_version(later.version_);
    if (goes_on) {
      next = later.version_.header->t_ctid;
      creator = changer->xid;
    }
    later.release();
    if (!goes_on) return result;
  }
}

TM_Result Claim::lock_as_later_version(TransactionId creator, LockTupleMode mode, bool& in_chain) {
  while (true) {
    in_chain = look() && HeapTupleHeaderGetXmin(version_.header.get()) == creator && !TransactionIdDidAbort(creator);
    if (!in_chain) return TM_Ok;
    holders_.read(version_.header);
    if (holders_.has_own()) return TM_Ok;
    if (const TransactionId blocker = holders_.blocker(mode); TransactionIdIsValid(blocker)) {
      lookup_.unlock();
      wait_for_transaction(lookup_.table(), tid_, blocker, LockWaitBlock, XLTW_LockUpdated);
      continue;
    }
    if (holders_.changer() != nullptr && modes_conflict(holders_.changer()->mode, mode)) return changed();
    if (record_lock(mode)) return TM_Ok;
  }
}

void Claim::describe_failure(TM_Result result, TM_FailureData& failure) const {
  failure.ctid = exists_ ? version_.header->t_ctid : tid_;
  failure.xmax = exists_ ? HeapTupleHeaderGetUpdateXid(version_.header.get()) : InvalidTransactionId;
  failure.cmax = result == TM_SelfModified ? HeapTupleHeaderGetCmax(version_.header.get()) : InvalidCommandId;
}

bool Claim::has_room(uint32_t space) const {
  const storage::TreeNode leaf(lookup_.leaf());
  return leaf.free_space() >= space + state_change_space(leaf, row_of(tid_));
}

void Claim::make_room(uint32_t space) {
  space += state_change_space(storage::TreeNode(lookup_.leaf()), row_of(tid_));
  mvcc::make_room(lookup_.table(), lookup_.leaf(), row_of(tid_), space);
}

bool Claim::record_lock(LockTupleMode mode) {
  if (holders_.has_own(mode)) return true;
  if (!has_room(0)) {
    make_room(0);
    return false;
  }
  const Holder locker{GetCurrentTransactionId(), mode, false};
  keeping_move_mark(version_.header.get(), [&] { holders_.write_with(locker, version_.header); });
  if (holders_.changer() == nullptr) {
    HeapTupleHeaderClearHotUpdated(version_.header.get());
    version_.header->t_ctid = tid_;
  }
  // A sealed row's first lock takes room until VACUUM comes, which it does for what it takes to be dead rows.
  if (lookup_.items().empty()) pgstat_update_heap_dead_tuples(lookup_.table(), -1);
  storage::MapClearing map(lookup_.table());
  map.prepare(row_of(tid_), VISIBILITYMAP_ALL_FROZEN);

  storage::PageChange change(lookup_.table());
  set_version_state(change, lookup_.leaf(), row_of(tid_), storage::generation_of(tid_), version_.header);
  map.apply(change);
  change.commit();
  map.release();
  return true;
}

void Claim::release() {
  lookup_.unlock();
  lookup_.release();
  holders_.release();
  if (queue_lock_ != NoLock) UnlockTuple(lookup_.table(), &tid_, queue_lock_);
  queue_lock_ = NoLock;
}

}  // namespace colonnade::mvcc
