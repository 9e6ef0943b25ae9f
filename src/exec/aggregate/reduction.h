// An aggregate that needs all rows of a group at once, or in some order.
#pragma once

#include <memory>
#include <vector>

#include "exec/expr/nodes.h"
#include "exec/sort/row_order.h"

namespace colonnade::exec {

// Takes the groups one after the other.
class Reducer {
 public:
  virtual ~Reducer() = default;

  // One that selects gets only the rows in the places that it lists, of a group with so many.
  virtual bool selects() const { return false; }
  virtual void list_places(uint64_t /*rows*/, std::vector<uint64_t>& /*places*/) const {}
  virtual bool wants_repeats() const { return false; }

  // The batch's columns are the arguments. `repeats`, if they are wanted, flags the rows that tie with the one before.
  virtual void load(Batch& batch, const uint8_t* repeats) = 0;
  // The rest is server-style. These rows of the batch belong to the present group.
  virtual void add(uint32_t begin, uint32_t end) = 0;
  // The value of that group, which may have had no rows. It lasts until restart().
  virtual NullableDatum finish(uint64_t rows) = 0;
  virtual void restart() = 0;
};

struct Reduction {
  std::span<Expr* const> arguments;
  std::vector<SortKey> order;  // Over the arguments. Otherwise rows keep the order of their arrival.
  bool is_distinct = false;    // Of rows that tie in the order, it takes one.
  bool drops_nulls = false;    // In the first argument.
  ValueType result_type;
  std::unique_ptr<Reducer> reducer;
};

}  // namespace colonnade::exec
