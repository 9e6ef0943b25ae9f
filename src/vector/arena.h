#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "vector/growing_array.h"

namespace colonnade {

// Memory that is given out by moving a pointer, and taken back all at once.
class Arena {
 public:
  // `count` unset values. A kernel may write on to the next multiple of kSlack bytes.
  template <class T>
  T* array(size_t count) {
    return reinterpret_cast<T*>(allocate((count * sizeof(T) + kSlack - 1) / kSlack * kSlack, kSlack));
  }

  template <class T>
  T* filled(size_t count, T value) {
    T* values = array<T>(count);
    std::fill_n(values, count, value);
    return values;
  }

  std::string_view copy(std::string_view bytes) {
    char* place = allocate(bytes.size(), 1);
    if (!bytes.empty()) std::memcpy(place, bytes.data(), bytes.size());
    return {place, bytes.size()};
  }

  char* allocate(size_t size, size_t alignment) {
    if (size + alignment > static_cast<size_t>(end_ - next_)) [[unlikely]]
      open_block(size + alignment);
    char* place = next_ + (-reinterpret_cast<uintptr_t>(next_) & (alignment - 1));
    next_ = place + size;
    used_ += size;
    return place;
  }

  size_t bytes() const { return used_; }
  // Takes everything back, and keeps the blocks of ordinary size for the next round.
  void reset();

 private:
  void open_block(size_t least);

  std::vector<MemoryBlock> blocks_;
  size_t opened_ = 0;
  char* next_ = nullptr;
  char* end_ = nullptr;
  size_t used_ = 0;
};

}  // namespace colonnade
