// Counts rows as VACUUM and ANALYZE do.
#pragma once

#include "mvcc/window.h"

namespace colonnade::mvcc {

// Takes the live rows. This transaction's changes count as done, and those of others still running as not begun.
class LivenessJudge final : public Judge {
 public:
  static constexpr Verdict kDead = 2;

  LivenessJudge(TransactionId oldest_xmin, Verdict for_dead) : oldest_xmin_(oldest_xmin), for_dead_(for_dead) {}
  Verdict judge(HeapTuple header, Buffer buffer, bool values_in_group) override;

 private:
  TransactionId oldest_xmin_;
  Verdict for_dead_;
};

struct RowCensus {
  uint64_t live = 0;
  uint64_t dead = 0;
  uint64_t pruned = 0;    // Those of them that wait only for the indexes to be cleaned.
  uint64_t unsealed = 0;  // Live rows whose values are in the delta tree.
  // Those of them that VACUUM has not met, and that hide a version in a row group of which pruning has left no trace.
  uint64_t replacing = 0;
  uint64_t locked = 0;      // Sealed rows that have an item only because of a lock.
  uint64_t too_recent = 0;  // Unsealed rows that some snapshot may not see, and that can't be sealed for that reason.

  // For the statistics' count of dead rows, which autovacuum goes by.
  uint64_t awaiting_vacuum() const { return dead + replacing + locked; }
};

// Exact. Reads the directory and the delta tree, but no column.
RowCensus count_rows(Relation table, TransactionId oldest_xmin);

}  // namespace colonnade::mvcc
