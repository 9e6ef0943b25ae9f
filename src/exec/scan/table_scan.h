#pragma once

#include <memory>
#include <vector>

#include "exec/node/driver.h"
#include "exec/node/row_gatherer.h"
#include "exec/scan/backward_position.h"
#include "exec/scan/column_test.h"

namespace colonnade::exec {

struct ScanPlan {
  // Whether each condition may be tested on encoded columns.
  std::span<const bool> may_skip_by;
  // The conditions keep some rows from the user. What the scan reads, which shows in counts and times, must then not
  // depend on how those rows compare with values of the user's choice.
  bool hides_rows = false;

  auto fields() { return std::tie(may_skip_by, hides_rows); }
};

// The visible rows of a colonnade table, less those that tests on the encoded columns rule out. It tells the driver's
// filter which conditions need no other test.
class TableScan final : public Operator {
 public:
  TableScan(Driver& driver, const ScanPlan& plan);

  Batch* next() override;
  bool reads_first(const PlanState& /*child*/) const override { return false; }
  void identify(uint32_t row, TupleTableSlot* slot) override;
  void add_runtime_filter(int column, const RuntimeFilter& filter) override;
  void rescan() override;
  void end() override;

  size_t shared_size(int /*workers*/) const override { return sizeof(access::SharedScanPosition); }
  void create_shared(void* memory, ParallelContext* context) override;
  void reset_shared() override;
  void attach_shared(void* memory) override;
  void detach_shared() override;

  const std::vector<int>& columns() const { return columns_; }
  // The columns that runtime filters are about.
  const std::vector<int>& runtime_filter_columns() const { return runtime_filter_columns_; }

 private:
  void begin();
  const access::Batch* advance();
  Rows candidate_rows(const access::Batch& stored);
  bool hides_deleted_values();
  bool passes_tests();
  void measure_expansions(Rows rows);
  Batch& next_slice();
  Batch& next_unsealed();

  Driver& driver_;
  Relation table_;
  std::vector<int> columns_;
  std::vector<int> varlena_columns_;
  bool hides_rows_;
  std::vector<int> always_read_;
  bool is_watched_by_stranger_;  // It is instrumented, for someone other than the table's owner.
  uint64_t examined_group_ = UINT64_MAX;
  bool group_has_changes_ = false;
  access::SharedScanPosition* shared_ = nullptr;
  access::SharedScanPosition unshared_{};
  std::optional<BackwardPosition> backward_;
  access::BatchScan* scan_ = nullptr;
  MemoryContext scan_memory_ = nullptr;
  bool exhausted_ = false;

  std::vector<std::unique_ptr<ColumnTest>> condition_tests_;  // One for each condition, or null.
  std::vector<std::unique_ptr<ColumnTest>> runtime_tests_;
  std::vector<int> runtime_filter_columns_;
  EncodedFilter encoded_;

  StoredBatch stored_;
  Slicer slices_;
  std::vector<size_t> expansions_;  // Of each row of the slices. Empty if nothing is toasted.

  std::span<HeapTupleData> unsealed_;
  const HeapTupleData* gathered_ = nullptr;  // The tuples of the last batch, unless it was sealed.
  TupleTableSlot* tuple_slot_ = nullptr;
  RowGatherer gatherer_;
};

}  // namespace colonnade::exec
