#include "exec/node/stage.h"

#include "pg/boundary.h"

extern "C" {
#include "executor/executor.h"
#include "nodes/extensible.h"
}

namespace colonnade::exec {
namespace {

// Only its address matters: nothing but a vector node ever looks into a slot of this kind.
const TupleTableSlotOps kBatchSlotOps{};

}  // namespace

TupleTableSlot* execute_stage(CustomScanState* node) noexcept {
  return pg_entry([node] { return reinterpret_cast<StageNode*>(node)->stage->next_slot(); });
}

Stage::Stage(ScanState* node)
    : node_(node),
      compiler_(node),
      filter_(node->ps.plan->qual, compiler_),
      batch_slot_{.slot = {.type = T_TupleTableSlot, .tts_ops = &kBatchSlotOps}} {
  for (const int column : columns_of(node->ps.plan->targetlist)) row_filler_.add(column, column, column_type(column));
  pg_call([node] { ExecStoreAllNullTuple(node->ss_ScanTupleSlot); });
}

Stage* Stage::of(PlanState* node) {
  const bool is_ours =
      IsA(node, CustomScanState) && castNode(CustomScanState, node)->methods->ExecCustomScan == execute_stage;
  return is_ours ? reinterpret_cast<StageNode*>(node)->stage : nullptr;
}

Batch* Stage::batch_in(TupleTableSlot* slot) {
  return slot->tts_ops == &kBatchSlotOps ? reinterpret_cast<BatchSlot*>(slot)->batch : nullptr;
}

List* Stage::own_expressions() const {
  return pg_call([plan = node_->ps.plan] { return list_concat_copy(plan->targetlist, plan->qual); });
}

ValueType Stage::column_type(int column) const {
  return ValueType::of(TupleDescAttr(node_->ss_ScanTupleSlot->tts_tupleDescriptor, column)->atttypid);
}

void Stage::set_source(std::unique_ptr<Operator> source) { source_ = std::move(source); }

void Stage::hand_on_batches(std::vector<PlanState*> relays) {
  hands_on_batches_ = true;
  counted_nodes_ = std::move(relays);
  counted_nodes_.push_back(&node_->ps);
  for (const TargetEntry* entry : items<TargetEntry>(node_->ps.plan->targetlist)) {
    projection_.add(compiler_.compile(entry->expr));
  }
  projection_can_fail_ = std::ranges::any_of(projection_.expressions(), &Expression::can_fail);
}

void Stage::set_drained(bool drained) {
  drained_ = drained;
  source_->set_drained(drained);
}

void Stage::add_hint(int column, const Hint& hint) {
  if (const auto source_column = projection_.expressions()[column]->column()) source_->add_hint(*source_column, hint);
}

bool Stage::is_cautious() const {
  return !drained_ && (projection_can_fail_ || filter_.first_risky() < filter_.size());
}

void Stage::rescan() {
  passed_.clear();
  row_count_ = next_row_ = 0;
  compiler_.rescan();
  source_->rescan();
}

TupleTableSlot* Stage::next_slot() { return hands_on_batches_ ? next_batch_slot() : next_row_slot(); }

Batch* Stage::next_batch() {
  for (;;) {
    check_interrupts();
    if (passed_.done()) {
      Batch* batch = source_->next();
      if (batch == nullptr) return nullptr;
      first_cautious_ = drained_ ? filter_.size() : filter_.first_risky();
      const Rows rows = filter_.apply(*batch, 0, first_cautious_);
      count(node_->ps, Counter::kRowsRemoved, batch->size() - rows.size);
      if (rows.size == 0) continue;
      passed_.start(*batch, rows);
    }
    if (first_cautious_ == filter_.size()) return &passed_.take(!drained_ && projection_can_fail_ ? 1 : kBatchRows);
    Batch& row = passed_.take(1);
    if (filter_.apply(row, first_cautious_, filter_.size()).size > 0) return &row;
    count(node_->ps, Counter::kRowsRemoved, 1);
  }
}

TupleTableSlot* Stage::next_batch_slot() {
  Batch* batch = next_batch();
  if (batch == nullptr) return nullptr;
  for (PlanState* node : counted_nodes_) {
    if (node->instrument != nullptr) node->instrument->tuplecount += batch->size() - 1;  // The slot counts as one.
  }
  batch_slot_.batch = &projection_.of(*batch);
  return &batch_slot_.slot;
}

TupleTableSlot* Stage::next_row_slot() {
  if (next_row_ == row_count_) {
    Batch* batch = next_batch();
    if (batch == nullptr) return nullptr;
    row_filler_.load(*batch);
    row_count_ = batch->size();
    next_row_ = 0;
  }
  return pg_call([this] {
    TupleTableSlot* slot = ExecClearTuple(node_->ss_ScanTupleSlot);
    row_filler_.fill(slot, next_row_++);
    ExecStoreVirtualTuple(slot);
    if (node_->ps.ps_ProjInfo == nullptr) return slot;
    ResetExprContext(node_->ps.ps_ExprContext);
    node_->ps.ps_ExprContext->ecxt_scantuple = slot;
    return ExecProject(node_->ps.ps_ProjInfo);
  });
}

Batch& Stage::Projection::of(Batch& input) {
  start(input.size(), input.arena(), input.is_heavy());
  input_ = &input;
  return *this;
}

Summary Stage::Projection::summary(int index) {
  const auto source = expressions_[index]->column();
  return source ? input_->summary(*source) : Summary{};
}

// An expression is evaluated once for the whole batch, however many times its values are asked for.
Vector Stage::Projection::fetch(int index, Rows rows, Arena& arena) {
  if (const auto source = expressions_[index]->column()) return input_->column(*source, rows, arena);
  return rows.is_all() ? expressions_[index]->evaluate(*input_) : gather(column(index), rows, arena);
}

}  // namespace colonnade::exec
