// Expressions whose value is that of one of their operands.
#pragma once

#include <vector>

#include "exec/expr/expression.h"
#include "vector/assembler.h"
#include "vector/keys/ordering.h"

namespace colonnade::exec {

class Case final : public Expression {
 public:
  struct Branch {
    Expression* condition;
    Expression* result;
  };

  Case(const ValueType& type, std::vector<Branch> branches, Expression* otherwise);

  Vector evaluate(Batch& batch) override;

 private:
  std::vector<Branch> branches_;
  Expression* otherwise_;
  Assembler assembler_;
};

// `CASE x WHEN ...` computes x once. Its conditions read it as a column past those of the batch.
class WithOperand final : public Expression {
 public:
  WithOperand(Expression* operand, int column, Expression* body)
      : Expression(body->type()), operand_(adopt(operand)), column_(column), body_(adopt(body)) {}

  Vector evaluate(Batch& batch) override;

 private:
  Expression* operand_;
  int column_;
  Expression* body_;
};

class Coalesce final : public Expression {
 public:
  Coalesce(const ValueType& type, std::vector<Expression*> operands);

  Vector evaluate(Batch& batch) override;

 private:
  std::vector<Expression*> operands_;
  Assembler assembler_;
};

// LEAST or GREATEST: the operand that an operator sorts first.
class FirstInOrder final : public Expression {
 public:
  FirstInOrder(const ValueType& type, std::vector<Expression*> operands, Oid op, Oid collation);

  Vector evaluate(Batch& batch) override;

 private:
  std::vector<Expression*> operands_;
  Ordering ordering_;
  Assembler assembler_;
};

}  // namespace colonnade::exec
