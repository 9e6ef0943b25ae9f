#pragma once

#include <array>
#include <cstdint>

#include "access/order/row_order.h"
#include "pg/memory.h"
#include "storage/row_number.h"

namespace colonnade::admin {

// Finds the parts of a table that are out of order. Server-style.
//
// A part is a row group, or the unsealed rows between two. Where the parts stand in the table doesn't matter to
// skipping. The sorted ones, largest first, form a few *layers*, in each of which no two overlap. A part stays in place
// unless the rows of later layers and of unsorted parts within its range are many for its size. So it is rewritten only
// for disorder that is a fair share of that work, and a few late rows become a small part of their own.
class Disorder {
 public:
  // Reads the keys of about one row in `stride`.
  Disorder(Relation table, const access::RowOrder& order, Snapshot snapshot, uint64_t stride);

  const pg::Array<storage::RowRange>& misplaced() const { return misplaced_; }
  // These two are estimates, unless the stride is 1.
  uint64_t rows() const { return rows_; }
  uint64_t rows_in_place() const;

  const access::KeyComparer& comparer() const { return comparer_; }
  // How many of the first layer's parts that stay come before this key.
  size_t parts_before(const NullableDatum* key) const { return parts_before(layers_[0], key); }

 private:
  struct Part {
    storage::RowRange rows;
    uint64_t count;
    access::KeyValues least;
    access::KeyValues greatest;
    uint64_t intruders;
    bool moves;
  };
  using Layer = pg::Array<Part>;  // In the order of their keys.

  static constexpr size_t kLayers = 3;

  template <class Visit>
  void visit_keys(storage::RowRange rows, Visit visit);
  void read_part(storage::RowRange rows, pg::Array<Part>& sorted);
  size_t parts_before(const Layer& layer, const NullableDatum* key) const;
  bool add_if_apart(Layer& layer, const Part& part) const;
  template <class Visit>
  void visit_intrusions(storage::RowRange rows, size_t layers, Visit visit);
  void drop_disturbed();

  Relation table_;
  Snapshot snapshot_;
  uint64_t stride_;
  access::KeyComparer comparer_;
  TupleTableSlot* slot_;
  access::KeyValues key_;
  uint64_t rows_ = 0;
  std::array<Layer, kLayers> layers_;
  pg::Array<storage::RowRange> misplaced_;
};

}  // namespace colonnade::admin
