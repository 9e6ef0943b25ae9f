// SQL's logic of true, false and NULL.
#pragma once

#include <span>
#include <vector>

#include "exec/expr/expression.h"

namespace colonnade::exec {

inline constexpr ValueType kBooleanType{PhysicalType::kWord, 1};

// Of `rows`, those where `condition` is true. It sees no other row.
Rows narrow(Batch& batch, Rows rows, Expression& condition);

// AND or OR. A term that can fail sees only the rows that the terms before it left undecided.
class Connective final : public Expression {
 public:
  enum class Kind : uint8_t { kAnd, kOr };

  Connective(Kind kind, std::vector<Expression*> terms);

  Vector evaluate(Batch& batch) override;
  Rows select(Batch& batch) override;

 private:
  Kind kind_;
  std::vector<Expression*> terms_;
};

// NOT, IS NULL, IS TRUE and the like: a table of what each input gives.
class TruthTable final : public Expression {
 public:
  struct Outcomes {
    bool if_true;
    bool if_false;                // Same as `if_true` for an operand that is not a boolean.
    std::optional<bool> if_null;  // Empty for NULL.
  };

  TruthTable(Expression* operand, Outcomes outcomes)
      : Expression(kBooleanType), operand_(adopt(operand)), outcomes_(outcomes) {}

  Vector evaluate(Batch& batch) override;

 private:
  Expression* operand_;
  Outcomes outcomes_;
};

}  // namespace colonnade::exec
