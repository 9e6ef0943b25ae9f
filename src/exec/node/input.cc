#include "exec/node/input.h"

#include "pg/boundary.h"

extern "C" {
#include "executor/executor.h"
}

namespace colonnade::exec {

Input::Input(Driver& parent, PlanState* child, std::vector<int> columns)
    : parent_(parent), child_(child), rows_(ExecGetResultType(child), std::move(columns)) {
  enlist(child, {});
  if (IsA(child, SubqueryScanState)) stand_in_for(*castNode(SubqueryScanState, child));
}

void Input::stand_in_for(SubqueryScanState& scan) {
  const Plan* plan = scan.ss.ps.plan;
  const auto uses_whole_row = [](List* expressions) { return std::ranges::count(columns_of(expressions), -1) > 0; };
  const List* subplans = scan.ss.ps.state->es_plannedstmt->subplans;
  if (Driver::of(scan.subplan) == nullptr || uses_whole_row(plan->targetlist) || uses_whole_row(plan->qual) ||
      pg_call([&] { return own_hazard(*plan, subplans); }) == Hazard::kEffects)
    return;
  stand_in_ = std::make_unique<Driver>(&scan.ss);
  stand_in_->set_source(std::make_unique<Input>(*stand_in_, scan.subplan, columns_of(stand_in_->own_expressions())));
  stand_in_->hand_on_batches({});
  drivers_.push_back(stand_in_.get());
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
  }
}

void Input::add_runtime_filter(int column, const RuntimeFilter& filter) {
  for (Driver* driver : drivers_) driver->add_runtime_filter(column, filter);
}

void Input::rescan() {
  waiting_ = nullptr;
  exhausted_ = false;
  last_gathered_ = 0;
  pg_call([this] {
    if (Bitmapset* changed = parent_.node().ps.chgParam) UpdateChangedParamSet(child_, changed);
    if (child_->chgParam == nullptr || stand_in_) ExecReScan(child_);  // Otherwise its next call rescans it.
  });
  if (stand_in_) stand_in_->rescan();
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
    const Demand demand = parent_.demand_on(*child_);
    if (stand_in_) stand_in_->set_demand(demand);
    rows_.start();
    const uint32_t max_rows = rows_to_gather(demand);
    pg_call([&] { pull(max_rows); });
    if (rows_.size() > 0) return &rows_.finish();
  }
  return std::exchange(waiting_, nullptr);
}

// These two are server-style.
TupleTableSlot* Input::next_slot() {
  if (!stand_in_) return ExecProcNode(child_);
  if (child_->instrument != nullptr) InstrStartNode(child_->instrument);
  TupleTableSlot* slot = stand_in_->next_slot();
  if (child_->instrument != nullptr) InstrStopNode(child_->instrument, slot == nullptr ? 0 : 1);
  return slot;
}

void Input::pull(uint32_t max_rows) {
  while (rows_.size() < max_rows && (rows_.size() == 0 || !rows_.is_full())) {
    TupleTableSlot* slot = next_slot();
    exhausted_ = TupIsNull(slot);
    if (exhausted_) return;
    waiting_ = Driver::batch_in(slot);
    if (waiting_ != nullptr) return;
    rows_.add(slot);
  }
}

}  // namespace colonnade::exec
