#pragma once

#include "exec/expr/interpreted.h"
#include "exec/expr/membership.h"

namespace colonnade::exec {

// `x = ANY (array)`, or its negation `x <> ALL (array)`, for an array that is the same for all rows.
class InList final : public Membership {
 public:
  InList(Expression* operand, Constant* array, const Equality& equality, bool negated, Speculation& speculation);

  void rescan() override {
    if (!array_->is_literal()) forget();
  }
  void release_memory() override { release_set(); }
  // Null while the array's value is unknown.
  const Vector* known_elements() { return array_->known_value() == nullptr ? nullptr : &elements(); }

 private:
  void fill() override;
  bool fill_can_fail() override { return array_->known_value() == nullptr; }

  Constant* array_;
  ValueType element_type_;
};

}  // namespace colonnade::exec
