#pragma once

#include <vector>

#include "exec/expr/cutter.h"
#include "exec/node/driver.h"
#include "exec/node/input.h"

namespace colonnade::exec {

// The rows of one side of a hash join, in pieces, with their keys.
class JoinSide {
 public:
  // `operand` says which of each comparison's two is this side's key.
  JoinSide(Driver& driver, PlanState* child, int first_column, const List* comparisons, int operand);

  Input& input() { return input_; }
  int first_column() const { return first_column_; }
  int width() const { return width_; }
  Expression& key(size_t index) const { return *keys_[index]; }
  RowStore empty_store() const { return driver_.store_for(columns_, first_column_); }

  void open(BatchSource& source);
  // Reads one batch ahead.
  bool is_at_end();
  // Null at the end.
  Batch* next(bool avoids_errors = false);
  // The same, but next() will give that piece again.
  Batch* peek(bool avoids_errors) { return peeked_ = next(avoids_errors); }
  std::span<const Vector> evaluate_keys(Batch& batch) const;
  std::span<const Vector> last_keys() const { return last_keys_; }

 private:
  Driver& driver_;
  int first_column_;
  int width_;
  std::vector<int> columns_;
  Input input_;
  std::vector<Expression*> keys_;
  BatchSource* source_ = nullptr;  // Null once it has ended.
  Cutter pieces_;
  Batch* peeked_ = nullptr;
  std::span<const Vector> last_keys_;
};

}  // namespace colonnade::exec
