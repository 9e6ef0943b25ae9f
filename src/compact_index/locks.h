// An index's two heavyweight locks. README.md says what they are for. Server-style.
#pragma once

#include "pg/server.h"

extern "C" {
#include "storage/lock.h"
}

namespace colonnade::compact_index {

// An index has no rows, so nobody else locks one.
enum class IndexLock : uint8_t {
  kSpanningKeys,  // No key that spans leaves gets an entry from anyone else, or stops spanning them.
  kSweep,         // Nobody else moves entries to the left.
};

inline LOCKTAG tag_of(Relation index, IndexLock lock) {
  LOCKTAG tag;
  SET_LOCKTAG_TUPLE(tag, index->rd_lockInfo.lockRelId.dbId, RelationGetRelid(index), 0, 1 + uint16(lock));
  return tag;
}

inline bool lock_index(Relation index, IndexLock lock, bool waits) {
  const LOCKTAG tag = tag_of(index, lock);
  return LockAcquire(&tag, ExclusiveLock, false, !waits) != LOCKACQUIRE_NOT_AVAIL;
}

inline void unlock_index(Relation index, IndexLock lock) {
  const LOCKTAG tag = tag_of(index, lock);
  LockRelease(&tag, ExclusiveLock, false);
}

}  // namespace colonnade::compact_index
