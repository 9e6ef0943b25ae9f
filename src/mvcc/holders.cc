// Turns xmax into a list of holders and back. In a header, xmax is in one of three states: invalid, one transaction
// whose mode is in the flag bits, or a MultiXact whose members each have their own.
//
// Reading drops the lockers that have ended and a change that was rolled back, so a list never grows with history. At
// most one holder changes the version. What is written has the bits that heap would set, since the server's visibility
// and freezing functions read it.
#include <algorithm>
#include <array>

#include "mvcc/holders.h"

extern "C" {
#include "access/transam.h"
#include "access/xact.h"
#include "storage/lock.h"
#include "storage/procarray.h"
}

namespace colonnade::mvcc {
namespace {

// By LockTupleMode.
constexpr std::array<LOCKMODE, 4> kQueueModes = {AccessShareLock, RowShareLock, ExclusiveLock, AccessExclusiveLock};
constexpr std::array<uint16, 4> kLockBits = {HEAP_XMAX_KEYSHR_LOCK, HEAP_XMAX_SHR_LOCK, HEAP_XMAX_EXCL_LOCK,
                                             HEAP_XMAX_EXCL_LOCK};
constexpr std::array<MultiXactStatus, 4> kLockStatuses = {MultiXactStatusForKeyShare, MultiXactStatusForShare,
                                                          MultiXactStatusForNoKeyUpdate, MultiXactStatusForUpdate};

Holder from_member(const MultiXactMember& member) {
  if (member.status == MultiXactStatusUpdate) return {member.xid, LockTupleExclusive, true};
  if (member.status == MultiXactStatusNoKeyUpdate) return {member.xid, LockTupleNoKeyExclusive, true};
  return {member.xid, LockTupleMode(std::ranges::find(kLockStatuses, member.status) - kLockStatuses.begin()), false};
}

MultiXactMember to_member(const Holder& holder) {
  if (!holder.changes) return {holder.xid, kLockStatuses[holder.mode]};
  return {holder.xid, holder.mode == LockTupleExclusive ? MultiXactStatusUpdate : MultiXactStatusNoKeyUpdate};
}

Holder sole_holder(const storage::RowHeader& header) {
  const uint16 bits = header->t_infomask;
  const bool changes = !HEAP_XMAX_IS_LOCKED_ONLY(bits);
  LockTupleMode mode = (header->t_infomask2 & HEAP_KEYS_UPDATED) != 0 ? LockTupleExclusive : LockTupleNoKeyExclusive;
  if (!changes && HEAP_XMAX_IS_KEYSHR_LOCKED(bits)) mode = LockTupleKeyShare;
  if (!changes && HEAP_XMAX_IS_SHR_LOCKED(bits)) mode = LockTupleShare;
  return {HeapTupleHeaderGetRawXmax(header.get()), mode, changes};
}

MultiXactId make_multixact(std::span<const Holder> holders) {
  pg::Array<MultiXactMember> members;
  for (const Holder& holder : holders) members.push_back(to_member(holder));
  const MultiXactId multi = MultiXactIdCreateFromMembers(int(members.size()), members.begin());
  members.release();
  return multi;
}

void set_xmax(storage::RowHeader& header, std::span<const Holder> holders) {
  header->t_infomask &= ~HEAP_XMAX_BITS;
  header->t_infomask2 &= ~HEAP_KEYS_UPDATED;
  if (holders.empty()) {
    header->t_infomask |= HEAP_XMAX_INVALID;
    HeapTupleHeaderSetXmax(header.get(), InvalidTransactionId);
    return;
  }

  const LockTupleMode strongest = std::ranges::max(holders, {}, &Holder::mode).mode;
  const bool changes = std::ranges::any_of(holders, &Holder::changes);
  const bool is_multi = holders.size() > 1;
  if (strongest == LockTupleExclusive) header->t_infomask2 |= HEAP_KEYS_UPDATED;
  if (!changes) header->t_infomask |= HEAP_XMAX_LOCK_ONLY;
  if (!changes || is_multi) header->t_infomask |= kLockBits[strongest];
  if (is_multi) header->t_infomask |= HEAP_XMAX_IS_MULTI;
  HeapTupleHeaderSetXmax(header.get(), is_multi ? make_multixact(holders) : holders[0].xid);
}

}  // namespace

LOCKMODE queue_lock_mode(LockTupleMode mode) { return kQueueModes[mode]; }

bool modes_conflict(LockTupleMode held, LockTupleMode wanted) {
  return DoLockModesConflict(kQueueModes[held], kQueueModes[wanted]);
}

void Holders::consider(Holder holder, bool known_committed) {
  // A transaction is marked as committed a moment before it stops running, so running is asked first.
  const bool running = !known_committed && TransactionIdIsInProgress(holder.xid);
  if (running || (holder.changes && (known_committed || TransactionIdDidCommit(holder.xid)))) {
    list_.push_back({holder, running});
  }
}

void Holders::read(const storage::RowHeader& header) {
  list_.clear();
  const uint16 bits = header->t_infomask;
  const TransactionId xmax = HeapTupleHeaderGetRawXmax(header.get());
  if ((bits & HEAP_XMAX_INVALID) != 0 || !TransactionIdIsValid(xmax)) return;
  if ((bits & HEAP_XMAX_IS_MULTI) == 0) {
    consider(sole_holder(header), (bits & HEAP_XMAX_COMMITTED) != 0);
    return;
  }
  MultiXactMember* members = nullptr;
  const int count = GetMultiXactIdMembers(xmax, &members, false, HEAP_XMAX_IS_LOCKED_ONLY(bits));
  for (int index = 0; index < count; ++index) consider(from_member(members[index]), false);
  if (count > 0) pfree(members);
}

bool Holders::has_own(LockTupleMode at_least) const {
  return std::ranges::any_of(list_, [&](const Entry& entry) {
    return entry.holder.mode >= at_least && TransactionIdIsCurrentTransactionId(entry.holder.xid);
  });
}

TransactionId Holders::blocker(LockTupleMode mode) const {
  for (const auto& [holder, running] : list_) {
    if (running && modes_conflict(holder.mode, mode) && !TransactionIdIsCurrentTransactionId(holder.xid)) {
      return holder.xid;
    }
  }
  return InvalidTransactionId;
}

const Holder* Holders::changer() const {
  const Entry* found = std::ranges::find_if(list_, [](const Entry& entry) { return entry.holder.changes; });
  return found == list_.end() ? nullptr : &found->holder;
}

void Holders::write_with(Holder added, storage::RowHeader& header) const {
  MultiXactIdSetOldestMember();  // Others may put this transaction in a MultiXact from now on.
  if (list_.empty()) {
    set_xmax(header, {&added, 1});
    return;
  }
  pg::Array<Holder> all;
  for (const Entry& entry : list_) {
    if (entry.holder.xid == added.xid && !entry.holder.changes) {
      added.mode = std::max(added.mode, entry.holder.mode);
    } else {
      all.push_back(entry.holder);
    }
  }
  all.push_back(added);
  set_xmax(header, all);
  all.release();
}

// Others can hold only key-share locks through an update, and this transaction needs no more on its own version.
void Holders::pass_on(storage::RowHeader& header, TransactionId except) const {
  pg::Array<Holder> lockers;
  for (const Entry& entry : list_) {
    if (!entry.holder.changes && entry.holder.xid != except) {
      lockers.push_back({entry.holder.xid, LockTupleKeyShare, false});
    }
  }
  set_xmax(header, lockers);
  lockers.release();
}

}  // namespace colonnade::mvcc
