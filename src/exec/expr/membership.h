#pragma once

#include "exec/expr/expression.h"
#include "exec/expr/speculation.h"
#include "vector/keys/key_index.h"

namespace colonnade::exec {

// Whether a value is in a set that is the same for all rows, with SQL's rules for NULL.
class Membership : public Expression {
 public:
  Vector evaluate(Batch& batch) override;
  // The distinct elements other than NULL.
  const Vector& elements();

 protected:
  struct Rules {
    bool negated = false;
    bool never_null = false;  // As for EXISTS.
    // Whether PostgreSQL does, and so raises the operand's errors.
    bool evaluates_for_empty_set = false;
  };

  Membership(Expression* operand, const Equality& equality, Rules rules, Speculation& speculation);

  // Passes all elements to add().
  virtual void fill() = 0;
  virtual bool fill_can_fail() = 0;
  void add(const Vector& elements, const ValueType& type, Arena& arena);
  void forget() { loaded_ = false; }
  void release_set();
  // Whether filling the set now would be too early for a speculation.
  bool refuses_to_fill();

 private:
  Expression* operand_;
  Rules rules_;
  Speculation& speculation_;

  bool loaded_ = false;
  bool has_null_ = false;
  KeyIndex index_;
  Vector elements_;
  Arena arena_;
};

}  // namespace colonnade::exec
