#pragma once

#include <algorithm>
#include <cstdint>

#include "vector/vector.h"

namespace colonnade::exec {

// Says how many rows to give PostgreSQL when a vector write has stopped. Where one row after another is left to it,
// asking about each would double the work.
class Handover {
 public:
  Handover() = default;
  // In a COPY, each stop also empties PostgreSQL's buffer of rows, which may cost a round trip to another server.
  static Handover for_copy(bool has_foreign_partitions) {
    return {has_foreign_partitions ? 8 * kBatchRows : 64, 64 * kBatchRows};
  }

  // `written` rows came before the stop.
  uint32_t rows_after(uint32_t written) { return rows_ = written >= worthwhile_run_ ? 1 : std::min(2 * rows_, most_); }

 private:
  Handover(uint32_t worthwhile_run, uint32_t most) : worthwhile_run_(worthwhile_run), most_(most) {}

  uint32_t worthwhile_run_ = 4;
  uint32_t most_ = kBatchRows;
  uint32_t rows_ = 1;
};

}  // namespace colonnade::exec
