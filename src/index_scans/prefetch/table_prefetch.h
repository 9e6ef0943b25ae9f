#pragma once

#include "access/prefetch/row_pages.h"
#include "index_scans/prefetch/scout.h"

extern "C" {
#include "nodes/execnodes.h"
}

namespace colonnade::index_scans {

// Reads the table pages of the TIDs that a scout finds. Server-style.
class TablePrefetch final : private access::RowPages {
 public:
  // `columns` matters only in a colonnade table.
  TablePrefetch(IndexScanDesc scan, const PlanState& node, ScanDirection direction, access::ColumnChoice columns);

  enum class Outcome : uint8_t {
    kFollowing,
    kPaused,  // The pages ahead are cached. The scout waits where it is.
    kLost,    // The scout did not find the scan, and has been rewound.
  };

  // Each is called before the scan fetches `tid`: follow() after kFollowing, and start() otherwise.
  Outcome start(const ItemPointerData& tid, uint64_t fetches_behind);
  Outcome follow(const ItemPointerData& tid);

  // The scan has gone back to a mark, or runs backward, and will come to the scout's track again.
  void expect_replay() { is_replaying_ = true; }
  // Drops all pins. The next start() is in a new scan.
  void rewind();

  const access::PrefetchCounts& table_counts() const { return stream_.counts(); }
  const access::PrefetchCounts& leaf_counts() const { return scout_.leaf_counts(); }

 private:
  bool list_pages(uint64_t step, access::PageStream& stream) override;
  std::optional<storage::RowRange> rows_at(uint64_t step) override;
  uint64_t sure_steps() override;
  Outcome reach(uint64_t step);
  Outcome follow_stray(const ItemPointerData& tid);

  const PlanState& node_;
  bool is_colonnade_;
  bool is_parallel_;
  Scout scout_;
  access::PageStream stream_;
  bool is_replaying_ = false;
  uint32_t strays_in_a_row_ = 0;
};

}  // namespace colonnade::index_scans
