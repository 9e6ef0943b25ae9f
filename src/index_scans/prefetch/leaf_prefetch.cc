#include <algorithm>

#include "index_scans/prefetch/leaf_prefetch.h"
#include "pg/version/differences.h"

namespace colonnade::index_scans {
namespace {

// Nothing here knows where the scan's range ends, so a short one is left alone, and the window starts small.
constexpr uint32_t kNeighboursBeforeStart = 2;
constexpr access::PageStream::Window kWindow{8, 512};

IndexTuple tuple_at(Page page, OffsetNumber offset) {
  return reinterpret_cast<IndexTuple>(PageGetItem(page, PageGetItemId(page, offset)));
}

// Null if the leaf has none.
IndexTuple copy_first_entry(Relation index, BlockNumber leaf) {
  const Buffer buffer = _bt_getbuf(index, leaf, BT_READ);
  Page page = BufferGetPage(buffer);
  BTPageOpaque links = BTPageGetOpaque(page);
  const bool has_entry = P_ISLEAF(links) && !P_IGNORE(links) && P_FIRSTDATAKEY(links) <= PageGetMaxOffsetNumber(page);
  IndexTuple entry = has_entry ? CopyIndexTuple(tuple_at(page, P_FIRSTDATAKEY(links))) : nullptr;
  _bt_relbuf(index, buffer);
  return entry;
}

}  // namespace

LeafPrefetch::LeafPrefetch(Relation index) : index_(index), stream_(index, *this, kWindow) {}

void LeafPrefetch::enter(const BTScanPosData& position) {
  const bool is_neighbour = position.currPage == neighbour_ && position.dir == direction_;
  const bool has_missed = std::exchange(missed_on_last_leaf_, access::pages_missed()) != access::pages_missed();
  direction_ = position.dir;
  leaf_ = position.currPage;
  neighbour_ = ScanDirectionIsForward(direction_) ? position.nextPage : pg::left_neighbour_of(position);
  neighbours_in_a_row_ = is_neighbour ? neighbours_in_a_row_ + 1 : 0;

  if (!leaves_.empty()) {
    const uint64_t step = leaves_.first() + 1;
    if (step == leaves_.end()) read_next_parent();
    leaves_.drop_before(step);
    if (leaves_.empty() || leaves_[step] != leaf_) stop();
  }
  if (leaves_.empty()) {
    if (neighbours_in_a_row_ < kNeighboursBeforeStart || !has_missed || neighbour_ == P_NONE) return;
    if (access::is_cached(index_, neighbour_)) return;
    next_parent_ = find_parent();
    read_next_parent();
    while (!leaves_.empty() && leaves_[leaves_.first()] != leaf_) leaves_.drop_before(leaves_.first() + 1);
    if (leaves_.empty()) return stop();
    leaves_.renumber();
  }
  // VACUUM waits for every pin on a leaf, and the scan may belong to an idle cursor.
  stream_.reach_unpinned(leaves_.first() + 1);
}

BlockNumber LeafPrefetch::find_parent() const {
  IndexTuple entry = copy_first_entry(index_, leaf_);
  if (entry == nullptr) return P_NONE;
  BTScanInsert key = _bt_mkscankey(index_, entry);
  Buffer leaf = InvalidBuffer;
  BTStack path = _bt_search(index_, nullptr, key, &leaf, BT_READ);
  if (BufferIsValid(leaf)) _bt_relbuf(index_, leaf);
  const BlockNumber parent = path != nullptr ? path->bts_blkno : P_NONE;
  _bt_freestack(path);
  pfree(key);
  pfree(entry);
  return parent;
}

// The scan's snapshot keeps a deleted parent from being reused. A split since may hide leaves from us, and enter()
// then starts again.
void LeafPrefetch::read_next_parent() {
  if (next_parent_ == P_NONE) return;
  const Buffer buffer = _bt_getbuf(index_, std::exchange(next_parent_, P_NONE), BT_READ);
  Page page = BufferGetPage(buffer);
  BTPageOpaque links = BTPageGetOpaque(page);
  if (!P_IGNORE(links) && links->btpo_level == 1) {
    const bool is_forward = ScanDirectionIsForward(direction_);
    const int first = P_FIRSTDATAKEY(links);
    const int last = PageGetMaxOffsetNumber(page);
    for (int passed = 0; passed <= last - first; ++passed) {
      leaves_.push(BTreeTupleGetDownLink(tuple_at(page, is_forward ? first + passed : last - passed)));
    }
    next_parent_ = is_forward ? links->btpo_next : links->btpo_prev;
  }
  _bt_relbuf(index_, buffer);
}

bool LeafPrefetch::list_pages(uint64_t step, access::PageStream& stream) {
  if (step >= leaves_.end()) read_next_parent();
  if (step >= leaves_.end()) return false;
  stream.want(leaves_[step]);
  return true;
}

void LeafPrefetch::stop() {
  stream_.stop();
  leaves_.clear();
  next_parent_ = P_NONE;
  neighbours_in_a_row_ = 0;
}

}  // namespace colonnade::index_scans
