// Counts by walking every window with a judge that sorts versions into live, dead and not yet there. The rows that
// share a group's header are counted at once, and each listed version and dead tombstone by itself.
//
// A version is counted at most once, since windows don't overlap and a listed row is never also unlisted.
#include "mvcc/row_census.h"

extern "C" {
#include "access/heapam.h"
#include "access/xact.h"
}

namespace colonnade::mvcc {

Verdict LivenessJudge::judge(HeapTuple header, Buffer buffer, bool /*values_in_group*/) {
  switch (HeapTupleSatisfiesVacuum(header, oldest_xmin_, buffer)) {
    case HEAPTUPLE_LIVE: return kTake;
    case HEAPTUPLE_INSERT_IN_PROGRESS:
      return TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetXmin(header->t_data)) ? kTake : kLeaveOut;
    case HEAPTUPLE_DELETE_IN_PROGRESS:
      return TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetUpdateXid(header->t_data)) ? for_dead_ : kTake;
    default: return for_dead_;
  }
}

RowCensus count_rows(Relation table, TransactionId oldest_xmin) {
  LivenessJudge judge(oldest_xmin, LivenessJudge::kDead);
  WindowReader windows(table, judge);
  RowCensus census;
  for (storage::RowRange rows{storage::kFirstRow, storage::end_row(table)}; !rows.empty();) {
    const Window& window = windows.read(rows);
    (window.group_verdict == kTake ? census.live : census.dead) += window.unlisted_count;
    census.dead += window.dead_rows;
    census.pruned += window.dead_rows + (window.group_verdict == kTake ? 0 : window.unlisted_count);
    storage::RowNumber last_row = storage::kRowLimit;
    for (const ListedVersion& version : window.listed) {
      ++(version.verdict == kTake ? census.live : census.dead);
      const bool is_oldest = std::exchange(last_row, version.row) != version.row;
      if (version.verdict != kTake) continue;
      if (version.tuple_length == 0) {
        census.locked += HEAP_XMAX_IS_LOCKED_ONLY(version.header->t_infomask) ? 1 : 0;
        continue;
      }
      ++census.unsealed;
      census.too_recent += TransactionIdPrecedes(HeapTupleHeaderGetXmin(version.header.get()), oldest_xmin) ? 0 : 1;
      census.replacing += window.has_group && is_oldest && !version.header.frozen() ? 1 : 0;
    }
    rows.begin = window.rows.end;
  }
  windows.release();
  windows.groups().destroy();
  return census;
}

}  // namespace colonnade::mvcc
