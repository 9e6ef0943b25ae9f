// C++ objects in memory contexts. All of it is server-style.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <new>
#include <span>
#include <type_traits>
#include <utility>

#include "pg/server.h"

namespace colonnade::pg {

// A T that lives until `context` is reset or deleted, which runs its destructor. That destructor may free only memory,
// since an abort has released everything else by then.
template <class T, class... Args>
T* make(MemoryContext context, Args&&... args) {
  static_assert(alignof(T) <= MAXIMUM_ALIGNOF);
  void* place = MemoryContextAlloc(context, sizeof(T));
  if constexpr (std::is_trivially_destructible_v<T>) {
    return new (place) T(std::forward<Args>(args)...);
  } else {
    auto* callback = static_cast<MemoryContextCallback*>(MemoryContextAlloc(context, sizeof(MemoryContextCallback)));
    T* object = new (place) T(std::forward<Args>(args)...);
    callback->func = [](void* arg) { static_cast<T*>(arg)->~T(); };
    callback->arg = object;
    MemoryContextRegisterResetCallback(context, callback);
    return object;
  }
}

// `count` zeroed values in the current context.
template <class T>
T* make_zeroed(size_t count) {
  static_assert(std::is_trivially_destructible_v<T>);
  return static_cast<T*>(palloc0(count * sizeof(T)));
}

// A growing array with no destructor. Its memory belongs to the context that was current when it was made.
template <class T>
class Array {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Array() = default;
  explicit Array(MemoryContext context) : context_(context) {}

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* begin() const { return data_; }
  T* end() const { return data_ + size_; }
  T& operator[](size_t index) const { return data_[index]; }
  T& back() const { return data_[size_ - 1]; }

  void push_back(const T& value) { *extend(1) = value; }
  void append(std::span<const T> values) { std::ranges::copy(values, extend(values.size())); }
  // Adds `count` unset values and returns the first.
  T* extend(size_t count) {
    if (size_ + count > capacity_) [[unlikely]]
      grow(size_ + count);
    return data_ + std::exchange(size_, size_ + count);
  }
  void truncate(size_t size) { size_ = size; }
  void clear() { size_ = 0; }
  void release() {
    if (data_ != nullptr) pfree(data_);
    *this = Array(context_);
  }

 private:
  void grow(size_t least) {
    const size_t capacity = std::max({least, 2 * capacity_, size_t{8}});
    void* data = data_ == nullptr ? MemoryContextAllocHuge(context_, capacity * sizeof(T))
                                  : repalloc_huge(data_, capacity * sizeof(T));
    data_ = static_cast<T*>(data);
    capacity_ = capacity;
  }

  MemoryContext context_ = CurrentMemoryContext;
  T* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace colonnade::pg
