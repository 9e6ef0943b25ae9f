#pragma once

#include "exec/expr/interpreted.h"
#include "exec/keys/key_index.h"

namespace colonnade::exec {

// `x = ANY (array)`, or its negation `x <> ALL (array)`, for an array that is the same for all rows.
class InList final : public Expression {
 public:
  InList(Expression* operand, Constant* array, const Equality& equality, bool negated);

  Vector evaluate(Batch& batch) override;
  void rescan() override { loaded_ = false; }

  // The distinct elements other than NULL. Null while the array's value is unknown.
  const Vector* known_elements();

 private:
  void load();

  Expression* operand_;
  Constant* array_;
  bool negated_;
  bool loaded_ = false;
  bool has_null_ = false;
  KeyIndex index_;
  Vector elements_;
  Arena arena_;
};

}  // namespace colonnade::exec
