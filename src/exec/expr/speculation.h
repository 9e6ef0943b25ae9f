// Trying a whole batch where fewer rows may be all that can be evaluated.
//
// There are two reasons. Where a consumer may stop early, an error must not come from a row past the last one that it
// takes: kernels raise none, but PostgreSQL's functions do. And an expression may make so much of each row that a
// batch of its values would not fit in memory. An expression that meets either case refuses, and gives NULLs. The
// results of that attempt are thrown away, and the caller goes on with fewer rows.
#pragma once

#include <cstdint>
#include <utility>

#include "vector/batch.h"
#include "vector/datums.h"

namespace colonnade::exec {

class Speculation {
 public:
  enum class Outcome : uint8_t {
    kDone,
    kNeedsFewerRows,
    kNeedsFirstUse,  // Of something that is computed once, and can fail. A later attempt may succeed.
    kNeedsSteps,
  };

  // Attempts don't nest. A batch of one row always has room.
  template <class Evaluate>
  Outcome attempt(Batch& batch, bool avoids_errors, Evaluate evaluate) {
    avoids_errors_ = avoids_errors;
    byte_limit_ = batch.size() == 1 ? SIZE_MAX : batch.arena().bytes() + kExpansionBudget;
    evaluate(batch);
    avoids_errors_ = false;
    byte_limit_ = SIZE_MAX;
    times_stepped_ += outcome_ == Outcome::kNeedsSteps ? 1 : 0;
    return std::exchange(outcome_, Outcome::kDone);
  }

  uint64_t times_stepped() const { return times_stepped_; }
  // Values that were computed since mean nothing.
  bool has_failed() const { return outcome_ != Outcome::kDone; }

  // For an expression that is about to risk an error. If this is true it must not.
  bool refuses(Outcome reason) {
    if (avoids_errors_ && !has_failed()) outcome_ = reason;
    return has_failed();
  }

  // For an expression that is about to fill more of the batch's arena. If this is true it must not.
  bool is_out_of_room(const Arena& arena) {
    if (arena.bytes() > byte_limit_ && !has_failed()) outcome_ = Outcome::kNeedsFewerRows;
    return has_failed();
  }

 private:
  bool avoids_errors_ = false;
  size_t byte_limit_ = SIZE_MAX;
  uint64_t times_stepped_ = 0;
  Outcome outcome_ = Outcome::kDone;
};

}  // namespace colonnade::exec
