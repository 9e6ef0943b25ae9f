#include "access/vacuum/truncate.h"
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

// The lock may have gone with a subtransaction, and the table may have been dropped or changed since.
void truncate_pending(Oid id) {
  if (!ConditionalLockRelationOid(id, ShareUpdateExclusiveLock)) return;
  Relation table = try_relation_open(id, NoLock);
  if (table == nullptr) return;
  if (pg::is_colonnade(table)) try_truncate(table, true);
  relation_close(table, NoLock);
}

void on_transaction(XactEvent event, void* /*unused*/) {
  if (event != XACT_EVENT_PRE_COMMIT) return;
  for (const PendingTruncation* pending : pg::Listed<PendingTruncation>::all()) truncate_pending(pending->table);
}

}  // namespace

void try_truncate(Relation table, bool is_committing) {
  constexpr BlockNumber kLeastPagesToQueueFor = 128;
  if (!is_too_long(table)) return;
  const BlockNumber length = storage::physical_blocks(table);
  const BlockNumber spare = length - std::min(length, storage::space_use(table).blocks);
  // No subtransaction can begin during a commit.
  with_exclusive_lock(table, spare >= std::max(kLeastPagesToQueueFor, length / 4) && !is_committing, truncate_locked);
}

void try_truncate_at_commit(Relation table) {
  if (is_too_long(table)) pg::Listed<PendingTruncation>::add(TopTransactionContext, {RelationGetRelid(table)});
}

void install_truncation() { RegisterXactCallback(kCallback<on_transaction>, nullptr); }

}  // namespace colonnade::access
