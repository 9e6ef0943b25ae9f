// Locks the row's delta leaf, and finds the row in one of four states:
//
//   items with headers  those are all of its versions, oldest first
//   a tombstone         it has none, whatever a group holds
//   no item, an entry   one version with the entry's header, if the entry is a reservation or its group has the row
//   neither             it has none
//
// The directory is read only under the leaf's lock and after its epoch has been observed, so sealing can't hide the
// row.
#include "mvcc/row_lookup.h"

#include "mvcc/moved_rows.h"
#include "mvcc/tentative_row.h"

extern "C" {
#include "access/heapam.h"
#include "access/xact.h"
#include "storage/predicate.h"
}

namespace colonnade::mvcc {

using storage::DeltaItem;
using storage::Generation;
using storage::GroupShape;
using storage::TreeNode;

bool is_visible(Relation table, HeapTuple tuple, Buffer buffer, Snapshot snapshot) {
  if (storage::is_settled(tuple->t_data) && IsMVCCSnapshot(snapshot) && !IsolationIsSerializable()) return true;
  const bool visible = HeapTupleSatisfiesVisibility(tuple, snapshot, buffer);
  HeapCheckForSerializableConflictOut(visible, table, tuple, buffer, snapshot);
  if (visible && is_moved(tuple->t_data)) note_read_of_moved(table, tuple->t_data, snapshot);
  return visible;
}

void RowLookup::lock(storage::RowNumber row, int mode, storage::LazyGroupReader& groups) {
  directory_.observe(leaves_.lock(row, mode));
  groups_ = &groups;
  row_ = row;
  refresh();
}

void RowLookup::refresh() {
  const TreeNode node(leaf());
  items_ = items_of_row(node, row_);
  if (items_.empty()) {
    count_ = find_in_directory() ? 1 : 0;
  } else {
    count_ = DeltaItem(node, items_.first).is_tombstone() ? 0 : items_.end - items_.first;
  }
}

bool RowLookup::find_in_directory() {
  entry_ = directory_.find({row_, row_ + 1});
  group_generation_ = 0;
  if (entry_ == nullptr) return false;
  if (!entry_->is_group()) return true;

  const std::optional<uint32_t> position = groups_->position_of(table(), entry_->shape, row_);
  if (!position) return false;
  position_ = *position;
  if (entry_->shape.has(GroupShape::kGenerations)) {
    group_generation_ = groups_->open(table(), entry_->shape).generation_at(position_);
  }
  return true;
}

Generation RowLookup::generation(uint32_t index) const {
  return items_.empty() ? group_generation_ : Generation(TreeNode(leaf()).key(items_.first + index).generation);
}

std::optional<uint32_t> RowLookup::find(Generation wanted) const {
  for (uint32_t index = count_; index-- > 0;) {
    if (generation(index) == wanted) return index;
  }
  return std::nullopt;
}

HeapTupleData RowLookup::probe(uint32_t index) const {
  HeapTupleHeader header =
      items_.empty() ? entry_->header.get() : DeltaItem(TreeNode(leaf()), items_.first + index).header();
  if (header == nullptr) TreeNode::report_bad_item();
  return {sizeof(storage::RowHeader), make_tid(row_, generation(index)), RelationGetRelid(table()), header};
}

bool RowLookup::is_visible(uint32_t index, Snapshot snapshot) const {
  HeapTupleData tuple = probe(index);
  if (!mvcc::is_visible(table(), &tuple, leaf(), snapshot)) return false;
  if (snapshot->snapshot_type == SNAPSHOT_DIRTY && TransactionIdIsValid(snapshot->xmin) &&
      snapshot->speculativeToken == 0)
    snapshot->speculativeToken = token_if_tentative(table(), row_, snapshot->xmin);
  PredicateLockTID(table(), &tuple.t_self, snapshot, HeapTupleHeaderGetXmin(tuple.t_data));
  return true;
}

Version RowLookup::version(uint32_t index) {
  Version found{.tid = make_tid(row_, generation(index)), .has_group_header = items_.empty()};
  if (found.has_group_header) {
    found.header = entry_->header;
    found.header->t_ctid = found.tid;
  } else {
    found.item = items_.first + index;
    const DeltaItem item(TreeNode(leaf()), found.item);
    found.header = item.header_for(row_);
    found.place = Version::Place::kLeaf;
    if (item.has_values()) return found;
    if (!find_in_directory()) storage::report_damage(table(), BufferGetBlockNumber(leaf()), "A row has no values.");
  }
  found.place = entry_->is_group() ? Version::Place::kGroup : Version::Place::kWriter;
  found.group = entry_->shape;
  found.position = position_;
  return found;
}

bool RowLookup::have_origin_of_group(storage::RowSet rows) {
  const auto is_as_in_group = [this](storage::RowNumber row) {
    move_to(row);
    if (count_ != 1) return false;
    Version found = version(0);
    if (found.place != Version::Place::kGroup || generation(0) != group_generation_) return false;
    const storage::RowHeader own = std::exchange(found.header, entry_->header);
    found.has_group_header = true;
    const storage::RowHeader shared = exact_header(found);
    return HeapTupleHeaderGetRawXmin(own.get()) == HeapTupleHeaderGetRawXmin(shared.get()) &&
           own.frozen() == shared.frozen();
  };
  const storage::RowNumber before = row_;
  bool result = true;
  rows.for_each([&](storage::RowNumber row) { result = result && is_as_in_group(row); });
  move_to(before);
  return result;
}

storage::RowHeader RowLookup::exact_header(const Version& version) const {
  storage::RowHeader header = version.header;
  if (version.has_group_header && version.group.has(GroupShape::kXmins)) {
    groups_->open(table(), version.group).set_xmin(header, version.position);
  }
  return header;
}

storage::LazyGroupReader& transient_groups() {
  static storage::LazyGroupReader groups(TopMemoryContext);
  groups.abandon();  // The last user may have been cut short by an error.
  return groups;
}

std::optional<storage::RowHeader> listed_header(storage::LeafCursor& leaves, const ItemPointerData& tid) {
  const storage::RowNumber row = storage::row_of(tid);
  const TreeNode leaf = leaves.lock(row, BUFFER_LOCK_SHARE);
  const storage::ItemRange items = items_of_row(leaf, row);
  std::optional<storage::RowHeader> header;
  for (uint32_t index = items.first; index < items.end; ++index) {
    const DeltaItem item(leaf, index);
    if (!item.is_tombstone() && item.generation() == storage::generation_of(tid)) header = item.header_for(row);
  }
  leaves.unlock();
  return header;
}

}  // namespace colonnade::mvcc
