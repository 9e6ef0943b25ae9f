#pragma once

#include <optional>

#include "access/prefetch/step_queue.h"
#include "index_scans/prefetch/leaf_prefetch.h"
#include "storage/row_number.h"

extern "C" {
#include "access/genam.h"
#include "access/relscan.h"
}

namespace colonnade::index_scans {

// Tells which TIDs an index scan will fetch next, and leaves that scan untouched. Server-style.
//
// Reading ahead on the scan itself would make it kill the wrong entries, drop the pin that an index-only scan relies
// on, and lose its marks. So the scout is a second scan with the same keys. A parallel scan's next leaf may go to any
// worker, so there it sees only the rest of the leaf that the scan is on.
class Scout {
 public:
  Scout(IndexScanDesc scan, ScanDirection direction, bool is_index_only);

  // The step at which the scan is, now that it fetches `tid`. Nothing if it has left the scout's track.
  std::optional<uint64_t> follow(const ItemPointerData& tid) {
    if (next_step_ >= tids_.end() || !storage::same_tid(tids_[next_step_], tid)) return std::nullopt;
    tids_.drop_before(next_step_);
    return next_step_++;
  }
  // The same, but goes up to `most_steps` ahead to find the scan.
  std::optional<uint64_t> catch_up(const ItemPointerData& tid, uint64_t most_steps);

  // Null past the end. Steps before the scan's are forgotten.
  const ItemPointerData* tid_at(uint64_t step);

  // Drops all pins, and goes back to before the first entry of the scan's present keys.
  void rewind();

  const access::PrefetchCounts& leaf_counts() const { return leaves_.counts(); }

 private:
  bool find_more();
  bool next_entry();
  void begin();
  void copy_rest_of_leaf();
  bool will_be_fetched(const ItemPointerData& tid);

  IndexScanDesc scan_;
  ScanDirection direction_;
  bool is_index_only_;
  MemoryContext context_ = CurrentMemoryContext;

  IndexScanDesc own_scan_ = nullptr;
  bool is_exhausted_ = false;
  Buffer visibility_page_ = InvalidBuffer;
  access::StepQueue<ItemPointerData> tids_;
  uint64_t next_step_ = 0;  // The scan's.
  LeafPrefetch leaves_;
};

}  // namespace colonnade::index_scans
