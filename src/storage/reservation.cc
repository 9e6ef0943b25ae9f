#include <algorithm>

#include "pg/injection_point.h"
#include "storage/data_pages.h"
#include "storage/delta_tree.h"
#include "storage/reservation.h"
#include "storage/space.h"
#include "storage/visibility_map.h"

namespace colonnade::storage {
namespace {

struct LockedEntry {
  Buffer leaf;
  uint32_t index;

  GroupEntry& get() const { return TreeNode(leaf).item<GroupEntry>(index); }
};

LockedEntry lock_reservation(Relation table, RowRange reserved) {
  const Buffer leaf = lock_node(table, kDirectory, reserved.begin, 0, BUFFER_LOCK_EXCLUSIVE);
  const LockedEntry entry{leaf, entry_from(TreeNode(leaf), reserved.begin)};
  if (entry.index == TreeNode(leaf).size() || entry.get().is_group() || entry.get().key.row() != reserved.begin) {
    report_damage(table, BufferGetBlockNumber(leaf), "A reservation is missing.");
  }
  return entry;
}

// Unused numbers go back unless later ones have been given out, so that one writer leaves no gaps.
void give_back(PageChange& change, Buffer tail, RowRange unused) {
  const NodeHeader& header = TreeNode(tail).header();
  if (header.next_row == unused.end) change.set(tail, header.next_row, std::max(unused.begin, header.range.begin));
}

}  // namespace

// The tail stays locked until the entry is in place, so VACUUM never sees given-out numbers as a gap to seal across.
RowRange reserve_rows(Relation table, uint64_t count, const RowHeader& header) {
  ensure_pages(table);
  const Buffer tail = lock_tail(table, BUFFER_LOCK_EXCLUSIVE);
  const RowNumber first = next_row(table, tail);
  const Buffer leaf = lock_roomy_directory_leaf(table, first);
  const GroupEntry entry{make_key(first, EntryKind::kReserved), std::min(first + count, TreeNode(leaf).range().end),
                         header};
  MapClearing map(table);
  map.prepare(first, VISIBILITYMAP_VALID_BITS);

  PageChange change(table);
  change.set(tail, TreeNode(tail).header().next_row, entry.end);
  change.insert_item(leaf, entry_from(TreeNode(leaf), first), bytes_of(entry));
  map.apply(change);
  change.commit();

  map.release();
  UnlockReleaseBuffer(leaf);
  UnlockReleaseBuffer(tail);
  return entry.range();
}

RowRange extend_reservation(Relation table, RowRange reserved, uint64_t count) {
  const Buffer tail = lock_tail(table, BUFFER_LOCK_EXCLUSIVE);
  if (TreeNode(tail).header().next_row == reserved.end) {
    const LockedEntry entry = lock_reservation(table, reserved);
    reserved.end = std::min(reserved.end + count, TreeNode(entry.leaf).range().end);
    PageChange change(table);
    change.set(tail, TreeNode(tail).header().next_row, reserved.end);
    change.set(entry.leaf, entry.get().end, reserved.end);
    change.commit();
    UnlockReleaseBuffer(entry.leaf);
  }
  UnlockReleaseBuffer(tail);
  return reserved;
}

void fill_reservation(Relation table, RowRange reserved, const RowHeader& header, GroupShape shape,
                      std::span<const uint8_t> bytes) {
  // The entry names the pages while they are written, which keeps VACUUM from sweeping them up.
  LockedEntry entry = lock_reservation(table, reserved);
  shape.start = allocate_pages(table, shape.extent().count).start;
  pg::injection_point("flush allocated");
  PageChange claim(table);
  claim.set(entry.leaf, entry.get().shape, {.bytes = shape.bytes, .start = shape.start});
  claim.commit();
  UnlockReleaseBuffer(entry.leaf);

  write_data_pages(table, shape.start, bytes);
  pg::injection_point("flush written");

  const Buffer tail = lock_tail(table, BUFFER_LOCK_EXCLUSIVE);
  entry = lock_reservation(table, reserved);
  const GroupEntry group{make_key(reserved.begin, EntryKind::kGroup), reserved.begin + shape.rows, header, shape};
  PageChange publish(table);
  give_back(publish, tail, {group.end, reserved.end});
  publish.set(entry.leaf, entry.get(), group);
  publish.commit();
  UnlockReleaseBuffer(entry.leaf);
  UnlockReleaseBuffer(tail);
}

void drop_reservation(Relation table, RowRange reserved, RowNumber used_end) {
  const Buffer tail = lock_tail(table, BUFFER_LOCK_EXCLUSIVE);
  const LockedEntry entry = lock_reservation(table, reserved);
  PageChange change(table);
  give_back(change, tail, {used_end, reserved.end});
  change.remove_item(entry.leaf, entry.index);
  change.commit();
  UnlockReleaseBuffer(entry.leaf);
  UnlockReleaseBuffer(tail);
}

}  // namespace colonnade::storage
