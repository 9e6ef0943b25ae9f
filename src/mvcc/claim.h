// What locking, updating and deleting have in common: getting a version to oneself, with heap's waits and results.
#pragma once

#include "mvcc/holders.h"
#include "mvcc/row_lookup.h"

extern "C" {
#include "access/tableam.h"
#include "storage/lmgr.h"
}

namespace colonnade::mvcc {

struct ClaimRequest {
  CommandId command;
  LockTupleMode mode;
  LockWaitPolicy wait_policy;
  XLTW_Oper purpose;                      // XLTW_Lock for a mere lock.
  bool lock_later_versions = false;       // For a lock on a version that has been updated.
  Snapshot crosscheck = InvalidSnapshot;  // A change fails with TM_Updated unless this sees the version.
};

class Claim {
 public:
  Claim(Relation table, const ItemPointerData& tid, storage::LazyGroupReader& groups);

  // Waits out the conflicting holders. Returns with the version's leaf locked, whatever the result.
  TM_Result acquire(const ClaimRequest& request);

  // After acquire(): false only for a TID that names no version, whose result is TM_Deleted.
  bool exists() const { return exists_; }
  RowLookup& lookup() { return lookup_; }
  const Version& version() const { return version_; }
  const Holders& holders() const { return holders_; }
  void describe_failure(TM_Result result, TM_FailureData& failure) const;

  // Whether the leaf has `space` free besides what the version's new state needs.
  bool has_room(uint32_t space) const;
  // Prunes or splits the leaf to that end, and unlocks it. The claim must be acquired again.
  void make_room(uint32_t space);

  // Records a lock on the version, unless this transaction has one as strong. Returns false after make_room().
  bool record_lock(LockTupleMode mode);

  // Unlocks the leaf and leaves the queue for the row.
  void release();

 private:
  bool look();
  TM_Result changed() const;
  bool wait_for(TransactionId xid, const ClaimRequest& request);
  TM_Result lock_later_versions(LockTupleMode mode);
  TM_Result lock_as_later_version(TransactionId creator, LockTupleMode mode, bool& in_chain);

  ItemPointerData tid_;
  storage::LazyGroupReader* groups_;
  RowLookup lookup_;
  bool exists_ = false;
  Version version_{};
  Holders holders_;
  LOCKMODE queue_lock_ = NoLock;
};

// Waits for `xid` as `policy` allows. Returns false where that means skipping the row.
bool wait_for_transaction(Relation table, ItemPointerData tid, TransactionId xid, LockWaitPolicy policy,
                          XLTW_Oper purpose);

}  // namespace colonnade::mvcc
