#include "access/vacuum/other_users.h"

#include <algorithm>

#include "pg/subtransaction.h"

extern "C" {
#include "storage/lmgr.h"
#include "storage/lock.h"
#include "storage/proc.h"
#include "utils/guc.h"
}

namespace colonnade::access {
namespace {

template <class Attempt>
bool happens_within(std::chrono::milliseconds patience, Attempt succeeds) {
  constexpr std::chrono::microseconds kPause{2000};
  for (std::chrono::microseconds left = patience; !succeeds(); left -= kPause) {
    if (left <= kPause) return false;
    CHECK_FOR_INTERRUPTS();
    pg_usleep(kPause.count());
  }
  return true;
}

}  // namespace

bool outlasts_present_users(Relation table, std::chrono::milliseconds patience) {
  LOCKTAG tag;
  SET_LOCKTAG_RELATION(tag, table->rd_lockInfo.lockRelId.dbId, RelationGetRelid(table));
  int left = 0;
  VirtualTransactionId* users = GetLockConflicts(&tag, AccessExclusiveLock, &left);
  const bool have_ended = happens_within(patience, [&] {
    while (left > 0 && VirtualXactLock(users[left - 1], false)) --left;
    return left == 0;
  });
  pfree(users);
  return have_ended;
}

bool with_exclusive_lock(Relation table, void (*work)(Relation)) {
  if (!happens_within(kMoment, [&] { return ConditionalLockRelation(table, AccessExclusiveLock); })) return false;
  work(table);
  UnlockRelation(table, AccessExclusiveLock);
  return true;
}

// The subtransaction's end releases the lock, and undoes the setting.
void queue_for_exclusive_lock(Oid table, void (*work)(Oid)) {
  const int patience = std::clamp<int>(DeadlockTimeout / 2, 1, kLongestWait.count());
  ErrorData* error = pg::attempt([&] {
    set_config_option("lock_timeout", psprintf("%d", patience), PGC_USERSET, PGC_S_SESSION, GUC_ACTION_LOCAL, true, 0,
                      false);
    LockRelationOid(table, AccessExclusiveLock);
    CHECK_FOR_INTERRUPTS();  // The time may have run out just as the lock came.
    work(table);
  });
  if (error != nullptr && error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE) ReThrowError(error);
}

}  // namespace colonnade::access
