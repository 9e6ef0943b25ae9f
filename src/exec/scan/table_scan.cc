#include "exec/scan/table_scan.h"

#include "exec/scan/pushdown.h"
#include "pg/boundary.h"

extern "C" {
#include "executor/executor.h"
#include "utils/acl.h"
}

namespace colonnade::exec {

TableScan::TableScan(Driver& driver, const ScanPlan& plan)
    : driver_(driver),
      table_(driver.node().ss_currentRelation),
      columns_(columns_of(driver.own_expressions())),
      hides_rows_(plan.hides_rows),
      always_read_(plan.hides_rows ? columns_of(driver.node().ps.plan->qual) : std::vector<int>()),
      is_watched_by_stranger_(driver.node().ps.state->es_instrument != 0 && !pg_call([this] {
                                return object_ownercheck(RelationRelationId, RelationGetRelid(table_), GetUserId());
                              })),
      stored_(RelationGetDescr(table_), columns_),
      gatherer_(RelationGetDescr(table_), columns_) {
  for (const int column : columns_) {
    if (stored_.type(column).length == -1) varlena_columns_.push_back(column);
  }
  // Whether a hidden row passed the user's condition must not decide when a policy begins to skip vectors.
  bool follows_users_condition = false;
  for (const Filter::Condition& condition : driver.filter().conditions()) {
    const bool allowed = plan.may_skip_by[condition_tests_.size()];
    condition_tests_.push_back(allowed ? test_for_condition(condition.node, driver.compiler(), follows_users_condition)
                                       : nullptr);
    follows_users_condition = follows_users_condition || (hides_rows_ && !allowed);
  }
}

void TableScan::add_runtime_filter(int column, const RuntimeFilter& filter) {
  if (auto test = hides_rows_ ? nullptr : test_for_runtime_filter(column, filter)) {
    runtime_tests_.push_back(std::move(test));
    runtime_filter_columns_.push_back(column);
    if (filter.newest_first) backward_.emplace();
  }
}

Batch* TableScan::next() {
  while (slices_.done() && unsealed_.empty()) {
    const access::Batch* batch = advance();
    if (batch == nullptr) return nullptr;
    if (!batch->sealed) {
      unsealed_ = batch->tuples;
      count(driver_.node().ps, Counter::kUnsealedRows, unsealed_.size());
      continue;
    }
    stored_.open(*scan_, *batch);
    const Rows rows = candidate_rows(*batch);
    InstrCountFiltered1(&driver_.node(), batch->visible_rows - rows.size);
    for (size_t i = 0; rows.size > 0 && i < always_read_.size(); ++i) stored_.column(always_read_[i]);
    if (rows.size > 0) measure_expansions(rows);
    slices_.start(stored_, rows);
  }
  return slices_.done() ? &next_unsealed() : &next_slice();
}

void TableScan::identify(uint32_t row, TupleTableSlot* slot) {
  slot->tts_tid = gathered_ != nullptr ? gathered_[row].t_self : scan_->tid(slices_.last_rows()[row]);
  slot->tts_tableOid = RelationGetRelid(table_);
}

// Server-style.
void TableScan::begin() {
  const EState* executor = driver_.node().ps.state;
  const auto order = driver_.hands_on_batches() ? access::BatchScan::Order::kAny : access::BatchScan::Order::kTable;
  if (backward_) backward_->clear();
  if (backward_ && shared_ == nullptr) unshared_.reset(table_, executor->es_snapshot);
  scan_memory_ = AllocSetContextCreate(executor->es_query_cxt, "colonnade vector scan", ALLOCSET_DEFAULT_SIZES);
  MemoryContext outer = MemoryContextSwitchTo(scan_memory_);
  scan_ = access::BatchScan::begin(table_, executor->es_snapshot, order, backward_ ? backward_->stretch() : shared_);
  MemoryContextSwitchTo(outer);
}

const access::Batch* TableScan::advance() {
  if (exhausted_) return nullptr;
  const access::Batch* batch = pg_call([this] {
    CHECK_FOR_INTERRUPTS();
    if (scan_ == nullptr) begin();
    const access::Batch* next = scan_->next();
    while (next == nullptr && backward_ && backward_->take(shared_ == nullptr ? unshared_ : *shared_))
      next = scan_->next();
    return next;
  });
  exhausted_ = batch == nullptr;
  // An Append has a scan for each partition, and they should not all hold memory to the end.
  if (exhausted_) end();
  return batch;
}

Rows TableScan::candidate_rows(const access::Batch& stored) {
  const bool passes = passes_tests();
  count(driver_.node().ps, passes ? Counter::kVectorsRead : Counter::kVectorsSkipped, 1);
  if (!passes) return {};
  if (encoded_.empty() && stored.visible_rows == stored.vector_rows) return Rows::all(stored.vector_rows);
  codec::RowMask rows = stored.visible;
  encoded_.apply(stored_, rows);
  return rows_in(rows, stored.vector_rows, stored_.arena());
}

// Bounds, bloom filters and dictionaries still cover deleted rows, whose values would show in what EXPLAIN counts.
bool TableScan::hides_deleted_values() {
  if (is_watched_by_stranger_ && std::exchange(examined_group_, stored_.group()) != stored_.group())
    group_has_changes_ = pg_call([this] { return scan_->group_has_changes(); });
  return group_has_changes_;
}

// A condition's test may overtake another condition only if that one raises no error.
bool TableScan::passes_tests() {
  encoded_.clear();
  if (hides_deleted_values()) {
    for (Filter::Condition& condition : driver_.filter().conditions()) condition.is_met = false;
    return true;
  }
  for (const auto& test : runtime_tests_) {
    if (test->apply(stored_, encoded_) == Pruning::kNoRows) return false;
  }
  bool may_overtake = true;
  std::vector<Filter::Condition>& conditions = driver_.filter().conditions();
  for (size_t i = 0; i < conditions.size(); ++i) {
    const Pruning pruning =
        may_overtake && condition_tests_[i] ? condition_tests_[i]->apply(stored_, encoded_) : Pruning::kInexact;
    if (pruning == Pruning::kNoRows) return false;
    conditions[i].is_met = pruning == Pruning::kExact;
    may_overtake = may_overtake && (conditions[i].is_met || !conditions[i].expression->can_fail());
  }
  return true;
}

void TableScan::measure_expansions(Rows rows) {
  expansions_.clear();
  for (const int column : varlena_columns_) {
    if (!stored_.has_opaque(column)) continue;
    expansions_.resize(rows.size);
    const Vector& values = stored_.column(column);
    for (uint32_t i = 0; i < rows.size; ++i) {
      if (values.is_opaque(rows[i])) expansions_[i] += expanded_size(values.bytes[rows[i]]);
    }
  }
  if (std::ranges::any_of(expansions_, [](size_t bytes) { return bytes > kHeavyValue; })) stored_.set_heavy();
}

Batch& TableScan::next_slice() {
  gathered_ = nullptr;
  if (expansions_.empty()) return slices_.take(kBatchRows);
  size_t end = slices_.position();
  for (size_t bytes = 0; end < expansions_.size() && bytes < kExpansionBudget; ++end) bytes += expansions_[end];
  return slices_.take(end - slices_.position());
}

Batch& TableScan::next_unsealed() {
  for (Filter::Condition& condition : driver_.filter().conditions()) condition.is_met = false;
  gathered_ = unsealed_.data();
  gatherer_.start();
  pg_call([this] {
    if (tuple_slot_ == nullptr) {
      tuple_slot_ = ExecInitExtraTupleSlot(driver_.node().ps.state, RelationGetDescr(table_), &TTSOpsHeapTuple);
    }
    do {
      gatherer_.add(ExecStoreHeapTuple(unsealed_.data(), tuple_slot_, false));
      unsealed_ = unsealed_.subspan(1);
    } while (!unsealed_.empty() && !gatherer_.is_full());
  });
  return gatherer_.finish();
}

void TableScan::rescan() {
  end();
  exhausted_ = false;
  for (const auto& test : condition_tests_) {
    if (test) test->rescan();
  }
  for (const auto& test : runtime_tests_) test->rescan();
}

void TableScan::end() {
  if (scan_ == nullptr) return;
  slices_ = {};
  unsealed_ = {};
  stored_.close();
  examined_group_ = UINT64_MAX;
  gatherer_.release_memory();
  pg_call([this] {
    std::exchange(scan_, nullptr)->end();
    MemoryContextDelete(scan_memory_);
  });
}

void TableScan::create_shared(void* memory, ParallelContext* /*context*/) {
  attach_shared(memory);
  reset_shared();
}

void TableScan::reset_shared() {
  pg_call([this] { shared_->reset(table_, driver_.node().ps.state->es_snapshot); });
}

void TableScan::attach_shared(void* memory) { shared_ = static_cast<access::SharedScanPosition*>(memory); }

void TableScan::detach_shared() {
  if (shared_ == nullptr) return;
  end();
  exhausted_ = true;
  shared_ = nullptr;
}

}  // namespace colonnade::exec
