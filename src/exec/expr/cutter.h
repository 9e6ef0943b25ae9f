#pragma once

#include "exec/expr/speculation.h"

namespace colonnade::exec {

// Cuts some rows of a batch into pieces for which a speculation succeeds. It remembers from batch to batch how many
// rows have room, and tries more again when they leave plenty.
class Cutter {
 public:
  explicit Cutter(Speculation& speculation) : speculation_(speculation) {}

  void start(Batch& batch, Rows rows) {
    pieces_.start(batch, rows);
    is_stepping_ = false;
  }
  void clear() { pieces_.clear(); }
  bool done() const { return pieces_.done(); }
  void release_memory() { pieces_ = {}; }

  // The last piece, and where its rows are in the batch. They last until the next one.
  Batch& piece() const { return *piece_; }
  Rows rows() const { return pieces_.last_rows(); }
  // Its values were so long that only a few rows had room.
  bool is_heavy() const { return max_rows_ <= kExpansionBudget / kHeavyValue; }

  // Runs `evaluate(piece)` on the next piece that has room. Takes no rows if that might raise an error.
  template <class Evaluate>
  Speculation::Outcome attempt(bool avoids_errors, Evaluate evaluate) {
    for (;;) {
      piece_ = &pieces_.take(max_rows_);
      const size_t before = piece_->arena().bytes();
      const auto outcome = speculation_.attempt(*piece_, avoids_errors, evaluate);
      if (outcome == Speculation::Outcome::kDone) {
        if (piece_->size() == max_rows_ && piece_->arena().bytes() - before < kExpansionBudget / 4)
          max_rows_ = std::min(2 * max_rows_, kBatchRows);
        return outcome;
      }
      pieces_.put_back();
      if (outcome != Speculation::Outcome::kNeedsFewerRows) return outcome;
      max_rows_ = std::max(piece_->size() / 4, 1U);
    }
  }

  // The same, but goes on with single rows where an error is possible. It is then one that PostgreSQL would raise.
  template <class Evaluate>
  Batch& next(bool avoids_errors, Evaluate evaluate) {
    is_stepping_ = is_stepping_ || attempt(avoids_errors, evaluate) != Speculation::Outcome::kDone;
    if (is_stepping_) evaluate(*(piece_ = &pieces_.take(1)));
    return *piece_;
  }

 private:
  Speculation& speculation_;
  Slicer pieces_;
  Batch* piece_ = nullptr;
  uint32_t max_rows_ = kBatchRows;
  bool is_stepping_ = false;
};

}  // namespace colonnade::exec
