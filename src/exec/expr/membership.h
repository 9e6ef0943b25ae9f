#pragma once

#include "exec/expr/expression.h"
#include "exec/expr/speculation.h"
#include "vector/keys/key_index.h"

namespace colonnade::exec {

// Whether a value, or a row of them, is in a set that is the same for all rows, with SQL's rules for NULL.
class Membership : public Expression {
 public:
  Vector evaluate(Batch& batch) override;
  // The distinct elements other than NULL. Of rows, their first values.
  const Vector& elements();

 protected:
  struct Rules {
    bool negated = false;
    bool never_null = false;  // As for EXISTS.
    // Whether PostgreSQL does, and so raises the operand's errors.
    bool evaluates_for_empty_set = false;
  };

  Membership(std::vector<Expression*> operands, std::vector<Equality> equalities, Rules rules,
             Speculation& speculation);

  // Passes all elements to add(), with nothing opaque.
  virtual void fill() = 0;
  virtual bool fill_can_fail() = 0;
  void add(std::span<const Vector> columns, Arena& arena);
  size_t width() const { return operands_.size(); }
  void forget() { loaded_ = false; }
  void release_set();
  // Whether filling the set now would be too early for a speculation.
  bool refuses_to_fill();

 private:
  const uint8_t* flag_unknown(std::span<const Vector> values, const uint32_t* numbers, Arena& arena);

  std::vector<Expression*> operands_;
  Rules rules_;
  Speculation& speculation_;

  bool loaded_ = false;
  std::vector<Equality> equalities_;
  KeyIndex index_;
  KeyIndex with_nulls_;  // The elements that have one.
  Vector elements_;
  Arena arena_;
};

}  // namespace colonnade::exec
