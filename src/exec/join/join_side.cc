#include "exec/join/join_side.h"

#include "pg/boundary.h"

namespace colonnade::exec {
namespace {

// Numbered as the child numbers them.
std::vector<int> used_columns(const Driver& driver, const PlanState* child, int first_column) {
  List* expressions = driver.own_expressions();
  std::vector<int> columns;
  for (const int column : columns_of(pg_call([&] { return list_concat(expressions, driver.plan().custom_exprs); }))) {
    if (column >= first_column && column < first_column + width_of(child)) columns.push_back(column - first_column);
  }
  return columns;
}

}  // namespace

JoinSide::JoinSide(Driver& driver, PlanState* child, int first_column, const List* comparisons, int operand)
    : driver_(driver),
      first_column_(first_column),
      width_(width_of(child)),
      columns_(used_columns(driver, child, first_column)),
      input_(driver, child, columns_),
      pieces_(driver.compiler().speculation()) {
  for (const OpExpr* comparison : items<OpExpr>(comparisons))
    keys_.push_back(driver.compiler().compile(items<Expr>(comparison->args)[operand], first_column));
}

void JoinSide::open(BatchSource& source) {
  source_ = &source;
  pieces_.clear();
  peeked_ = nullptr;
}

bool JoinSide::is_at_end() {
  if (!pieces_.done()) return false;
  Batch* batch = source_ == nullptr ? nullptr : source_->next();
  if (batch == nullptr) {
    source_ = nullptr;
    return true;
  }
  pieces_.start(*batch, Rows::all(batch->size()));
  return false;
}

Batch* JoinSide::next(bool avoids_errors) {
  if (peeked_ != nullptr) return std::exchange(peeked_, nullptr);
  if (is_at_end()) return nullptr;
  return &pieces_.next(avoids_errors, [this](Batch& piece) { last_keys_ = evaluate_keys(piece); });
}

std::span<const Vector> JoinSide::evaluate_keys(Batch& batch) const {
  auto* values = batch.arena().array<Vector>(keys_.size());
  for (size_t i = 0; i < keys_.size(); ++i)
    values[i] = expand(keys_[i]->evaluate(batch), keys_[i]->type(), batch.arena());
  return {values, keys_.size()};
}

}  // namespace colonnade::exec
