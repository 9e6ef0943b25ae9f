#include "exec/expr/filter.h"

#include "exec/expr/interpreted.h"
#include "exec/expr/logic.h"
#include "pg/boundary.h"

namespace colonnade::exec {

Filter::Filter(List* quals, Compiler& compiler) : compiler_(compiler), cutter_(compiler.speculation()) {
  for (Expr* qual : items<Expr>(quals)) conditions_.push_back({qual, compiler.compile(qual)});
}

size_t Filter::first_with(Hazard least) const {
  const auto has_it = [least](const Condition& condition) {
    return !condition.is_met && condition.expression->hazard() >= least;
  };
  return std::ranges::find_if(conditions_, has_it) - conditions_.begin();
}

// Applies the conditions from `first_stepped_` up to `end`, to all candidates or to none.
Speculation::Outcome Filter::narrow_candidates(size_t end, bool avoids_errors) {
  const auto conditions = std::span(conditions_).subspan(first_stepped_, end - first_stepped_);
  Rows passed = candidates_;
  uint16_t* positions = nullptr;
  if (!std::ranges::all_of(conditions, &Condition::is_met)) cutter_.start(*batch_, candidates_);
  while (!cutter_.done()) {
    Rows rows;
    const auto outcome = cutter_.attempt(avoids_errors, [&](Batch& piece) {
      rows = Rows::all(piece.size());
      for (const Condition& condition : conditions) {
        if (!condition.is_met && !compiler_.speculation().has_failed())
          rows = narrow(piece, rows, *condition.expression);
      }
    });
    if (outcome != Speculation::Outcome::kDone) {
      cutter_.clear();
      return outcome;
    }
    if (&cutter_.piece() == batch_) {
      passed = rows;
      break;
    }
    if (positions == nullptr) passed = {positions = batch_->arena().array<uint16_t>(candidates_.size), 0};
    for (uint32_t i = 0; i < rows.size; ++i) positions[passed.size++] = cutter_.rows()[rows[i]];
  }
  removed_ += candidates_.size - passed.size;
  if (passed.size < candidates_.size) candidates_ = passed;
  first_stepped_ = end;
  return Speculation::Outcome::kDone;
}

void Filter::start(Batch& batch, bool reaches_all) {
  batch_ = &batch;
  candidates_ = Rows::all(batch.size());
  next_ = next_attempt_ = attempt_gap_ = 0;
  stepped_batch_ = nullptr;
  first_stepped_ = 0;
  narrow_candidates(first_with(reaches_all ? Hazard::kEffects : Hazard::kHugeValues), false);
  if (!reaches_all && is_stepping() && !done()) speculate();
}

void Filter::release_memory() {
  cutter_.release_memory();
  row_arena_ = {};
}

// Tries the candidates that are left, up to the first volatile condition.
void Filter::speculate() {
  if (next_ > 0) {
    auto* rest = batch_->arena().array<uint16_t>(candidates_.size - next_);
    for (uint32_t i = next_; i < candidates_.size; ++i) rest[i - next_] = candidates_[i];
    candidates_ = {rest, candidates_.size - std::exchange(next_, 0)};
    stepped_batch_ = nullptr;
  }
  const auto outcome = narrow_candidates(first_with(Hazard::kEffects), true);
  attempt_gap_ = 2 * attempt_gap_ + 1;
  next_attempt_ = outcome == Speculation::Outcome::kNeedsFirstUse ? attempt_gap_ : 0;
}

Rows Filter::next(uint32_t end) {
  if (done()) return {};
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
