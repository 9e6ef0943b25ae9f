#pragma once

#include "access/prefetch/page_stream.h"
#include "access/prefetch/step_queue.h"

extern "C" {
#include "access/nbtree.h"
}

namespace colonnade::index_scans {

// Reads a B-tree's leaves ahead of a scan that goes from each to its neighbour. A leaf names only the next one, so
// the others come from their parents. Server-style.
class LeafPrefetch final : private access::PageStream::Source {
 public:
  explicit LeafPrefetch(Relation index);

  // To be called with the scan's position, at least once on each leaf.
  void follow(const BTScanPosData& position) {
    if (position.currPage != leaf_) enter(position);
  }
  void stop();

  const access::PrefetchCounts& counts() const { return stream_.counts(); }

 private:
  bool list_pages(uint64_t step, access::PageStream& stream) override;
  void enter(const BTScanPosData& position);
  BlockNumber find_parent() const;
  void read_next_parent();

  Relation index_;
  ScanDirection direction_ = ForwardScanDirection;
  BlockNumber leaf_ = InvalidBlockNumber;
  BlockNumber neighbour_ = InvalidBlockNumber;  // In the scan's direction.
  uint32_t neighbours_in_a_row_ = 0;
  int64_t missed_on_last_leaf_ = 0;

  access::StepQueue<BlockNumber> leaves_;  // From the scan's own on.
  BlockNumber next_parent_ = P_NONE;
  access::PageStream stream_;
};

}  // namespace colonnade::index_scans
