#pragma once

#include <atomic>
#include <future>
#include <vector>

#include "storage/group_builder.h"

namespace colonnade::storage {

// Encodes the columns of a full builder on other threads, while the backend fills the next. What a thread fails to do,
// GroupBuilder::encode() does later, and so raises the error. Ordinary C++.
class BackgroundEncoder {
 public:
  // Whether the backend may start another thread now.
  static bool is_available();

  // Nobody may use the builder until finish() has returned.
  explicit BackgroundEncoder(GroupBuilder& builder);
  BackgroundEncoder(const BackgroundEncoder&) = delete;
  BackgroundEncoder& operator=(const BackgroundEncoder&) = delete;
  ~BackgroundEncoder() { is_abandoned_ = true; }

  // Helps with the columns that are left, and waits for the others.
  void finish();

 private:
  void encode_columns();
  void run_thread() noexcept;

  GroupBuilder& builder_;
  std::atomic<int> next_column_ = 0;
  std::atomic<bool> is_abandoned_ = false;
  std::vector<std::future<void>> threads_;  // Last, since their destructors wait for them.
};

}  // namespace colonnade::storage
