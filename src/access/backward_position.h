#pragma once

#include <algorithm>

#include "access/shared_scan_position.h"
#include "codec/value.h"

namespace colonnade::access {

// Takes a table's rows from the end, in stretches that double in length. Each stretch is still read forwards.
class BackwardPosition {
 public:
  // What the scan reads from.
  SharedScanPosition* stretch() { return &stretch_; }

  // Moves the last rows that are left in `rest` to the stretch. False if there are none.
  bool take(SharedScanPosition& rest) {
    // Here `next_row` counts the rows taken. A stretch ends where a vector does.
    const uint64_t end = (rest.end_row + codec::kVectorRows - 1) / codec::kVectorRows * codec::kVectorRows;
    uint64 taken = pg_atomic_read_u64(&rest.next_row);
    uint64_t length = 0;
    do {
      if (taken >= end) return false;
      length = std::min(end - taken, std::clamp<uint64_t>(taken, kShortest, kLongest));
    } while (!pg_atomic_compare_exchange_u64(&rest.next_row, &taken, taken + length));
    pg_atomic_init_u64(&stretch_.next_row, end - taken - length);
    stretch_.end_row = std::min(end - taken, rest.end_row);
    return true;
  }

  void clear() { stretch_ = {}; }

 private:
  static constexpr uint64_t kShortest = 2 * codec::kVectorRows;
  static constexpr uint64_t kLongest = 512 * codec::kVectorRows;

  SharedScanPosition stretch_{};
};

}  // namespace colonnade::access
