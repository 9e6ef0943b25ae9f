// Expressions that look into each row's array, and are no functions.
#pragma once

#include "exec/expr/expression.h"
#include "exec/kernels/stored_array.h"

namespace colonnade::exec {

// array[subscript]
class ArrayElement final : public Expression {
 public:
  ArrayElement(const ElementType& element, Expression* array, Expression* subscript)
      : Expression(element.type), element_(element), array_(adopt(array)), subscript_(adopt(subscript)) {
    mark_costly();
  }

  Vector evaluate(Batch& batch) override;

 private:
  ElementType element_;
  Expression* array_;
  Expression* subscript_;
};

// value = ANY (array), or its negation, for values that are equal just where their words or bytes are.
class InArray final : public Expression {
 public:
  InArray(const ElementType& element, Expression* value, Expression* array, bool is_negated);

  Vector evaluate(Batch& batch) override;

 private:
  ElementType element_;
  Expression* value_;
  Expression* array_;
  bool is_negated_;
};

}  // namespace colonnade::exec
