#pragma once

#include <vector>

#include "exec/expr/expression.h"
#include "exec/expr/speculation.h"
#include "exec/kernels/kernel.h"
#include "vector/datums.h"

extern "C" {
#include "nodes/primnodes.h"
}

namespace colonnade::exec {

// A built-in function: its kernel if it has one that takes the vectors, and otherwise PostgreSQL's code for each row.
class FunctionCall final : public Expression {
 public:
  struct Definition {
    Oid function;
    Oid collation;
    Expr* node;
  };

  FunctionCall(const ValueType& type, const Definition& definition, std::vector<Expression*> args,
               Speculation& speculation);

  bool has_kernel() const { return kernel_.has_value(); }
  bool kernel_declined() const { return declined_; }

  Vector evaluate(Batch& batch) override;
  Vector evaluate_wide(Batch& batch) override;
  void release_memory() override { row_arena_ = {}; }
  // The arguments of the last evaluate(), which may be wide.
  const Vector& argument(size_t index) const { return values_[index]; }

 private:
  bool may_fail_for_values() const;
  Result run_kernel(const uint8_t* nulls, uint32_t size, Arena& arena, const uint8_t*& left_rows);
  Vector call_for_each_row(const uint8_t* nulls, Rows rows, Arena& arena);

  std::vector<Expression*> args_;
  std::vector<Vector> values_;
  std::optional<Kernel> kernel_;
  Speculation& speculation_;
  Hazard function_hazard_ = Hazard::kNone;
  Oid* argument_types_ = nullptr;  // If it fails only for huge values.
  bool declined_ = false;
  FmgrInfo function_{};
  FunctionCallInfo call_ = nullptr;
  ScratchContext scratch_;
  Arena row_arena_;
};

// a IS DISTINCT FROM b, given a = b.
class DistinctTest final : public Expression {
 public:
  explicit DistinctTest(FunctionCall* equality) : Expression(equality->type()), equality_(equality) { adopt(equality); }

  Vector evaluate(Batch& batch) override;

 private:
  FunctionCall* equality_;
};

// NULLIF(a, b), given a = b.
class NullIf final : public Expression {
 public:
  NullIf(const ValueType& type, FunctionCall* equality) : Expression(type), equality_(equality) { adopt(equality); }

  Vector evaluate(Batch& batch) override;

 private:
  FunctionCall* equality_;
};

}  // namespace colonnade::exec
