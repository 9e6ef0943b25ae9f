#include "storage/delta_tree.h"

#include <optional>

#include "storage/meta_page.h"

namespace colonnade::storage {
namespace {

RowNumber delta_item_end(const TreeNode& leaf, uint32_t index) { return DeltaItem(leaf, index).rows().end(); }

bool is_shared(const DeltaItem& item) { return item.rows().members != 1; }

// Cuts the set that spans the first of `rows` into the members before and after them. Returns the place between those.
uint32_t open_gap(PageChange& change, Buffer leaf, RowRange rows) {
  const TreeNode node(leaf);
  const RowNumber row = rows.begin;
  const uint32_t after = node.upper_bound(row);
  if (after == 0 || delta_item_end(node, after - 1) <= row) return after;

  uint32_t place = after - 1;
  const SetItem set = DeltaItem(node, place).as_set();
  const RowSet earlier = set.rows().within({kFirstRow, row});
  const RowSet later = set.rows().within({rows.end, kRowLimit});
  std::optional<SuccessorsItem> scattered;
  if (set.kind() == DeltaKind::kScattered && later.members != 0)
    scattered = DeltaItem(node, place).scattered_part(later);
  if (earlier.members == 0) {
    change.remove_item(leaf, place);
  } else {
    change.write(leaf, node.bytes(place++).data() + offsetof(SetItem, members), &earlier.members, sizeof(uint64_t));
  }
  if (later.members != 0) change.insert_item(leaf, place, scattered ? scattered->encode() : set.only(later).bytes());
  return place;
}

// Joins the set before it if it can, which keeps a mass delete or lock small.
void add_state(PageChange& change, Buffer leaf, uint32_t place, const SetItem& state) {
  const TreeNode node(leaf);
  if (place > 0 && DeltaItem(node, place - 1).kind() == state.kind()) {
    const SetItem& stored = node.item<SetItem>(place - 1);
    if (SetItem joined = stored; joined.absorb(state)) {
      change.set(leaf, stored.members, joined.members);
      return;
    }
  }
  change.insert_item(leaf, place, state.bytes());
}

}  // namespace

const Tree kDeltaTree{kDeltaRootBlock, PageKind::kDelta, 1, delta_item_end};

ItemRange items_of_row(const TreeNode& leaf, RowNumber row) {
  const uint32_t end = leaf.upper_bound(row);
  if (end == 0 || !DeltaItem(leaf, end - 1).rows().contains(row)) return {end, end};
  uint32_t first = end - 1;
  while (first > 0 && leaf.key(first - 1).row() == row) --first;
  return {first, end};
}

ItemRange items_of_rows(const TreeNode& leaf, RowRange rows) {
  uint32_t first = leaf.upper_bound(rows.begin);
  while (first > 0 && delta_item_end(leaf, first - 1) > rows.begin) --first;
  return {first, std::max(first, leaf.upper_bound(RowNumber{uint64_t(rows.end) - 1}))};
}

uint32_t state_change_space(const TreeNode& leaf, RowNumber row) {
  const ItemRange items = items_of_row(leaf, row);
  if (!items.empty() && !is_shared(DeltaItem(leaf, items.first))) return 0;
  return TreeNode::space_for(sizeof(SetItem)) + gap_space(leaf, row);
}

void set_version_state(PageChange& change, Buffer leaf, RowNumber row, Generation generation, const RowHeader& header) {
  const TreeNode node(leaf);
  const ItemRange items = items_of_row(node, row);
  for (uint32_t index = items.first; index < items.end; ++index) {
    const DeltaItem item(node, index);
    if (item.generation() != generation || is_shared(item)) continue;
    RowHeader stored(item.header());
    header.stamp(stored.get());
    change.write(leaf, item.header(), stored.get(), SizeofHeapTupleHeader);
    return;
  }
  add_states(change, leaf, SetItem::state(row, generation, header));
}

RowNumber first_with_item(const TreeNode& leaf, RowRange rows) {
  const ItemRange items = items_of_rows(leaf, rows);
  for (uint32_t index = items.first; index < items.end; ++index) {
    if (const RowSet some = DeltaItem(leaf, index).rows().within(rows); some.members != 0) return some.first;
  }
  return rows.end;
}

void add_states(PageChange& change, Buffer leaf, const SetItem& states) {
  add_state(change, leaf, open_gap(change, leaf, states.rows().span()), states);
}

void add_states(PageChange& change, Buffer leaf, SuccessorsItem& states) {
  if (states.set().kind() == DeltaKind::kFollowed) return add_states(change, leaf, states.set());
  change.insert_item(leaf, open_gap(change, leaf, states.set().rows().span()), states.encode());
}

uint32_t gap_space(const TreeNode& leaf, RowNumber row) {
  const uint32_t after = leaf.upper_bound(row);
  if (after == 0 || delta_item_end(leaf, after - 1) <= row + 1) return 0;
  return TreeNode::space_for(leaf.bytes(after - 1).size());
}

void add_version(PageChange& change, Buffer leaf, RowNumber row, ItemBytes item) {
  const ItemRange items = items_of_row(TreeNode(leaf), row);
  change.insert_item(leaf, items.empty() ? open_gap(change, leaf, {row, row + 1}) : items.end, item);
}

Buffer lock_tail(Relation table, int mode) {
  const Buffer buffer = lock_page(table, kTailBlock, mode);
  const TreeNode tail(buffer);
  if (!tail.is_sound(PageKind::kDelta) || tail.range().end != kRowLimit ||
      tail.header().next_row < tail.range().begin || tail.header().next_row > kRowLimit) {
    report_damage(table, kTailBlock, "It is not the last leaf.");
  }
  check_items_for(mode, kDeltaTree, tail);
  return buffer;
}

RowNumber end_row(Relation table) {
  if (!has_pages(table)) return kFirstRow;
  const Buffer tail = lock_tail(table, BUFFER_LOCK_SHARE);
  const RowNumber end = TreeNode(tail).header().next_row;
  UnlockReleaseBuffer(tail);
  return end;
}

RowNumber next_row(Relation table, Buffer tail) {
  const RowNumber row = TreeNode(tail).header().next_row;
  if (row == kRowLimit) {
    ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
            errmsg("table \"%s\" has used up its row numbers", RelationGetRelationName(table)),
            errhint("VACUUM FULL numbers the rows afresh."));
  }
  return row;
}

}  // namespace colonnade::storage
