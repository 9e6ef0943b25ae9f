#pragma once

#include <cstdint>

#include "access/order/row_order.h"
#include "pg/memory.h"
#include "storage/row_number.h"

namespace colonnade::admin {

// Finds the parts of a table that are out of order. Server-style.
//
// A part is a row group, or the unsealed rows between two. It is in place if its rows are sorted and no other row's
// key lies strictly within their range. Where the parts stand in the table doesn't matter to skipping.
class Disorder {
 public:
  // Reads the keys of about one row in `stride`.
  Disorder(Relation table, const access::RowOrder& order, Snapshot snapshot, uint64_t stride);

  const pg::Array<storage::RowRange>& misplaced() const { return misplaced_; }
  uint64_t rows_read() const { return rows_read_; }
  uint64_t rows_in_place() const;

  const access::KeyComparer& comparer() const { return comparer_; }
  // How many of the parts in place come before this key.
  size_t parts_before(const NullableDatum* key) const;

 private:
  struct Part {
    storage::RowRange rows;
    uint64_t count;
    access::KeyValues least;
    access::KeyValues greatest;
    bool disturbed;
  };

  template <class Visit>
  void visit_keys(storage::RowRange rows, Visit visit);
  void read_part(storage::RowRange rows, pg::Array<Part>& sorted);
  void keep_if_apart(const Part& part);
  void drop_disturbed();

  Relation table_;
  Snapshot snapshot_;
  uint64_t stride_;
  access::KeyComparer comparer_;
  TupleTableSlot* slot_;
  access::KeyValues key_;
  uint64_t rows_read_ = 0;
  pg::Array<Part> in_place_;  // In the order of their keys.
  pg::Array<storage::RowRange> misplaced_;
};

}  // namespace colonnade::admin
