#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "vector/memory_account.h"

namespace colonnade {

// A kernel may load this many bytes past the end of any array or string that the engine holds.
inline constexpr size_t kSlack = 64;

// Raw memory that can grow. A node's limit counts only what its many blocks hold, so they take much more than that, by
// doubling or by rounding up to huge pages, only while that leaves the node well within its limit.
class MemoryBlock {
 public:
  MemoryBlock() = default;
  MemoryBlock(MemoryBlock&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)),
        size_(std::exchange(other.size_, 0)),
        account_(std::move(other.account_)) {}
  MemoryBlock& operator=(MemoryBlock&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(account_, other.account_);
    return *this;
  }
  MemoryBlock(const MemoryBlock&) = delete;
  MemoryBlock& operator=(const MemoryBlock&) = delete;
  ~MemoryBlock();

  char* data() const { return data_; }
  size_t size() const { return size_; }
  bool has_room_for(size_t added) const;
  // What to grow to, if more may follow.
  size_t next_size() const { return size_ + (has_room_for(size_) ? size_ : size_ / 4); }
  // To at least `size` bytes, of which the first `kept` stay as they are.
  void grow(size_t size, size_t kept);

 private:
  void resize(size_t size, size_t kept);

  char* data_ = nullptr;
  size_t size_ = 0;
  std::shared_ptr<MemoryAccount> account_;
};

// A growing array of plain values, which keeps its memory when it is cleared. One that no kernel reads needs no slack.
template <class T, size_t kSlackBytes = kSlack>
class GrowingArray {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  size_t bytes() const { return size_ * sizeof(T); }
  T* data() const { return reinterpret_cast<T*>(block_.data()); }
  T* begin() const { return data(); }
  T* end() const { return data() + size_; }
  T& operator[](size_t index) const { return data()[index]; }

  // Adds `count` unset values and returns the first.
  T* extend(size_t count) {
    const size_t needed = (size_ + count) * sizeof(T) + kSlackBytes;
    if (needed > block_.size()) [[unlikely]]
      block_.grow(std::max(needed, block_.next_size()), bytes());
    return data() + std::exchange(size_, size_ + count);
  }
  void append(const T* values, size_t count) { std::copy_n(values, count, extend(count)); }
  // Pads with `value` to at least `size` values.
  void pad(size_t size, T value) {
    if (size <= size_) return;
    const size_t added = size - size_;
    std::fill_n(extend(added), added, value);
  }
  void assign(size_t size, T value) {
    clear();
    pad(size, value);
  }
  void truncate(size_t size) { size_ = size; }
  void clear() { size_ = 0; }

 private:
  MemoryBlock block_;
  size_t size_ = 0;
};

}  // namespace colonnade
