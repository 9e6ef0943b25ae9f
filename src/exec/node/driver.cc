#include "exec/node/driver.h"

#include "exec/scan/identified_batch.h"
#include "pg/boundary.h"
#include "pg/worker_exit.h"

extern "C" {
#include "executor/executor.h"
#include "nodes/extensible.h"
#include "optimizer/clauses.h"
}

namespace colonnade::exec {
namespace {

// Only its address matters: nothing but a vector node ever looks into a slot of this kind.
const TupleTableSlotOps kBatchSlotOps{};

// The nodes below one Gather are shut down one after the other, and one wait is enough.
const ParallelContext* last_awaited = nullptr;

bool is_system_column(const Var* column) { return column->varattno < 0; }

}  // namespace

TupleTableSlot* run_driver(CustomScanState* node) noexcept {
  return pg_entry([node] { return reinterpret_cast<DriverState*>(node)->driver->next_slot(); });
}

Driver::Driver(ScanState* node, int flags)
    : node_(node),
      compiler_(node),
      filter_(node->ps.plan->qual, compiler_),
      hazard_(pg_call([node] { return own_hazard(*node->ps.plan, node->ps.state->es_plannedstmt->subplans); })),
      expects_rewind_((flags & EXEC_FLAG_REWIND) != 0),
      returns_identity_(std::ranges::any_of(variables_of(node->ps.plan->targetlist), is_system_column)),
      outputs_(compiler_.speculation()),
      batch_slot_{.slot = {.type = T_TupleTableSlot, .tts_ops = &kBatchSlotOps}} {
  row_filler_.add_inputs(node->ps.plan->targetlist, 0, node->ps);
  pg_call([node] { ExecClearTuple(ExecStoreAllNullTuple(node->ss_ScanTupleSlot)); });
  if ((flags & EXEC_FLAG_BACKWARD) != 0 && node->ss_currentRelation != nullptr)
    history_ = std::make_unique<ScanHistory>(*node);
}

Driver* Driver::of(PlanState* node) {
  const bool is_ours =
      IsA(node, CustomScanState) && castNode(CustomScanState, node)->methods->ExecCustomScan == run_driver;
  return is_ours ? reinterpret_cast<DriverState*>(node)->driver : nullptr;
}

Batch* Driver::batch_in(TupleTableSlot* slot) {
  return slot->tts_ops == &kBatchSlotOps ? reinterpret_cast<BatchSlot*>(slot)->batch : nullptr;
}

List* Driver::own_expressions() const {
  return pg_call([plan = node_->ps.plan] { return list_concat_copy(plan->targetlist, plan->qual); });
}

ValueType Driver::column_type(int column) const {
  return ValueType::of(TupleDescAttr(node_->ss_ScanTupleSlot->tts_tupleDescriptor, column)->atttypid);
}

RowStore Driver::store_for(const std::vector<int>& columns, int first_column) const {
  RowStore store;
  for (const int column : columns) store.add_column(column, column_type(first_column + column));
  return store;
}

void Driver::set_source(std::unique_ptr<Operator> source) { source_ = std::move(source); }

void Driver::hand_on_batches(std::vector<PlanState*> relays) {
  output_ = Output::kBatches;
  counted_nodes_ = std::move(relays);
  compile_outputs();
}

void Driver::compile_outputs() {
  counted_nodes_.push_back(&node_->ps);
  for (const TargetEntry* entry : items<TargetEntry>(node_->ps.plan->targetlist)) {
    if (!IsA(entry->expr, Var) || !is_system_column(castNode(Var, entry->expr))) {
      projection_.add(compiler_.compile(entry->expr));
      continue;
    }
    const int column = IdentifiedBatch::column_for(castNode(Var, entry->expr)->varattno,
                                                   node_->ss_ScanTupleSlot->tts_tupleDescriptor->natts);
    system_columns_.push_back(std::make_unique<ColumnReference>(ValueType::of(type_of(entry->expr)), column));
    projection_.add(system_columns_.back().get());
  }
}

// For a node that no other has asked for batches. Subqueries are computed here, where their results are cached.
Driver::Output Driver::choose_output() {
  if (has_effects() || history_ || returns_identity_) return Output::kRows;
  List* outputs = node_->ps.plan->targetlist;
  if ((plan().flags & kPacksBatches) != 0) {
    if (!IsParallelWorker()) throw Error{ERRCODE_INTERNAL_ERROR, "no vector node reads the batches of a Gather"};
    compile_outputs();
    packer_ = std::make_unique<BatchPacker>(node_->ps);
    return Output::kPackedBatches;
  }
  if (!demand_.all_rows || demand_.effects_between_rows || !pg_call([=] { return contain_subplans(as_node(outputs)); }))
    return Output::kRows;
  compile_outputs();
  for (const TargetEntry* entry : items<TargetEntry>(outputs))
    output_filler_.add(entry->resno - 1, entry->resno - 1, ValueType::of(type_of(entry->expr)));
  return Output::kComputedRows;
}

void Driver::add_runtime_filter(int column, const RuntimeFilter& filter) {
  if (const auto source_column = projection_.source_of(column)) source_->add_runtime_filter(*source_column, filter);
}

void Driver::set_summarizer(const Summarizer& summarizer) {
  source_->set_summarizer([this, summarizer](uint32_t rows, const SummaryOf& summary_of) {
    const bool is_taken = summarizer(rows, [&](int column) {
      const auto source_column = projection_.source_of(column);
      return source_column ? summary_of(*source_column) : Summary{};
    });
    if (is_taken) count_rows(rows);
    return is_taken;
  });
}

void Driver::count_rows(uint32_t rows) {
  for (PlanState* node : counted_nodes_) {
    if (node->instrument != nullptr) node->instrument->tuplecount += rows;
  }
}

Demand Driver::demand_on(const PlanState& child) const {
  if (source_->reads_first(child)) return {.all_rows = true, .effects_between_rows = false};
  return {demand_.all_rows, demand_.effects_between_rows || has_effects()};
}

void Driver::create_shared(void* memory, ParallelContext* context) {
  source_->create_shared(memory, workers_ = context);
  last_awaited = nullptr;
}

// Workers whose rows may not all be wanted can't finish before the Gather lets go of their queues.
void Driver::detach_shared() {
  source_->detach_shared();
  ParallelContext* workers = std::exchange(workers_, nullptr);
  if (workers != nullptr && demand_.all_rows && std::exchange(last_awaited, workers) != workers)
    pg_call([workers] { pg::let_finished_workers_go(*workers); });
}

void Driver::rescan() {
  filter_.clear();
  outputs_.clear();
  next_passed_ = passed_.size = next_output_ = output_count_ = 0;
  has_been_rescanned_ = true;
  if (packer_) packer_->clear();
  if (history_) history_->clear();
  compiler_.rescan();
  source_->rescan();
}

void Driver::end() {
  source_->end();
  if (history_) history_->clear();
  if (node_->ps.state->es_instrument != 0) pg_call([this, counts = final_counts()] { send_counts(node_->ps, counts); });
}

Counts Driver::final_counts() {
  Counts own;
  own[Counter::kSteps] = compiler_.speculation().times_stepped();
  own[Counter::kPeakMemory] = memory_->peak();
  own.add(counts_);
  return own;
}

TupleTableSlot* Driver::next_slot() {
  const MemoryAccount::Scope scope(*memory_);
  if (output_ == Output::kUndecided) output_ = choose_output();
  switch (output_) {
    case Output::kBatches: return next_batch_slot();
    case Output::kPackedBatches: return next_packed_slot();
    case Output::kComputedRows: return next_computed_row_slot();
    default: return next_row_slot();
  }
}

void Driver::release_memory() {
  arena_ = {};
  outputs_.release_memory();
  filter_.release_memory();
  compiler_.release_memory();
  source_->release_memory();
}

// False at the end.
bool Driver::find_rows() {
  next_passed_ = 0;
  do {
    check_interrupts();
    if (filter_.done()) {
      passed_ = {};
      has_loaded_whole_batch_ = false;
      batch_ = source_->next();
      if (batch_ == nullptr) {
        if (!has_been_rescanned_) release_memory();
        return false;
      }
      filter_.start(*batch_, demand_.all_rows);
    }
    passed_ = filter_.next();
    InstrCountFiltered1(node_, filter_.take_removed());
  } while (passed_.size == 0);
  return true;
}

Batch* Driver::next_batch() {
  if (outputs_.done()) {
    if (!find_rows()) return nullptr;
    outputs_.start(*batch_, passed_);
  }
  const bool avoids_errors = !demand_.all_rows;
  outputs_.next(avoids_errors, [&](Batch& piece) { projection_.start_on(piece, outputs_.is_heavy(), avoids_errors); });
  return &projection_;
}

TupleTableSlot* Driver::next_batch_slot() {
  Batch* batch = next_batch();
  if (batch == nullptr) return nullptr;
  count_rows(batch->size() - 1);  // The slot counts as one.
  batch_slot_.batch = batch;
  return &batch_slot_.slot;
}

TupleTableSlot* Driver::next_packed_slot() {
  if (packer_->done()) {
    Batch* batch = next_batch();
    if (batch == nullptr) return nullptr;
    packer_->start(*batch);
  }
  return packer_->next();
}

TupleTableSlot* Driver::next_computed_row_slot() {
  if (next_output_ == output_count_) {
    Batch* batch = next_batch();
    if (batch == nullptr) return nullptr;
    output_filler_.load(*batch);
    next_output_ = 0;
    output_count_ = batch->size();
  }
  return pg_call([this, slot = node_->ps.ps_ResultTupleSlot] {
    output_filler_.fill(ExecClearTuple(slot), next_output_++);
    return ExecStoreVirtualTuple(slot);
  });
}

// False at the end.
bool Driver::fill_scan_slot() {
  if (next_passed_ == passed_.size) {
    if (!find_rows()) return false;
    // Picking out each row that a stepping filter passes would cost more than reading them all.
    if (!has_loaded_whole_batch_) {
      arena_.reset();
      has_loaded_whole_batch_ = filter_.is_stepping();
      row_filler_.load(has_loaded_whole_batch_ ? *batch_ : selection_.of(*batch_, passed_, arena_));
    }
  }
  const uint32_t place = next_passed_++;
  // The last two are for WHERE CURRENT OF.
  if (returns_identity_ || !demand_.all_rows || history_) source_->identify(passed_[place], node_->ss_ScanTupleSlot);
  row_filler_.fill(node_->ss_ScanTupleSlot, has_loaded_whole_batch_ ? passed_[place] : place);
  return true;
}

TupleTableSlot* Driver::next_row_slot() {
  TupleTableSlot* slot = ExecClearTuple(node_->ss_ScanTupleSlot);  // It is virtual, so this raises no error.
  if (!(history_ ? history_->step([this] { return fill_scan_slot(); }) : fill_scan_slot())) return nullptr;
  return pg_call([&] {
    ExecStoreVirtualTuple(slot);
    if (node_->ps.ps_ProjInfo == nullptr) return slot;
    ResetExprContext(node_->ps.ps_ExprContext);
    node_->ps.ps_ExprContext->ecxt_scantuple = slot;
    return ExecProject(node_->ps.ps_ProjInfo);
  });
}

}  // namespace colonnade::exec
