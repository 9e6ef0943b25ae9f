#pragma once

#include <memory>
#include <ranges>
#include <vector>

#include "exec/node/driver.h"
#include "exec/scan/column_test.h"
#include "exec/scan/identified_batch.h"
#include "exec/scan/key_filters.h"
#include "exec/scan/scan_head.h"

namespace colonnade::exec {

// A B-tree whose first column is one of integers or times.
struct KeyedIndex {
  int column;
  Oid index;

  auto fields() { return std::tie(column, index); }
};

struct ScanPlan {
  // Whether each condition may be tested on encoded columns.
  std::span<const bool> may_skip_by;
  // The conditions keep some rows from the user. What the scan reads, which shows in counts and times, must then not
  // depend on how those rows compare with values of the user's choice.
  bool hides_rows = false;
  // If a join above turns out to have few keys, an index may find their rows in less time than this.
  std::span<const KeyedIndex> indexes;
  int expected_microseconds = 0;
  bool rows_may_vary = false;  // With the parameters, whatever the conditions.

  auto fields() { return std::tie(may_skip_by, hides_rows, indexes, expected_microseconds, rows_may_vary); }
};

// It is instrumented, for someone other than the table's owner.
bool is_watched_by_stranger(const ScanState& node);

// The visible rows of a source, less those that tests on the encoded columns rule out. It tells the driver's
// filter which conditions need no other test.
class TableScan final : public Operator {
 public:
  // Opens the source, given the columns that are read.
  using OpenSource = std::function<std::unique_ptr<ScanSource>(const std::vector<int>& columns)>;
  TableScan(Driver& driver, const ScanPlan& plan, const OpenSource& open_source);

  Batch* next() override;
  bool reads_first(const PlanState& /*child*/) const override { return false; }
  void identify(uint32_t row, TupleTableSlot* slot) override;
  void add_runtime_filter(int column, const RuntimeFilter& filter) override;
  void rescan() override;
  void end() override;

  void set_summarizer(const Summarizer& summarizer) override;
  size_t shared_size(int /*workers*/) const override { return source_->splits_size(); }
  void create_shared(void* memory, ParallelContext* context) override;
  void reset_shared() override { source_->reset_splits(); }
  void attach_shared(void* memory) override;
  void detach_shared() override;

  const std::vector<int>& columns() const { return columns_; }
  // The columns that runtime filters are about.
  const std::vector<int>& runtime_filter_columns() const { return runtime_filter_columns_; }
  // The indexes that their keys could be looked up in.
  auto usable_indexes() const { return lookups_ | std::views::keys; }
  bool is_offered_summaries() const { return static_cast<bool>(summarizer_); }

 private:
  void expect_more_runs();
  void look_up_keys();
  Rows candidate_rows(const ScannedBatch& scanned);
  bool hides_deleted_values(const EncodedBatch& batch);
  bool is_summarized(EncodedBatch& stretch, uint32_t rows);
  bool rules_out(EncodedBatch& stretch, uint32_t vectors, uint32_t rows);
  bool passes_tests(EncodedBatch& batch, bool with_runtime_filters = true);
  void forget_met_conditions();
  void measure_expansions(EncodedBatch& batch, Rows rows);
  void start_slices(Batch& batch, Rows rows) { slices_.start(identified_ ? identified_->of(batch) : batch, rows); }
  Batch& next_slice();

  Driver& driver_;
  ScanPlan plan_;
  std::vector<int> columns_;
  std::vector<int> varlena_columns_;
  std::vector<std::pair<int, std::optional<Paths>>> always_read_;
  bool is_watched_by_stranger_;
  uint64_t examined_group_ = UINT64_MAX;
  bool group_has_changes_ = false;
  std::unique_ptr<ScanSource> source_;
  std::optional<IdentifiedBatch> identified_;
  std::optional<ScanHead> head_;  // If the scan depends on parameters, or is run again over unsealed rows.
  bool may_start_head_ = false;
  bool is_in_head_ = false;
  bool is_shared_ = false;
  bool exhausted_ = false;

  std::vector<std::unique_ptr<ColumnTest>> condition_tests_;  // One for each condition, or null.
  std::vector<std::unique_ptr<ColumnTest>> runtime_tests_;
  std::vector<int> runtime_filter_columns_;
  Summarizer summarizer_;
  ScanSource::StretchTest stretch_test_;  // Empty without any of these three.
  EncodedFilter encoded_;
  KeyFilters key_filters_;
  std::vector<std::pair<Oid, Operand>> lookups_;
  bool has_looked_up_ = false;

  Slicer slices_;
  std::vector<size_t> expansions_;  // Of each row of the slices. Empty if nothing is toasted.
};

}  // namespace colonnade::exec
