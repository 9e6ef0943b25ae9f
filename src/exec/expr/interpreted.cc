#include "exec/expr/interpreted.h"

#include <bit>

#include "pg/boundary.h"

extern "C" {
#include "executor/executor.h"
}

namespace colonnade::exec {

Constant::Constant(const ValueType& type, Expr* node, PlanState* parent, ExprContext* context)
    : Expression(type), node_(node), context_(context) {
  if (IsA(node, Const)) return;
  state_ = pg_call([&] { return ExecInitExpr(node, parent); });
  add_traits(!IsA(node, Param) || castNode(Param, node)->paramkind != PARAM_EXTERN, false);
}

const Vector& Constant::value() {
  if (value_) return *value_;
  NullableDatum datum{};
  if (state_ == nullptr) {
    datum = {castNode(Const, node_)->constvalue, castNode(Const, node_)->constisnull};
  } else {
    pg_call([&] { datum.value = ExecEvalExprSwitchContext(state_, context_, &datum.isnull); });
  }
  return value_.emplace(repeat(from_datum(datum.value, datum.isnull, type(), arena_), 1, arena_));
}

Vector Constant::evaluate(Batch& batch) {
  if (repeated_.size < batch.size()) repeated_ = repeat(value(), std::bit_ceil(batch.size()), arena_);
  Vector result = repeated_;
  result.size = batch.size();
  return result;
}

void Constant::rescan() {
  if (state_ == nullptr) return;
  value_.reset();
  repeated_ = {};
  arena_.reset();
}

void SlotFiller::load(Batch& batch) {
  for (Column& column : columns_) {
    const Vector& vector = batch.column(column.index);
    column.datums = to_datums(vector, column.type, batch.arena());
    column.nulls = vector.nulls;
  }
}

RowExpression::RowExpression(const ValueType& type, Expr* node, SlotFiller inputs, PlanState* parent,
                             ExprContext* context)
    : Expression(type),
      inputs_(std::move(inputs)),
      state_(pg_call([&] { return ExecInitExpr(node, parent); })),
      context_(context) {
  add_traits(true, true);
}

Vector RowExpression::evaluate(Batch& batch) {
  inputs_.load(batch);
  VectorBuilder results(type(), batch.size(), batch.arena());
  pg_call([&] {
    for (uint32_t row = 0; row < batch.size(); ++row) {
      CHECK_FOR_INTERRUPTS();
      inputs_.fill(context_->ecxt_scantuple, row);
      bool is_null = false;
      const Datum value = ExecEvalExprSwitchContext(state_, context_, &is_null);
      results.append(value, is_null);
      ResetExprContext(context_);
    }
  });
  return results.finish();
}

}  // namespace colonnade::exec
