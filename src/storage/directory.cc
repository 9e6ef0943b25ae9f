#include "storage/directory.h"

#include "storage/page_change.h"
#include "storage/tree_shape.h"

extern "C" {
#include "access/heapam.h"
}

namespace colonnade::storage {
namespace {

RowNumber entry_end(const TreeNode& leaf, uint32_t index) { return leaf.item<GroupEntry>(index).end; }

// Visibility is checked on copies of the header, which would lose the hint.
void set_hint_bits(Relation table, Buffer leaf, GroupEntry& entry) {
  if ((entry.header->t_infomask & HEAP_XMIN_FROZEN) != 0) return;
  HeapTupleData tuple{sizeof(RowHeader), make_tid(entry.key.row()), RelationGetRelid(table), entry.header.get()};
  TransactionId dead_after = InvalidTransactionId;
  HeapTupleSatisfiesVacuumHorizon(&tuple, leaf, &dead_after);
}

}  // namespace

const Tree kDirectory{kDirectoryRootBlock, PageKind::kDirectory, 0, entry_end};

uint32_t entry_from(const TreeNode& leaf, RowNumber row) {
  const uint32_t after = leaf.upper_bound(row);
  return after > 0 && entry_end(leaf, after - 1) > row ? after - 1 : after;
}

GroupEntry* DirectoryCursor::search(RowRange rows) {
  remembered_ = {};
  while (!rows.empty()) {
    const Buffer buffer = lock_node(table_, kDirectory, rows.begin, 0, BUFFER_LOCK_SHARE);
    const TreeNode leaf(buffer);
    const uint32_t index = entry_from(leaf, rows.begin);
    const bool found = index < leaf.size() && leaf.key(index).row() < rows.end;
    if (found) {
      set_hint_bits(table_, buffer, leaf.item<GroupEntry>(index));
      entry_ = leaf.item<GroupEntry>(index);
      if (entry_.end <= rows.begin || entry_.range().empty()) TreeNode::report_bad_item();
      if (entry_.is_group()) remembered_ = entry_.range();
    }
    rows.begin = leaf.range().end;
    UnlockReleaseBuffer(buffer);
    if (found) return &entry_;
  }
  return nullptr;
}

pg::Array<GroupEntry> list_entries(Relation table, RowNumber end) {
  pg::Array<GroupEntry> entries;
  for_each_entry(table, {kFirstRow, end}, [&](const GroupEntry& entry) { entries.push_back(entry); });
  return entries;
}

Buffer lock_roomy_directory_leaf(Relation table, RowNumber row) {
  while (true) {
    const Buffer leaf = lock_node(table, kDirectory, row, 0, BUFFER_LOCK_EXCLUSIVE);
    if (TreeNode(leaf).free_space() >= kEntrySpace) return leaf;
    UnlockReleaseBuffer(leaf);
    split_leaf(table, kDirectory, row, kEntrySpace);
  }
}

bool replace_groups(Relation table, RowRange rows, const GroupEntry* group) {
  const Buffer buffer = lock_node(table, kDirectory, rows.begin, 0, BUFFER_LOCK_EXCLUSIVE);
  const TreeNode leaf(buffer);
  const uint32_t first = entry_from(leaf, rows.begin);
  uint32_t end = first;
  for (; end < leaf.size() && leaf.key(end).row() < rows.end; ++end) {
    const auto& old = leaf.item<GroupEntry>(end);
    if (!old.is_group() || !old.header.frozen() || old.key.row() < rows.begin) {
      elog(ERROR, "cannot replace a row group that is still in use");
    }
  }

  const bool cuts_last = end > first && entry_end(leaf, end - 1) > rows.end;
  const uint32_t removed = end - first - (cuts_last ? 1 : 0);
  const bool has_room = group == nullptr || removed > 0 || leaf.free_space() >= kEntrySpace;
  const bool fits = rows.end <= leaf.range().end && has_room;
  if (fits) {
    PageChange change(table);
    if (cuts_last) change.set(buffer, leaf.key(--end), make_key(rows.end, EntryKind::kGroup));
    while (end > first) change.remove_item(buffer, --end);
    if (group != nullptr) change.insert_item(buffer, first, bytes_of(*group));
    change.commit();
  }
  UnlockReleaseBuffer(buffer);
  return fits;
}

void relocate_group(Relation table, RowNumber row, BlockNumber from, BlockNumber to) {
  const Buffer buffer = lock_node(table, kDirectory, row, 0, BUFFER_LOCK_EXCLUSIVE);
  const TreeNode leaf(buffer);
  const uint32_t index = entry_from(leaf, row);
  if (index < leaf.size() && leaf.item<GroupEntry>(index).shape.start == from) {
    PageChange change(table);
    change.set(buffer, leaf.item<GroupEntry>(index).shape.start, to);
    change.commit();
  }
  UnlockReleaseBuffer(buffer);
}

}  // namespace colonnade::storage
