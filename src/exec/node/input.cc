#include "exec/node/input.h"

#include "pg/boundary.h"

extern "C" {
#include "executor/executor.h"
}

namespace colonnade::exec {

Input::Input(Driver& parent, PlanState* child, std::vector<int> columns)
    : parent_(parent), child_(child), rows_(ExecGetResultType(child), std::move(columns)) {
  enlist(child, {});
}

void Input::enlist(PlanState* node, const std::vector<PlanState*>& relays) {
  if (Driver* driver = Driver::of(node)) {
    if (driver->has_effects()) return;
    driver->hand_on_batches(relays);
    drivers_.push_back(driver);
  } else if (IsA(node, AppendState)) {
    const AppendState* append = castNode(AppendState, node);
    std::vector<PlanState*> longer = relays;
    longer.push_back(node);
    for (int i = 0; i < append->as_nplans; ++i) enlist(append->appendplans[i], longer);
  } else if (IsA(node, GatherState) && node == child_ && node->ps_ProjInfo == nullptr) {
    crosses_gather_ = true;
    enlist(outerPlanState(node), {node});
  }
}

void Input::add_runtime_filter(int column, const RuntimeFilter& filter) {
  RuntimeFilter passed = filter;
  passed.is_leaders_alone |= crosses_gather_;
  for (Driver* driver : drivers_) driver->add_runtime_filter(column, passed);
}

void Input::offer(const Summarizer& summarizer) {
  if (crosses_gather_) return;
  for (Driver* driver : drivers_) driver->set_summarizer(summarizer);
}

void Input::rescan() {
  waiting_ = nullptr;
  exhausted_ = false;
  last_gathered_ = 0;
  pg_call([this] {
    if (Bitmapset* changed = parent_.node().ps.chgParam) UpdateChangedParamSet(child_, changed);
    if (child_->chgParam == nullptr) ExecReScan(child_);  // Otherwise its next call rescans it.
  });
}

bool Input::is_unchanged() const {
  return child_->chgParam == nullptr && !bms_overlap(parent_.node().ps.chgParam, child_->plan->allParam);
}

Hazard Input::hazard() {
  if (!hazard_) hazard_ = pg_call([this] { return hazard_of(*child_->plan, child_->state->es_plannedstmt->subplans); });
  return *hazard_;
}

// Reading ahead in the child must not raise an error or have an effect that PostgreSQL's order would not.
uint32_t Input::rows_to_gather(Demand demand) {
  if (demand.all_rows && !demand.effects_between_rows) return kBatchRows;
  if (demand.all_rows) return hazard() == Hazard::kEffects ? 1 : kBatchRows;
  return last_gathered_ = can_fail(hazard()) ? 1 : std::clamp(2 * last_gathered_, 1U, kBatchRows);
}

Batch* Input::next() {
  if (waiting_ == nullptr && !exhausted_) {
    rows_.start();
    const uint32_t max_rows = rows_to_gather(parent_.demand_on(*child_));
    pg_call([&] { pull(max_rows); });
    if (rows_.size() > 0) return &rows_.finish();
  }
  return std::exchange(waiting_, nullptr);
}

// Server-style.
void Input::pull(uint32_t max_rows) {
  while (rows_.size() < max_rows && (rows_.size() == 0 || !rows_.is_full())) {
    TupleTableSlot* slot = ExecProcNode(child_);
    exhausted_ = TupIsNull(slot);
    if (exhausted_) return;
    waiting_ = Driver::batch_in(slot);
    if (waiting_ != nullptr) return;
    if (crosses_gather_) waiting_ = unpack(slot, unpacked_);
    if (waiting_ != nullptr) {
      if (child_->instrument != nullptr) child_->instrument->tuplecount += waiting_->size() - 1;
      return;
    }
    rows_.add(slot);
  }
}

}  // namespace colonnade::exec
