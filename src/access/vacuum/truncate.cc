#include "access/vacuum/truncate.h"

#include <algorithm>
#include <span>
#include <vector>

#include "access/vacuum/other_users.h"
#include "access/vacuum/seal_plan.h"
#include "pg/boundary.h"
#include "pg/injection_point.h"
#include "pg/listed.h"
#include "pg/table_kind.h"
#include "storage/delta_tree.h"
#include "storage/meta_page.h"
#include "storage/space.h"
#include "storage/truncation.h"

extern "C" {
#include "access/relation.h"
#include "access/xact.h"
#include "catalog/storage.h"
#include "storage/lmgr.h"
}

namespace colonnade::access {
namespace {

struct PendingTruncation {
  Oid table;
};

// They have much to give back, and quick users who are never all gone.
std::vector<Oid> busy_tables;

// With no item and no entry, no index names a row either, so the numbers can start again.
bool is_empty(Relation table) {
  const Buffer tail = storage::lock_tail(table, BUFFER_LOCK_SHARE);
  const bool no_items = storage::TreeNode(tail).size() == 0;
  UnlockReleaseBuffer(tail);
  return no_items && is_small_table(table);
}

bool is_too_long(Relation table) {
  return storage::has_pages(table) && (is_empty(table) || storage::has_spare_end(table));
}

void truncate_locked(Relation table) {
  if (!is_empty(table)) return storage::cut_spare_end(table);
  RelationTruncate(table, 0);
  pg::injection_point("truncated");
}

// The table may have been dropped or changed since it was locked last.
void with_table(Oid id, void (*work)(Relation)) {
  Relation table = try_relation_open(id, NoLock);
  if (table == nullptr) return;
  if (pg::is_colonnade(table) && is_too_long(table)) work(table);
  relation_close(table, NoLock);
}

bool locks_some_table() {
  const LockData& locks = *GetLockStatusData();
  return std::ranges::any_of(std::span(locks.locks, locks.nelements), [](const LockInstanceData& lock) {
    return lock.pid == MyProcPid && lock.locktag.locktag_type == LOCKTAG_RELATION &&
           (lock.locktag.locktag_field2 >= FirstNormalObjectId ||
            lock.holdMask >= LOCKBIT_ON(ShareUpdateExclusiveLock));
  });
}

// VACUUM has no table locked in its last transaction.
void truncate_busy_tables() {
  if (busy_tables.empty() || IsTransactionBlock() || locks_some_table()) return;
  while (!busy_tables.empty()) {
    const Oid id = busy_tables.back();
    busy_tables.pop_back();
    queue_for_exclusive_lock(id, [](Oid locked) { with_table(locked, truncate_locked); });
  }
}

void on_transaction(XactEvent event, void* /*unused*/) {
  if (event == XACT_EVENT_ABORT) busy_tables.clear();
  if (event != XACT_EVENT_PRE_COMMIT) return;
  for (const PendingTruncation* pending : pg::Listed<PendingTruncation>::all()) {
    // The lock may have gone with a subtransaction.
    if (ConditionalLockRelationOid(pending->table, ShareUpdateExclusiveLock))
      with_table(pending->table, [](Relation table) { with_exclusive_lock(table, truncate_locked); });
  }
  truncate_busy_tables();
}

}  // namespace

void try_truncate(Relation table) {
  constexpr BlockNumber kLeastPagesToQueueFor = 128;
  if (!is_too_long(table) || with_exclusive_lock(table, truncate_locked)) return;
  const BlockNumber length = storage::physical_blocks(table);
  const BlockNumber spare = length - std::min(length, storage::space_use(table).blocks);
  if (spare >= std::max(kLeastPagesToQueueFor, length / 4) && outlasts_present_users(table, kLongestWait))
    busy_tables.push_back(RelationGetRelid(table));
}

void try_truncate_at_commit(Relation table) {
  if (is_too_long(table)) pg::Listed<PendingTruncation>::add(TopTransactionContext, {RelationGetRelid(table)});
}

void install_truncation() { RegisterXactCallback(kCallback<on_transaction>, nullptr); }

}  // namespace colonnade::access
