#pragma once

#include <deque>

#include "exec/node/operator.h"
#include "vector/keys/key_index.h"

namespace colonnade::exec {

// Drops a grouping's input rows whose keys the join above it doesn't have. It drops all rows of a group or none, so
// no expression ever sees the aggregates of a part of one.
class WantedKeys {
 public:
  // `input` gets the filter too, to skip what it can.
  void add(int column, const RuntimeFilter& filter, Operator& input);
  // Before the first row. It heeds the filters that are known by now, and have at most so many keys.
  void start(double most_keys, size_t memory_limit);
  bool is_heeding() const;
  // Null if no row is left.
  Batch* narrow(Batch& batch);

 private:
  struct Column {
    int index;
    std::function<const Vector*()> operand;
    std::optional<KeyIndex> keys;
    Selection selection;
  };

  std::deque<Column> columns_;
};

}  // namespace colonnade::exec
