#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <utility>

namespace colonnade {

// Counts the blocks of memory that were first allocated while it was open, for as long as they live.
class MemoryAccount : public std::enable_shared_from_this<MemoryAccount> {
 public:
  // Opens an account, which outlives it, in this thread.
  class Scope {
   public:
    explicit Scope(MemoryAccount& account) : outer_(std::exchange(open_, &account)) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { open_ = outer_; }

   private:
    MemoryAccount* outer_;
  };

  // Null if there is none.
  static MemoryAccount* open() { return open_; }

  // What its owner holds before it spills, if that is not work_mem.
  std::optional<size_t> limit;

  size_t used() const { return used_; }
  size_t peak() const { return peak_; }
  void add(size_t bytes) { peak_ = std::max(peak_, used_ += bytes); }
  void remove(size_t bytes) { used_ -= bytes; }

 private:
  static inline thread_local MemoryAccount* open_ = nullptr;
  size_t used_ = 0;
  size_t peak_ = 0;
};

}  // namespace colonnade
