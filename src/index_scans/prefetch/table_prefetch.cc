#include "index_scans/prefetch/table_prefetch.h"

#include "index_scans/prefetch/demand.h"
#include "pg/table_kind.h"

namespace colonnade::index_scans {
namespace {

// In index entries. Rows in table order share pages, so it takes many of them to keep a disk busy.
constexpr access::PageStream::Window kWindow{16, 64 << 10};

// A stray is a fetch that the scout did not announce. A few are entries that came or went between the two scans.
constexpr uint32_t kStraysBeforeSearch = 4;
constexpr uint32_t kMaxReplayedStrays = 64 << 10;
constexpr uint64_t kSearchSlack = 1024;

}  // namespace

TablePrefetch::TablePrefetch(IndexScanDesc scan, const PlanState& node, ScanDirection direction,
                             access::ColumnChoice columns)
    : RowPages(scan->heapRelation, columns),
      node_(node),
      is_colonnade_(pg::is_colonnade(scan->heapRelation)),
      is_parallel_(scan->parallel_scan != nullptr),
      scout_(scan, direction, IsA(&node, IndexOnlyScanState)),
      stream_(scan->heapRelation, *this, kWindow) {}

TablePrefetch::Outcome TablePrefetch::start(const ItemPointerData& tid, uint64_t fetches_behind) {
  if (const std::optional<uint64_t> step = scout_.catch_up(tid, fetches_behind + kSearchSlack)) return reach(*step);
  rewind();
  return Outcome::kLost;
}

TablePrefetch::Outcome TablePrefetch::follow(const ItemPointerData& tid) {
  const std::optional<uint64_t> step = scout_.follow(tid);
  return step ? reach(*step) : follow_stray(tid);
}

TablePrefetch::Outcome TablePrefetch::follow_stray(const ItemPointerData& tid) {
  const uint32_t patience = is_parallel_ ? 0 : is_replaying_ ? kMaxReplayedStrays : kStraysBeforeSearch;
  return ++strays_in_a_row_ <= patience ? Outcome::kFollowing : start(tid, strays_in_a_row_);
}

TablePrefetch::Outcome TablePrefetch::reach(uint64_t step) {
  strays_in_a_row_ = 0;
  is_replaying_ = false;
  if (stream_.reach(step)) return Outcome::kFollowing;
  release();
  return Outcome::kPaused;
}

bool TablePrefetch::list_pages(uint64_t step, access::PageStream& stream) {
  if (is_colonnade_) return RowPages::list_pages(step, stream);
  const ItemPointerData* tid = scout_.tid_at(step);
  if (tid != nullptr) stream.want(ItemPointerGetBlockNumber(tid));
  return tid != nullptr;
}

std::optional<storage::RowRange> TablePrefetch::rows_at(uint64_t step) {
  const ItemPointerData* tid = scout_.tid_at(step);
  if (tid == nullptr) return std::nullopt;
  return storage::RowRange{storage::row_of(*tid), storage::row_of(*tid) + 1};
}

// A row takes at least one step, except in an index-only scan.
uint64_t TablePrefetch::sure_steps() {
  const uint64_t rows = rows_wanted_from(node_);
  return rows == pg::kEveryRow || IsA(&node_, IndexScanState) ? rows : 0;
}

void TablePrefetch::rewind() {
  stream_.stop();
  release();
  scout_.rewind();
}

}  // namespace colonnade::index_scans
