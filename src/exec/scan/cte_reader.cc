#include "exec/scan/cte_reader.h"

namespace colonnade::exec {

CteReader::Results::Results(Driver& driver, PlanState* plan)
    : plan(plan), input(driver, plan, first_columns(width_of(plan))), spool(driver.node().ps, work_mem_bytes()) {}

CteReader::CteReader(Driver& driver, const CtePlan& plan) {
  const EState& executor = *driver.node().ps.state;
  Datum& shared = executor.es_param_exec_vals[plan.parameter].value;
  if (shared == 0) {
    own_results_ = std::make_unique<Results>(driver, items<PlanState>(executor.es_subplanstates)[plan.plan_id - 1]);
    shared = PointerGetDatum(own_results_.get());
  }
  results_ = reinterpret_cast<Results*>(shared);
}

Batch* CteReader::next() {
  if (std::exchange(version_, results_->version) != results_->version) next_chunk_ = 0;
  if (next_chunk_ == results_->spool.chunk_count()) {
    Batch* batch = results_->is_complete ? nullptr : results_->input.next();
    results_->is_complete = batch == nullptr;
    if (batch == nullptr) return nullptr;
    results_->spool.append(all_columns(*batch, width_of(results_->plan)), batch->size());
  }
  return &results_->spool.read(next_chunk_++, batch_);
}

void CteReader::rescan() {
  next_chunk_ = 0;
  if (results_->plan->chgParam == nullptr) return;
  results_->spool.clear();
  results_->input.rescan();
  results_->is_complete = false;
  ++results_->version;
}

void CteReader::end() {
  if (own_results_) own_results_->spool.clear();
}

}  // namespace colonnade::exec
