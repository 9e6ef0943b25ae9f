// The directory: a tree of disjoint ranges of row numbers, each a row group or a bulk writer's reservation.
#pragma once

#include <optional>

#include "pg/memory.h"
#include "storage/row_header.h"
#include "storage/tree.h"

namespace colonnade::storage {

extern const Tree kDirectory;

// Stored on disk: never renumbered or reused.
enum class EntryKind : uint8_t { kReserved = 1, kGroup = 2 };

// What a reader must know of a row group before it reads a page of it.
struct GroupShape {
  enum Flag : uint16_t {
    kSparse = 1,       // Row numbers have gaps, and are stored.
    kGenerations = 2,  // Not all are 0.
    kXmins = 4,        // Not all are the header's.
    kToasted = 8,      // Some value is in the TOAST table.
    kPatch = 16,       // Most columns are in an older group's pages.
  };

  RowNumber base;  // The row at position 0.
  uint32_t rows;
  uint32_t bytes;
  BlockNumber start;
  uint16_t columns;
  uint16_t flags;

  bool has(Flag flag) const { return (flags & flag) != 0; }
  Extent extent() const { return extent_of(start, bytes); }
  bool operator==(const GroupShape&) const = default;
};

struct GroupEntry {
  ItemKey key;  // The range's first row. It is past `base` if the rows before have moved to another group.
  RowNumber end;
  RowHeader header;  // Holds for each row that has no delta item.
  GroupShape shape;  // A reservation has only `start` and `bytes`, once its pages are being written.

  RowRange range() const { return {key.row(), end}; }
  bool is_group() const { return EntryKind(key.kind) == EntryKind::kGroup; }
};

inline constexpr uint32_t kEntrySpace = TreeNode::space_for(sizeof(GroupEntry));

// The first entry of a leaf that ends after `row`, or the leaf's size.
uint32_t entry_from(const TreeNode& leaf, RowNumber row);

// Looks up entries, and remembers the last row group.
class DirectoryCursor {
 public:
  explicit DirectoryCursor(Relation table) : table_(table) {}

  // To be called with each delta leaf before its missing items are looked up here. If VACUUM has moved items of the
  // leaf to a row group, the group that we remember may be the one before.
  void observe(const TreeNode& delta_leaf) {
    if (delta_leaf.header().epoch <= epoch_) return;
    epoch_ = delta_leaf.header().epoch;
    forget();
  }
  void forget() { remembered_ = {}; }

  // The first entry that overlaps `rows`, or null. It is a copy, and lasts until the next call.
  GroupEntry* find(RowRange rows) { return remembered_.contains(rows.begin) ? &entry_ : search(rows); }

 private:
  GroupEntry* search(RowRange rows);

  Relation table_;
  uint32_t epoch_ = 0;
  RowRange remembered_{};
  GroupEntry entry_;
};

// Calls `visit(const GroupEntry&)` for each entry that overlaps `rows`, under its leaf's lock.
template <class Visit>
void for_each_entry(Relation table, RowRange rows, Visit visit) {
  for_each_leaf(table, kDirectory, rows, BUFFER_LOCK_SHARE, [&](Buffer buffer) {
    const TreeNode leaf(buffer);
    for (uint32_t index = entry_from(leaf, rows.begin); index < leaf.size(); ++index) {
      if (leaf.key(index).row() < rows.end) visit(leaf.item<GroupEntry>(index));
    }
    rows.begin = leaf.range().end;
  });
}

// Copies of the entries that begin before `end`.
pg::Array<GroupEntry> list_entries(Relation table, RowNumber end);

// Locks, exclusively, the leaf for `row`, with room for another entry.
Buffer lock_roomy_directory_leaf(Relation table, RowNumber row);

// Makes `group`, or nothing, stand for `rows` in place of the frozen groups there. One that reaches past `rows` keeps
// its remaining range. Changes nothing, and returns false, if the range is not within one leaf with room.
bool replace_groups(Relation table, RowRange rows, const GroupEntry* group);

// Records that the pages of the group at `row` have been copied from `from` to `to`.
void relocate_group(Relation table, RowNumber row, BlockNumber from, BlockNumber to);

}  // namespace colonnade::storage
