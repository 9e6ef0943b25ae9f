// The delta tree: small writes, new versions and the state of every row that has been touched.
#pragma once

#include "storage/delta_item.h"
#include "storage/page_change.h"
#include "storage/tree.h"

namespace colonnade::storage {

extern const Tree kDeltaTree;

// The items [first, end) of a leaf.
struct ItemRange {
  uint32_t first;
  uint32_t end;

  bool empty() const { return first == end; }
};

// The items that stand for `row`. If there is none, the empty range lies after every key before the row.
ItemRange items_of_row(const TreeNode& leaf, RowNumber row);
// The items that may stand for a row of `rows`.
ItemRange items_of_rows(const TreeNode& leaf, RowRange rows);

// What set_version_state() adds to a leaf when it cuts a set in two, unless that is a scattered one.
inline constexpr uint32_t kStateChangeSpace = 2 * TreeNode::space_for(sizeof(SetItem));

// The space that set_version_state() needs for this row.
uint32_t state_change_space(const TreeNode& leaf, RowNumber row);
// Gives a version a new header. A version that has no item is its row group's.
void set_version_state(PageChange& change, Buffer leaf, RowNumber row, Generation generation, const RowHeader& header);
// The first row of these that an item stands for, or else their end.
RowNumber first_with_item(const TreeNode& leaf, RowRange rows);
// For rows that have no item and none between them, or that are neighbours in one set. They need their own space, and
// gap_space().
void add_states(PageChange& change, Buffer leaf, const SetItem& states);
void add_states(PageChange& change, Buffer leaf, SuccessorsItem& states);
// The space that add_version() needs for this row, besides the item's own.
uint32_t gap_space(const TreeNode& leaf, RowNumber row);
// Adds the newest version of a row. The row is not in a set with others.
void add_version(PageChange& change, Buffer leaf, RowNumber row, ItemBytes item);

// The last leaf. It holds the row counter, and may be locked while an earlier leaf is held.
Buffer lock_tail(Relation table, int mode);
// The first row number that is not given out.
RowNumber end_row(Relation table);
// Raises an error if the table has used up its row numbers.
RowNumber next_row(Relation table, Buffer tail);

}  // namespace colonnade::storage
