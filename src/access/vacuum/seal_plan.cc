#include <algorithm>

#include "access/load_memory.h"
#include "access/vacuum/seal_plan.h"
#include "codec/value.h"
#include "storage/delta_tree.h"
#include "storage/directory.h"

extern "C" {
#include "commands/vacuum.h"
}

namespace colonnade::access {
namespace {

using storage::DeltaItem;
using storage::GroupEntry;
using storage::RowRange;
using storage::TreeNode;

// A scan pays for a delta item about what it pays for 64 sealed rows. With fewer than one in this many, it loses
// little.
constexpr uint64_t kRowsPerChange = 512;
// Deleted neighbours share an item, so what they cost is mainly their space.
constexpr uint64_t kDeletedRowsPerChange = 64;
// A group is rewritten to take in a neighbour at least this part of its size, so each row is rewritten only a few
// times.
constexpr uint64_t kMergeRatio = 8;
constexpr uint64_t kCheapRows = uint64_t{4} * codec::kVectorRows;
// The same for groups that memory, not the row limit, has ended.
constexpr uint64_t kMaxMergedBytes = uint64_t{8} << 20;

// A group, a gap between groups, or several of them that will become one.
struct Piece {
  RowRange rows;
  uint64_t row_count;
  uint64_t bytes;
  bool rewritten;
  bool is_alone;  // Not frozen, still reserved, or a large group that keeps its rows and so its unchanged columns.
};

struct Changes {
  RowRange span{storage::kRowLimit, storage::kFirstRow};
  uint64_t sealable = 0;
  uint64_t gone = 0;
  uint64_t items = 0;  // That stand for those rows.
};

Changes changes_in(Relation table, RowRange rows) {
  Changes changes;
  const auto count = [&](Buffer buffer) {
    const TreeNode leaf(buffer);
    const storage::ItemRange items = items_of_rows(leaf, rows);
    for (uint32_t index = items.first; index < items.end; ++index) {
      const DeltaItem item(leaf, index);
      const storage::RowSet set = item.rows().within(rows);
      const bool sealable = item.has_values() && storage::is_settled(item.header());
      if (set.members == 0 || !(sealable || item.kind() == storage::DeltaKind::kGone)) continue;
      (sealable ? changes.sealable : changes.gone) += std::popcount(set.members);
      ++changes.items;
      changes.span = {std::min(changes.span.begin, set.first), std::max(changes.span.end, set.end())};
    }
  };
  for_each_leaf(table, storage::kDeltaTree, rows, BUFFER_LOCK_SHARE, count, [] { vacuum_delay_point(false); });
  return changes;
}

class Planner {
 public:
  Planner(Relation table, uint32_t row_limit, SealGoal goal) : table_(table), row_limit_(row_limit), goal_(goal) {}

  void add_gap(RowRange rows);
  void add_entry(const GroupEntry& entry);
  pg::Array<RowRange> ranges() const;

 private:
  bool should_merge(const Piece& left, const Piece& right) const;
  bool is_half_full(const storage::GroupShape& group) const;
  void push(Piece piece);

  Relation table_;
  uint32_t row_limit_;
  SealGoal goal_;
  pg::Array<Piece> pieces_;
  pg::Array<RowRange> emptied_;
};

bool Planner::should_merge(const Piece& left, const Piece& right) const {
  if (left.is_alone || right.is_alone) return false;
  if (left.rewritten && right.rewritten) return true;
  if (left.row_count + right.row_count > row_limit_ || left.bytes + right.bytes > kMaxMergedBytes) return false;
  const auto repays = [](const Piece& piece, const Piece& other) {
    return piece.rewritten ||
           (other.row_count > 0 && piece.row_count <= std::max(kCheapRows, other.row_count * kMergeRatio));
  };
  return repays(left, right) && repays(right, left);
}

bool Planner::is_half_full(const storage::GroupShape& group) const {
  return 2 * group.rows > row_limit_ ||
         2 * footprint_of(sizeof(int64_t) * group.rows * group.columns) > load_memory_bytes();
}

void Planner::push(Piece piece) {
  while (!pieces_.empty() && should_merge(pieces_.back(), piece)) {
    const Piece& left = pieces_.back();
    piece = {
        {left.rows.begin, piece.rows.end}, left.row_count + piece.row_count, left.bytes + piece.bytes, true, false};
    pieces_.truncate(pieces_.size() - 1);
  }
  pieces_.push_back(piece);
}

void Planner::add_gap(RowRange rows) {
  const Changes changes = changes_in(table_, rows);
  if (!changes.span.empty()) push({changes.span, changes.sealable, 0, true, false});
}

void Planner::add_entry(const GroupEntry& entry) {
  if (!entry.is_group() || !entry.header.frozen()) {
    push({.rows = entry.range(), .is_alone = true});
    return;
  }
  const Changes changes = changes_in(table_, entry.range());
  if (changes.sealable == 0 && changes.gone >= entry.shape.rows) {
    emptied_.push_back(entry.range());
    return;
  }
  const uint64_t changed = changes.items + changes.gone / kDeletedRowsPerChange + (entry.key.row() - entry.shape.base);
  const bool keeps_rows = changes.gone == 0 && entry.key.row() == entry.shape.base;
  const bool rewritten = goal_ == SealGoal::kEverything || changed * kRowsPerChange >= entry.shape.rows;
  push({entry.range(), entry.shape.rows - std::min<uint64_t>(changes.gone, entry.shape.rows), entry.shape.bytes,
        rewritten, rewritten && goal_ == SealGoal::kUpkeep && keeps_rows && is_half_full(entry.shape)});
}

pg::Array<RowRange> Planner::ranges() const {
  pg::Array<RowRange> ranges;
  ranges.append(emptied_);
  for (const Piece& piece : pieces_) {
    if (piece.rewritten) ranges.push_back(piece.rows);
  }
  return ranges;
}

}  // namespace

bool is_small_table(Relation table) {
  const Buffer tail = storage::lock_tail(table, BUFFER_LOCK_SHARE);
  const bool one_leaf = TreeNode(tail).range().begin == storage::kFirstRow;
  UnlockReleaseBuffer(tail);
  return one_leaf && storage::DirectoryCursor(table).find(storage::kAllRows) == nullptr;
}

pg::Array<RowRange> plan_sealing(Relation table, uint32_t group_row_limit, SealGoal goal) {
  // Reservations made from now on lie past this, so the entries read next are all that can be in the way.
  const storage::RowNumber end = storage::end_row(table);
  pg::Array<GroupEntry> entries = storage::list_entries(table, end);

  Planner planner(table, group_row_limit, goal);
  storage::RowNumber gap_start = storage::kFirstRow;
  for (const GroupEntry& entry : entries) {
    planner.add_gap({gap_start, entry.key.row()});
    planner.add_entry(entry);
    gap_start = entry.end;
  }
  planner.add_gap({gap_start, end});
  entries.release();
  return planner.ranges();
}

}  // namespace colonnade::access
