#include "exec/expr/choice.h"

namespace colonnade::exec {
namespace {

Vector evaluate_for(Expression& expression, Batch& batch, Rows rows) {
  Selection selection;
  return expression.evaluate(selection.of(batch, rows));
}

}  // namespace

Case::Case(const ValueType& type, std::vector<Branch> branches, Expression* otherwise)
    : Expression(type), branches_(std::move(branches)), otherwise_(adopt(otherwise)), assembler_(type) {
  for (const Branch& branch : branches_) {
    adopt(branch.condition);
    adopt(branch.result);
  }
  mark_costly(type.physical == PhysicalType::kBytes || branches_.size() > 1);
}

Vector Case::evaluate(Batch& batch) {
  Arena& arena = batch.arena();
  Rows open = Rows::all(batch.size());
  // An ELSE that is harmless and cheap is the background for the other branches, which saves finding its rows.
  const bool background = !otherwise_->can_fail() && !otherwise_->is_costly();
  if (background) assembler_.add(open, otherwise_->evaluate(batch));
  for (const Branch& branch : branches_) {
    Selection selection;
    const Rows chosen = branch.condition->select(selection.of(batch, open));
    if (chosen.size == 0) continue;
    const Rows rows = compose(open, chosen, arena);
    assembler_.add(rows, evaluate_for(*branch.result, batch, rows));
    if (chosen.is_all() || (background && &branch == &branches_.back())) return assembler_.finish(batch.size(), arena);
    open = compose(open, other_rows(chosen, open.size, arena), arena);
  }
  if (!background) assembler_.add(open, evaluate_for(*otherwise_, batch, open));
  return assembler_.finish(batch.size(), arena);
}

Vector WithOperand::evaluate(Batch& batch) {
  WithColumn extended(batch, column_, operand_->evaluate(batch));
  return body_->evaluate(extended);
}

Coalesce::Coalesce(const ValueType& type, std::vector<Expression*> operands)
    : Expression(type), operands_(std::move(operands)), assembler_(type) {
  for (Expression* operand : operands_) adopt(operand);
}

Vector Coalesce::evaluate(Batch& batch) {
  Arena& arena = batch.arena();
  Rows open = Rows::all(batch.size());
  for (Expression* operand : operands_) {
    const Vector values = evaluate_for(*operand, batch, open);
    assembler_.add(open, values);
    if (values.nulls == nullptr) break;
    open = compose(open, rows_where(open.size, arena, [&](uint32_t i) { return values.nulls[i] != 0; }), arena);
    if (open.size == 0) break;
  }
  return assembler_.finish(batch.size(), arena);
}

FirstInOrder::FirstInOrder(const ValueType& type, std::vector<Expression*> operands, Oid op, Oid collation)
    : Expression(type), operands_(std::move(operands)), ordering_(op, collation, type), assembler_(type) {
  for (Expression* operand : operands_) adopt(operand);
  mark_costly();
}

Vector FirstInOrder::evaluate(Batch& batch) {
  Vector best = operands_[0]->evaluate(batch);
  for (size_t i = 1; i < operands_.size(); ++i) {
    const Vector other = operands_[i]->evaluate(batch);
    const Rows better = rows_where(batch.size(), batch.arena(), [&](uint32_t row) {
      return !other.is_null(row) && (best.is_null(row) || ordering_.compare(other, row, best, row) < 0);
    });
    if (better.size == 0) continue;
    assembler_.add(Rows::all(batch.size()), best);
    assembler_.add(better, gather(other, better, batch.arena()));
    best = assembler_.finish(batch.size(), batch.arena());
  }
  return best;
}

}  // namespace colonnade::exec
