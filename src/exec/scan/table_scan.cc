#include "exec/scan/table_scan.h"

#include "exec/scan/pushdown.h"
#include "pg/boundary.h"
#include "vector/datums.h"
#include "vector/row_selection.h"

extern "C" {
#include "executor/executor.h"
#include "utils/acl.h"
}

namespace colonnade::exec {

bool is_watched_by_stranger(const ScanState& node) {
  Relation table = node.ss_currentRelation;
  return node.ps.state->es_instrument != 0 && table != nullptr &&
         !pg_call([table] { return object_ownercheck(RelationRelationId, RelationGetRelid(table), GetUserId()); });
}

TableScan::TableScan(Driver& driver, const ScanPlan& plan, const OpenSource& open_source)
    : driver_(driver),
      plan_(plan),
      columns_(columns_of(driver.own_expressions())),
      is_watched_by_stranger_(is_watched_by_stranger(driver.node())),
      source_(open_source(columns_)) {
  TupleDesc descriptor = driver.node().ss_ScanTupleSlot->tts_tupleDescriptor;
  for (const int column : columns_) {
    if (TupleDescAttr(descriptor, column)->attlen == -1) varlena_columns_.push_back(column);
  }
  const Plan& node = *driver.node().ps.plan;
  for (const Var* column : variables_of(plan.hides_rows ? node.qual : NIL))
    always_read_.emplace_back(column->varattno - 1, paths_used(node.qual, *column, driver.node().ps));
  if (driver.returns_identity()) identified_.emplace(*source_, descriptor->natts);
  // A cursor that can be rewound must identify each row too.
  may_start_head_ = !plan.rows_may_vary && !identified_ && !node.parallel_aware && !driver.expects_rewind();
  if (node.extParam != nullptr) expect_more_runs();
  // Whether a hidden row passed the user's condition must not decide when a policy begins to skip vectors.
  bool follows_users_condition = false;
  for (const Filter::Condition& condition : driver.filter().conditions()) {
    const bool allowed = plan.may_skip_by[condition_tests_.size()];
    condition_tests_.push_back(allowed ? test_for_condition(condition.node, driver.compiler(), follows_users_condition)
                                       : nullptr);
    if (condition_tests_.back()) stretch_test_ = std::bind_front(&TableScan::rules_out, this);
    follows_users_condition = follows_users_condition || (plan_.hides_rows && !allowed);
  }
  if (stretch_test_ && node.extParam == nullptr)
    source_->set_lasting_test([this](EncodedBatch& stretch, uint32_t /*vectors*/, uint32_t /*rows*/) {
      return !passes_tests(stretch, false);
    });
}

void TableScan::expect_more_runs() {
  if (std::exchange(may_start_head_, false)) head_.emplace(driver_.store_for(columns_));
}

void TableScan::add_runtime_filter(int column, const RuntimeFilter& filter) {
  if (!std::ranges::binary_search(columns_, column)) return;  // A system column.
  if (auto test = plan_.hides_rows ? nullptr : test_for_runtime_filter(column, filter)) {
    runtime_tests_.push_back(std::move(test));
    stretch_test_ = std::bind_front(&TableScan::rules_out, this);
    runtime_filter_columns_.push_back(column);
    if (filter.newest_first) source_->prefer_newest();
  }
  // In the vectors that are read, a condition that can fail must see the rows that the join would drop.
  if (plan_.hides_rows || filter.domain != Domain::kInteger || filter.sign || filter.keeps_nulls ||
      driver_.filter().has(Hazard::kErrors))
    return;
  key_filters_.add(column, filter.operand);
  if (const auto keyed = std::ranges::find(plan_.indexes, column, &KeyedIndex::column); keyed != plan_.indexes.end())
    lookups_.emplace_back(keyed->index, filter.operand);
}

void TableScan::set_summarizer(const Summarizer& summarizer) {
  summarizer_ = summarizer;
  stretch_test_ = std::bind_front(&TableScan::rules_out, this);
}

// A third of the scan's time may go into it, for the join with the fewest keys.
void TableScan::look_up_keys() {
  if (head_ && driver_.demand().all_rows && !lookups_.empty()) head_.reset();
  // Each run may stop within its first rows, and copies of those must not depend on the keys.
  if (has_looked_up_ || (head_ && !head_->is_passed())) return;
  has_looked_up_ = true;
  std::optional<KeyLookup> best;
  for (const auto& [index, operand] : lookups_) {
    const Vector* keys = operand();
    if (keys != nullptr && (!best || keys->size < best->keys.size))
      best = {index, *keys, plan_.expected_microseconds * 1000.0 / 3};
  }
  // Entries of deleted rows would show in the counts.
  if (const auto rows = best && !is_watched_by_stranger_ ? source_->restrict_to(*best) : std::nullopt)
    count(driver_.node().ps, Counter::kRowsFoundByIndex, *rows);
}

Batch* TableScan::next() {
  if (!driver_.demand().sees_order) source_->allow_any_order();
  if (Batch* copies = head_ ? head_->next() : nullptr) {
    forget_met_conditions();
    source_->note_reuse();
    is_in_head_ = true;
    return copies;
  }
  is_in_head_ = false;
  while (slices_.done()) {
    look_up_keys();
    const ScannedBatch* scanned = exhausted_ ? nullptr : source_->next(stretch_test_);
    if (scanned == nullptr) {
      exhausted_ = true;
      end();  // An Append has a scan for each partition, and they should not all hold memory to the end.
      return nullptr;
    }
    // Without parameters a scan is seldom cut short, and then gains more from encodings than from copies.
    if (scanned->encoded != nullptr && driver_.node().ps.plan->extParam == nullptr) {
      may_start_head_ = false;
      head_.reset();
    }
    if (head_) head_->note(*scanned);
    expansions_.clear();
    if (scanned->encoded == nullptr) {
      count(driver_.node().ps, Counter::kUnsealedRows, scanned->visible_count);
      forget_met_conditions();
      start_slices(*scanned->batch, Rows::all(scanned->visible_count));
      continue;
    }
    const Rows rows = key_filters_.narrow(*scanned->batch, candidate_rows(*scanned));
    InstrCountFiltered1(&driver_.node(), scanned->visible_count - rows.size);
    if (rows.size == 0) continue;
    // EXPLAIN would show whether a kernel had declined one of them.
    if (plan_.hides_rows || hides_deleted_values(*scanned->encoded)) scanned->encoded->conceal_entries();
    for (const auto& [column, paths] : always_read_) column_at_paths(*scanned->batch, column, paths);
    measure_expansions(*scanned->encoded, rows);
    start_slices(*scanned->batch, rows);
  }
  return &next_slice();
}

void TableScan::identify(uint32_t row, TupleTableSlot* slot) {
  if (!is_in_head_) source_->identify(slices_.last_rows()[row], slot);
}

Rows TableScan::candidate_rows(const ScannedBatch& scanned) {
  EncodedBatch& batch = *scanned.encoded;
  const bool passes = passes_tests(batch);
  count(driver_.node().ps, passes ? Counter::kVectorsRead : Counter::kVectorsSkipped, 1);
  if (!passes) return {};
  if (encoded_.empty() && scanned.visible_count == batch.size()) return Rows::all(batch.size());
  codec::RowMask rows = scanned.visible;
  encoded_.apply(batch, rows);
  return rows_in(rows, batch.size(), batch.arena());
}

bool TableScan::is_summarized(EncodedBatch& stretch, uint32_t rows) {
  return summarizer_ && rows > 0 && encoded_.empty() &&
         std::ranges::all_of(driver_.filter().conditions(), &Filter::Condition::is_met) &&
         summarizer_(rows, [&](int column) { return stretch.summary(column); });
}

bool TableScan::rules_out(EncodedBatch& stretch, uint32_t vectors, uint32_t rows) {
  if (head_ && head_->is_recording()) return false;
  if (!passes_tests(stretch)) {
    count(driver_.node().ps, Counter::kVectorsSkipped, vectors);
    InstrCountFiltered1(&driver_.node(), rows);
  } else if (is_summarized(stretch, rows)) {
    count(driver_.node().ps, Counter::kVectorsRead, vectors);
    count(driver_.node().ps, Counter::kVectorsSummarized, vectors);
  } else {
    return false;
  }
  if (head_) head_->note_skipped(rows > 0 ? rows : UINT32_MAX);
  return true;
}

// Bounds, bloom filters and dictionaries still cover deleted rows, whose values would show in what EXPLAIN counts.
bool TableScan::hides_deleted_values(const EncodedBatch& batch) {
  if (is_watched_by_stranger_ && std::exchange(examined_group_, batch.group()) != batch.group())
    group_has_changes_ = source_->may_describe_deleted_rows();
  return group_has_changes_;
}

void TableScan::forget_met_conditions() {
  for (Filter::Condition& condition : driver_.filter().conditions()) condition.is_met = false;
}

// A condition's test may overtake another condition only if that one raises no error.
bool TableScan::passes_tests(EncodedBatch& batch, bool with_runtime_filters) {
  encoded_.clear();
  if (hides_deleted_values(batch)) {
    forget_met_conditions();
    return true;
  }
  for (const auto& test : runtime_tests_) {
    if (with_runtime_filters && test->apply(batch, encoded_) == Pruning::kNoRows) return false;
  }
  bool may_overtake = true;
  std::vector<Filter::Condition>& conditions = driver_.filter().conditions();
  for (size_t i = 0; i < conditions.size(); ++i) {
    const Pruning pruning =
        may_overtake && condition_tests_[i] ? condition_tests_[i]->apply(batch, encoded_) : Pruning::kInexact;
    if (pruning == Pruning::kNoRows) return false;
    conditions[i].is_met = pruning == Pruning::kExact;
    may_overtake = may_overtake && (conditions[i].is_met || !conditions[i].expression->can_fail());
  }
  return true;
}

void TableScan::measure_expansions(EncodedBatch& batch, Rows rows) {
  for (const int column : varlena_columns_) {
    if (!batch.has_opaque(column)) continue;
    expansions_.resize(rows.size);
    const Vector values = batch.pruned(column, {}, Rows::all(batch.size()), batch.arena());
    for (uint32_t i = 0; i < rows.size; ++i) {
      if (values.is_opaque(rows[i])) expansions_[i] += expanded_size(values.bytes[rows[i]]);
    }
  }
  if (std::ranges::any_of(expansions_, [](size_t bytes) { return bytes > kHeavyValue; })) batch.set_heavy();
}

Batch& TableScan::next_slice() {
  if (expansions_.empty()) return slices_.take(kBatchRows);
  size_t end = slices_.position();
  for (size_t bytes = 0; end < expansions_.size() && bytes < kExpansionBudget; ++end) bytes += expansions_[end];
  return slices_.take(end - slices_.position());
}

void TableScan::rescan() {
  expect_more_runs();
  has_looked_up_ = false;
  slices_.clear();
  key_filters_.clear();
  if (!head_ || !head_->rewind()) {
    end();
    exhausted_ = false;
  }
  for (const auto& test : condition_tests_) {
    if (test) test->rescan();
  }
  for (const auto& test : runtime_tests_) test->rescan();
}

void TableScan::end() {
  slices_ = {};
  key_filters_.clear();
  source_->end();
}

void TableScan::create_shared(void* memory, ParallelContext* /*context*/) {
  attach_shared(memory);
  reset_shared();
}

void TableScan::attach_shared(void* memory) {
  source_->attach_splits(memory);
  is_shared_ = true;
}

void TableScan::detach_shared() {
  if (!std::exchange(is_shared_, false)) return;
  end();
  exhausted_ = true;
  source_->attach_splits(nullptr);
}

}  // namespace colonnade::exec
