// Evaluating rows that PostgreSQL might never reach.
//
// Where a consumer may stop early, an error must not come from a row past the last one that it takes. Kernels raise
// none, so a whole batch is tried with kernels alone. Whatever could raise one refuses instead, and gives NULLs. The
// results of that attempt are thrown away, and the caller takes the rows one at a time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

namespace colonnade::exec {

class Speculation {
 public:
  enum class Outcome : uint8_t {
    kDone,
    kNeedsFirstUse,  // Of something that is computed once. A later attempt may succeed.
    kNeedsRows,
  };

  template <class Evaluate>
  Outcome attempt(Evaluate evaluate) {
    is_active_ = true;
    evaluate();
    is_active_ = false;
    return std::exchange(outcome_, Outcome::kDone);
  }

  // For an expression that is about to risk an error. If this is true it must not.
  bool refuses(Outcome reason) {
    if (is_active_) outcome_ = std::max(outcome_, reason);
    return is_active_;
  }
  // Values that were computed since mean nothing.
  bool has_failed() const { return outcome_ != Outcome::kDone; }

 private:
  bool is_active_ = false;
  Outcome outcome_ = Outcome::kDone;
};

}  // namespace colonnade::exec
