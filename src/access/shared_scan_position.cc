#include <algorithm>

#include "access/pending_inserts.h"
#include "access/shared_scan_position.h"
#include "codec/value.h"
#include "storage/delta_tree.h"
#include "storage/directory.h"

extern "C" {
#include "storage/predicate.h"
}

namespace colonnade::access {
namespace {

using codec::kVectorRows;
using storage::RowNumber;

constexpr uint64_t kLeastShare = uint64_t{8} * kVectorRows;
constexpr uint64_t kMostUnsealedShare = uint64_t{64} * kVectorRows;

// A leaf has few rows however many numbers it covers, so a stretch of unused numbers is passed in one step.
RowNumber end_of_leaf(Relation table, RowNumber row) {
  const Buffer leaf = lock_node(table, storage::kDeltaTree, row, 0, BUFFER_LOCK_SHARE);
  const RowNumber end = storage::TreeNode(leaf).range().end;
  UnlockReleaseBuffer(leaf);
  return end;
}

// A whole row group while plenty is left, since each process that enters a group decodes its dictionaries. Towards the
// end the shares shrink, so that all processes finish together.
RowNumber share_end(Relation table, storage::RowRange left, bool keeps_groups_whole) {
  const uint64_t share = std::max(kLeastShare, (left.end - left.begin) / 4 / kVectorRows * kVectorRows);
  storage::DirectoryCursor directory(table);
  const storage::GroupEntry* entry = directory.find(left);
  if (entry == nullptr || entry->key.row() > left.begin) {
    const RowNumber gap_end = entry == nullptr ? left.end : entry->key.row();
    const RowNumber end = left.begin + std::min(share, kMostUnsealedShare);
    return end < gap_end ? std::min(end_of_leaf(table, end), gap_end) : gap_end;
  }
  const bool takes_rest = keeps_groups_whole || entry->end - left.begin < share + kLeastShare;
  return std::min(left.end, takes_rest ? entry->end : left.begin + share);
}

}  // namespace

void SharedScanPosition::reset(Relation table, Snapshot snapshot) {
  if (snapshot != nullptr) PredicateLockRelation(table, snapshot);
  flush_inserts(table);
  end_row = uint64_t(storage::end_row(table));
  keeps_groups_whole = false;
  pg_atomic_init_u64(&next_row, 0);
}

storage::RowRange SharedScanPosition::claim(Relation table) {
  uint64 begin = pg_atomic_read_u64(&next_row);
  while (begin < end_row) {
    const RowNumber end = share_end(table, {RowNumber{begin}, RowNumber{end_row}}, keeps_groups_whole);
    if (pg_atomic_compare_exchange_u64(&next_row, &begin, uint64_t(end))) return {RowNumber{begin}, end};
  }
  return {};
}

}  // namespace colonnade::access
