#pragma once

#include <vector>

#include "mvcc/row_cursor.h"
#include "storage/group_builder.h"
#include "storage/stored_batch.h"

namespace colonnade::access {

// Moves versions into a new row group. Those that are in a group go as runs of a vector, and never become Datums.
//
// A model is an old group that may have just the same rows. A column that no version has changed then gets no values:
// its segment is copied as bytes, or shared if the changed ones are a small part of the group. Server-style, and made
// with pg::make().
class GroupFiller {
 public:
  // `model` may be null.
  GroupFiller(Relation table, storage::GroupBuilder& builder, const storage::GroupShape* model);

  // With a model, this comes first, for all versions that add() will get.
  void note_changes(mvcc::RowCursor& versions);
  // This and finish() return false, and leave the builder unusable, if the rows are not the model's, or the model
  // is too large for the memory that is allowed.
  bool add(const mvcc::CursorRow& row, TransactionId xmin);
  // Gives the builder the values of the last run, so that its memory can be measured.
  void flush();
  bool finish();
  // Gives up pins and memory.
  void release();

 private:
  void compare_with_model(uint32_t vector);
  void add_tuple(HeapTupleData tuple);
  bool is_worth_a_patch();
  void append_stored(int index, uint32_t first, uint32_t end);

  Relation table_;
  storage::GroupBuilder& builder_;
  const storage::GroupShape* model_;
  bool* unchanged_;  // For each column.
  Datum* values_;
  bool* nulls_;

  // Not the cursor's reader, which may be a group ahead.
  storage::LazyGroupReader groups_;
  storage::StoredBatch batch_;
  // Changed rows of one of the model's vectors, deformed.
  Arena changed_rows_;
  Arena old_values_;
  std::vector<uint16_t> places_;
  std::vector<std::pair<Datum*, bool*>> changed_values_;
  uint32_t run_first_ = 0;  // Positions in the open group.
  uint32_t run_end_ = 0;
};

}  // namespace colonnade::access
