#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>

namespace colonnade {

// Counts the blocks of memory that were first allocated while it was open, for as long as they live.
class MemoryAccount {
 public:
  // Opens an account in this thread, until its own end.
  class Scope {
   public:
    explicit Scope(std::shared_ptr<MemoryAccount> account) : outer_(std::exchange(open_, std::move(account))) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { open_ = std::move(outer_); }

   private:
    std::shared_ptr<MemoryAccount> outer_;
  };

  // Null if there is none.
  static const std::shared_ptr<MemoryAccount>& open() { return open_; }

  size_t peak() const { return peak_; }
  void add(size_t bytes) { peak_ = std::max(peak_, used_ += bytes); }
  void remove(size_t bytes) { used_ -= bytes; }

 private:
  static inline thread_local std::shared_ptr<MemoryAccount> open_;
  size_t used_ = 0;
  size_t peak_ = 0;
};

}  // namespace colonnade
