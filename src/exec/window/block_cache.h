#pragma once

#include <algorithm>
#include <array>

namespace colonnade::exec {

// What was made for the last few blocks of rows. The edges of frames only move forwards, so each needs one at a time.
template <class Entry>
class BlockCache {
 public:
  // `fill(entry)` makes one that isn't there, in the place of the one that has been unused the longest.
  template <class Fill>
  Entry& get(int64_t block, Fill fill) {
    auto slot = std::ranges::find(slots_, block, &Slot::block);
    if (slot == slots_.end()) {
      slot = std::ranges::min_element(slots_, {}, &Slot::last_use);
      slot->block = -1;
      fill(slot->entry);
      slot->block = block;
    }
    slot->last_use = ++uses_;
    return slot->entry;
  }

  void clear() {
    for (Slot& slot : slots_) slot.block = -1;
  }

 private:
  struct Slot {
    int64_t block = -1;
    uint64_t last_use = 0;
    Entry entry;
  };

  std::array<Slot, 4> slots_;
  uint64_t uses_ = 0;
};

}  // namespace colonnade::exec
