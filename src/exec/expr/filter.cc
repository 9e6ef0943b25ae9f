#include "exec/expr/filter.h"

#include "exec/expr/interpreted.h"
#include "exec/expr/logic.h"
#include "pg/boundary.h"

namespace colonnade::exec {

Filter::Filter(List* quals, Compiler& compiler) : compiler_(compiler) {
  for (Expr* qual : items<Expr>(quals)) conditions_.push_back({qual, compiler.compile(qual)});
}

size_t Filter::first_with(Hazard least) const {
  const auto has_it = [least](const Condition& condition) {
    return !condition.is_met && condition.expression->hazard() >= least;
  };
  return std::ranges::find_if(conditions_, has_it) - conditions_.begin();
}

Rows Filter::apply(Rows rows, size_t first, size_t end) const {
  for (size_t i = first; i < end && !compiler_.speculation().has_failed(); ++i) {
    if (!conditions_[i].is_met) rows = narrow(*batch_, rows, *conditions_[i].expression);
  }
  return rows;
}

void Filter::narrow_to(Rows passed) {
  removed_ += candidates_.size - passed.size;
  candidates_ = passed;
}

void Filter::start(Batch& batch, bool reaches_all) {
  batch_ = &batch;
  candidates_ = Rows::all(batch.size());
  next_ = next_attempt_ = attempt_gap_ = 0;
  stepped_batch_ = nullptr;
  first_stepped_ = first_with(reaches_all ? Hazard::kEffects : Hazard::kHugeValues);
  narrow_to(apply(candidates_, 0, first_stepped_));
  if (!reaches_all && is_stepping() && !done()) speculate();
}

// Tries the candidates that are left, up to the first volatile condition.
void Filter::speculate() {
  if (next_ > 0) {
    auto* rest = batch_->arena().array<uint16_t>(candidates_.size - next_);
    for (uint32_t i = next_; i < candidates_.size; ++i) rest[i - next_] = candidates_[i];
    candidates_ = {rest, candidates_.size - std::exchange(next_, 0)};
    stepped_batch_ = nullptr;
  }
  const size_t end = first_with(Hazard::kEffects);
  Rows passed;
  const auto outcome = compiler_.speculation().attempt([&] { passed = apply(candidates_, first_stepped_, end); });
  attempt_gap_ = 2 * attempt_gap_ + 1;
  next_attempt_ = outcome == Speculation::Outcome::kNeedsFirstUse ? attempt_gap_ : 0;
  has_stepped_for_errors_ = has_stepped_for_errors_ || outcome == Speculation::Outcome::kNeedsRows;
  if (outcome != Speculation::Outcome::kDone) return;
  narrow_to(passed);
  first_stepped_ = end;
}

Rows Filter::next(uint32_t end) {
  if (next_attempt_ > 0 && next_ >= next_attempt_) speculate();
  if (!is_stepping()) {
    next_ = candidates_.size;
    return candidates_;
  }
  if (done()) return {};
  if (stepped_batch_ == nullptr) {
    stepped_batch_ = &candidate_batch_.of(*batch_, candidates_);
    for (Condition& condition : conditions_) condition.is_loaded = false;
  }
  while (!done() && next_row() < end && (next_attempt_ == 0 || next_ < next_attempt_)) {
    check_interrupts();
    passed_row_ = next_row();
    const auto holds_for_row = [this, candidate = next_++](Condition& condition) {
      return condition.is_met || holds(condition, candidate);
    };
    if (std::ranges::all_of(std::span(conditions_).subspan(first_stepped_), holds_for_row)) return {&passed_row_, 1};
    ++removed_;
  }
  return {};
}

void Filter::skip_to(uint32_t row) {
  while (!done() && next_row() < row) ++next_;
}

// The vector form is the one to take a first use, and to keep the state of a subquery.
bool Filter::holds(Condition& condition, uint32_t candidate) {
  if (condition.for_steps == nullptr) condition.for_steps = dynamic_cast<RowExpression*>(condition.expression);
  const bool is_interpreted = condition.for_steps == condition.expression;
  if (!is_interpreted && (next_attempt_ > 0 || condition.expression->runs_subquery())) {
    row_arena_.reset();
    Selection selection;
    return condition.expression->select(selection.of(*batch_, {&passed_row_, 1}, row_arena_)).size > 0;
  }
  if (condition.for_steps == nullptr) condition.for_steps = compiler_.compile_for_rows(condition.node);
  if (!std::exchange(condition.is_loaded, true)) condition.for_steps->load(*stepped_batch_);
  return condition.for_steps->holds_for(candidate);
}

}  // namespace colonnade::exec
