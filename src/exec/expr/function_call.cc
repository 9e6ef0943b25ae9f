#include "exec/expr/function_call.h"

#include "exec/expr/huge_values.h"
#include "pg/boundary.h"
#include "vector/assembler.h"
#include "vector/scaled.h"

extern "C" {
#include "utils/lsyscache.h"
}

namespace colonnade::exec {

constexpr size_t kRowArenaBytes = 8 << 10;

FunctionCall::FunctionCall(const ValueType& type, const Definition& definition, std::vector<Expression*> args,
                           Speculation& speculation)
    : Expression(type),
      args_(std::move(args)),
      values_(args_.size()),
      kernel_(find_kernel(definition.function)),
      speculation_(speculation) {
  for (Expression* arg : args_) adopt(arg);
  mark_costly(!kernel_ || kernel_->costly);
  mark_long_values(type.length < 0 && (!kernel_ || kernel_->lengthens));
  pg_call([&] {
    fmgr_info(definition.function, &function_);
    fmgr_info_set_expr(as_node(definition.node), &function_);
    call_ = static_cast<FunctionCallInfo>(palloc0(SizeForFunctionCallInfo(args_.size())));
    InitFunctionCallInfoData(*call_, &function_, args_.size(), definition.collation, nullptr, nullptr);
    function_hazard_ = own_hazard(as_node(definition.node));
    int count = 0;
    if (function_hazard_ == Hazard::kHugeValues) get_func_signature(definition.function, &argument_types_, &count);
  });
}

Vector FunctionCall::evaluate(Batch& batch) { return narrowed(evaluate_wide(batch), batch.arena()); }

Vector FunctionCall::evaluate_wide(Batch& batch) {
  Arena& arena = batch.arena();
  const uint8_t* nulls = nullptr;
  bool always_null = false;
  for (size_t i = 0; i < args_.size(); ++i) {
    values_[i] = kernel_ && kernel_->takes_wide ? args_[i]->evaluate_wide(batch) : args_[i]->evaluate(batch);
    if (!function_.fn_strict) continue;
    nulls = either(nulls, values_[i].nulls, batch.size(), arena);
    always_null = always_null || (values_[i].constant && values_[i].is_null(0));
  }
  if (always_null || speculation_.is_out_of_room(arena)) return all_null(type(), batch.size(), arena);
  const uint8_t* left_rows = nullptr;
  const Result result = kernel_ ? run_kernel(nulls, batch.size(), arena, left_rows) : std::nullopt;
  if (result && left_rows == nullptr) return *result;
  if (kernel_) {
    declined_ = true;
    for (Vector& values : values_) values = narrowed(values, arena);
  }
  if (may_fail_for_values() && speculation_.refuses(Speculation::Outcome::kNeedsSteps))
    return all_null(type(), batch.size(), arena);
  if (!result) return call_for_each_row(nulls, Rows::all(batch.size()), arena);
  const Rows left = rows_where(batch.size(), arena, [left_rows](uint32_t row) { return left_rows[row] != 0; });
  Assembler assembler(type());
  assembler.add(Rows::all(batch.size()), *result);
  assembler.add(left, call_for_each_row(nulls, left, arena));
  return assembler.finish(batch.size(), arena);
}

bool FunctionCall::may_fail_for_values() const {
  if (function_hazard_ != Hazard::kHugeValues) return exec::can_fail(function_hazard_);
  for (size_t i = 0; i < values_.size(); ++i) {
    if (may_be_huge(values_[i], argument_types_[i])) return true;
  }
  return false;
}

Result FunctionCall::run_kernel(const uint8_t* nulls, uint32_t size, Arena& arena, const uint8_t*& left_rows) {
  auto* plain = arena.array<Vector>(values_.size());
  for (size_t i = 0; i < values_.size(); ++i) {
    if (values_[i].opaque != nullptr) return std::nullopt;
    plain[i] = without_codes(values_[i], arena);
  }
  const Call call{function_.fn_oid, call_->fncollation, type(), size, {plain, values_.size()}, nulls, arena};
  Result result = kernel_->run(call);
  left_rows = call.left_rows;
  if (result) {
    result->nulls = either(result->nulls, nulls, size, arena);
    result->constant = false;
  }
  return result;
}

Vector FunctionCall::call_for_each_row(const uint8_t* nulls, Rows rows, Arena& arena) {
  const uint32_t size = rows.size;
  VectorBuilder results(type(), size, arena);
  // A long value that many rows share is copied for one row at a time.
  auto* constants = arena.array<Datum>(args_.size());
  for (size_t i = 0; i < args_.size(); ++i) {
    if (values_[i].constant && !values_[i].is_null(0)) constants[i] = to_datum(values_[i], 0, args_[i]->type(), arena);
  }
  const auto argument = [&](size_t i, uint32_t row) -> NullableDatum {
    const Vector& values = values_[i];
    if (values.is_null(row)) return {0, true};
    return {values.constant ? constants[i] : to_datum(values, row, args_[i]->type(), row_arena_), false};
  };
  const auto call = [&](uint32_t row) {
    call_->isnull = nulls != nullptr && nulls[row] != 0;
    for (size_t i = 0; i < args_.size() && !call_->isnull; ++i) call_->args[i] = argument(i, row);
    const Datum value = call_->isnull ? 0 : FunctionCallInvoke(call_);
    results.append(value, call_->isnull);
  };
  pg_call([&] {
    for (uint32_t row = 0; row < size && !speculation_.is_out_of_room(arena); ++row) {
      CHECK_FOR_INTERRUPTS();
      if (row_arena_.bytes() > kRowArenaBytes) row_arena_.reset();
      scratch_.run([&] { call(rows[row]); });
    }
  });
  return speculation_.has_failed() ? all_null(type(), size, arena) : results.finish();
}

Vector DistinctTest::evaluate(Batch& batch) {
  const Vector equal = equality_->evaluate(batch);
  const Vector& a = equality_->argument(0);
  const Vector& b = equality_->argument(1);
  auto* distinct = batch.arena().array<int64_t>(batch.size());
  for (uint32_t row = 0; row < batch.size(); ++row) {
    distinct[row] = (equal.is_null(row) ? a.is_null(row) != b.is_null(row) : equal.words[row] == 0) ? 1 : 0;
  }
  return Vector::of_booleans(distinct, batch.size());
}

Vector NullIf::evaluate(Batch& batch) {
  const Rows equal = equality_->select(batch);
  const Vector result = narrowed(equality_->argument(0), batch.arena());
  if (equal.size == 0) return result;
  auto* flags = batch.arena().filled<uint8_t>(batch.size(), 0);
  for (uint32_t i = 0; i < equal.size; ++i) flags[equal[i]] = 1;
  return with_nulls(result, flags, batch.arena());
}

}  // namespace colonnade::exec
