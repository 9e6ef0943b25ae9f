#pragma once

#include "exec/spill/spool.h"

namespace colonnade::exec {

// Lets a cursor move backwards over a table's scan. It notes the TID of each row, and fetches the row by that when the
// cursor comes to it again.
class ScanHistory {
 public:
  explicit ScanHistory(ScanState& node);

  // Puts the next row in the executor's direction into the scan slot. `read_new_row()` does that for one that the scan
  // has not returned yet. Both are false if there is none.
  template <class ReadNewRow>
  bool step(ReadNewRow read_new_row) {
    if (ScanDirectionIsBackward(node_.ps.state->es_direction)) {
      if (position_ > 0) --position_;
      return position_ > 0 && fetch();
    }
    position_ = std::min(position_, count_) + 1;
    if (position_ <= count_) return fetch();
    is_complete_ = is_complete_ || !read_new_row();
    if (!is_complete_) note();
    return !is_complete_;
  }
  void clear();

 private:
  void note();
  bool fetch();

  ScanState& node_;
  uint64_t count_ = 0;
  uint64_t position_ = 0;  // Rows count from 1.
  bool is_complete_ = false;
  Spool earlier_;  // Whole batches of TIDs.
  GrowingArray<int64_t> latest_;
  ChunkBatch chunk_;
  size_t chunk_number_ = SIZE_MAX;
  TupleTableSlot* fetched_;
};

}  // namespace colonnade::exec
