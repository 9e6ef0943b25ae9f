#include "exec/expr/interpreted.h"

#include <bit>

#include "pg/boundary.h"

extern "C" {
#include "executor/executor.h"
}

namespace colonnade::exec {

Constant::Constant(const ValueType& type, Expr* node, const Interpreter& interpreter)
    : Expression(type), node_(node), interpreter_(interpreter) {
  if (!IsA(node, Const)) state_ = pg_call([&] { return ExecInitExpr(node, interpreter.node); });
}

const Vector* Constant::known_value() {
  const Param* parameter = IsA(node_, Param) ? castNode(Param, node_) : nullptr;
  const bool is_set = parameter != nullptr && parameter->paramkind == PARAM_EXEC &&
                      interpreter_.context->ecxt_param_exec_vals[parameter->paramid].execPlan == nullptr;
  return value_ || is_set || !can_fail() ? &value() : nullptr;
}

const Vector& Constant::value() {
  if (value_) return *value_;
  NullableDatum datum{};
  if (state_ == nullptr) {
    datum = {castNode(Const, node_)->constvalue, castNode(Const, node_)->constisnull};
  } else {
    pg_call([&] { datum.value = ExecEvalExprSwitchContext(state_, interpreter_.context, &datum.isnull); });
  }
  Arena& arena = interpreter_.constants;
  return value_.emplace(repeat(from_datum(datum.value, datum.isnull, type(), arena), 1, arena));
}

Vector Constant::evaluate(Batch& batch) {
  if (!value_ && known_value() == nullptr && interpreter_.speculation.refuses(Speculation::Outcome::kNeedsFirstUse))
    return all_null(type(), batch.size(), batch.arena());
  if (repeated_.size < batch.size()) repeated_ = repeat(value(), std::bit_ceil(batch.size()), interpreter_.constants);
  Vector result = repeated_;
  result.size = batch.size();
  return result;
}

void Constant::rescan() {
  value_.reset();
  repeated_ = {};
}

void SlotFiller::add_inputs(void* expressions, int first_column, const PlanState& node) {
  for (const Var* variable : variables_of(expressions)) {
    const int attribute = variable->varattno - 1;
    if (attribute >= 0)
      columns_.push_back({attribute - first_column, attribute, ValueType::of(variable->vartype),
                          paths_used(expressions, *variable, node)});
  }
}

void SlotFiller::load(Batch& batch) {
  for (Column& column : columns_) {
    const Vector vector = column_at_paths(batch, column.index, column.paths);
    column.datums = to_datums(vector, column.type, batch.arena());
    column.nulls = vector.nulls;
  }
}

RowExpression::RowExpression(const ValueType& type, Expr* node, SlotFiller inputs,
                             std::optional<CaseOperand> case_operand, const Interpreter& interpreter)
    : Expression(type),
      inputs_(std::move(inputs)),
      case_operand_(case_operand),
      state_(pg_call([&] {
        MemoryContext outer = MemoryContextSwitchTo(interpreter.context->ecxt_per_query_memory);
        ExprState* state = ExecInitExpr(node, interpreter.node);
        MemoryContextSwitchTo(outer);
        return state;
      })),
      interpreter_(interpreter) {
  mark_costly();
  mark_long_values(type.length < 0);
}

void RowExpression::load(Batch& batch) {
  inputs_.load(batch);
  if (!case_operand_) return;
  const Vector& operand = batch.column(case_operand_->column);
  case_datums_ = to_datums(operand, case_operand_->type, batch.arena());
  case_nulls_ = operand.nulls;
}

// Server-style. The value lasts until the next call.
NullableDatum RowExpression::value_for(uint32_t row) {
  ExprContext* context = interpreter_.context;
  ResetExprContext(context);
  inputs_.fill(context->ecxt_scantuple, row);
  if (case_operand_) {
    context->caseValue_datum = case_datums_[row];
    context->caseValue_isNull = case_nulls_ != nullptr && case_nulls_[row] != 0;
  }
  NullableDatum result{};
  result.value = ExecEvalExprSwitchContext(state_, context, &result.isnull);
  return result;
}

Vector RowExpression::evaluate(Batch& batch) {
  Speculation& speculation = interpreter_.speculation;
  if (speculation.is_out_of_room(batch.arena()) ||
      (can_fail() && speculation.refuses(Speculation::Outcome::kNeedsSteps)))
    return all_null(type(), batch.size(), batch.arena());
  load(batch);
  VectorBuilder results(type(), batch.size(), batch.arena());
  pg_call([&] {
    for (uint32_t row = 0; row < batch.size() && !speculation.is_out_of_room(batch.arena()); ++row) {
      CHECK_FOR_INTERRUPTS();
      const NullableDatum result = value_for(row);
      results.append(result.value, result.isnull);
    }
  });
  return speculation.has_failed() ? all_null(type(), batch.size(), batch.arena()) : results.finish();
}

bool RowExpression::holds_for(uint32_t row) {
  const NullableDatum result = pg_call([&] { return value_for(row); });
  return !result.isnull && DatumGetBool(result.value);
}

}  // namespace colonnade::exec
