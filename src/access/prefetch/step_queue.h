#pragma once

#include <algorithm>
#include <cstdint>

#include "pg/memory.h"

namespace colonnade::access {

// What a scan will come to in its next steps, by their numbers. Server-style.
template <class T>
class StepQueue {
 public:
  // It holds the steps [first(), end()).
  uint64_t first() const { return first_; }
  uint64_t end() const { return base_ + items_.size(); }
  bool empty() const { return first_ == end(); }
  T& operator[](uint64_t step) const { return items_[step - base_]; }

  void push(const T& item) { items_.push_back(item); }

  // `step` may lie past end(), and is then the next one to be pushed.
  void drop_before(uint64_t step) {
    first_ = step;
    const size_t dropped = std::min<uint64_t>(step - base_, items_.size());
    if (dropped < items_.size() - dropped) return;
    std::copy(items_.begin() + dropped, items_.end(), items_.begin());
    items_.truncate(items_.size() - dropped);
    base_ = step;
  }

  // Makes first() step 0.
  void renumber() { base_ -= std::exchange(first_, 0); }
  // Starts again from step 0.
  void clear() {
    items_.release();
    base_ = first_ = 0;
  }

 private:
  pg::Array<T> items_;
  uint64_t base_ = 0;  // The step of items_[0], modulo 2^64.
  uint64_t first_ = 0;
};

}  // namespace colonnade::access
