#pragma once

#include <memory>
#include <vector>

#include "exec/node/row_gatherer.h"
#include "exec/node/stage.h"
#include "exec/scan/backward_position.h"
#include "exec/scan/column_test.h"

namespace colonnade::exec {

// The visible rows of a colonnade table, less those that tests on the encoded columns rule out. It tells the stage's
// filter which conditions those tests have settled.
class TableScan final : public Operator {
 public:
  // `promotable` says of each condition whether it may run before the conditions of row security.
  TableScan(Stage& stage, const std::vector<bool>& promotable);

  Batch* next() override;
  void add_hint(int column, const Hint& hint) override;
  void rescan() override;
  void end() override;

  size_t shared_size(int /*workers*/) const override { return sizeof(access::SharedScanPosition); }
  void create_shared(void* memory, ParallelContext* context) override;
  void reset_shared() override;
  void attach_shared(void* memory) override;
  void detach_shared() override;

  const std::vector<int>& columns() const { return columns_; }
  // The columns that hints are about.
  const std::vector<int>& hinted_columns() const { return hinted_columns_; }

 private:
  void begin();
  const access::Batch* advance();
  Rows sift(const access::Batch& stored);
  bool passes_tests();
  void measure_expansions(Rows rows);
  Batch& next_slice();
  Batch& next_unsealed();

  Stage& stage_;
  Relation table_;
  std::vector<int> columns_;
  std::vector<int> varlena_columns_;
  access::SharedScanPosition* shared_ = nullptr;
  access::SharedScanPosition unshared_{};
  std::optional<BackwardPosition> backward_;
  access::BatchScan* scan_ = nullptr;
  MemoryContext scan_memory_ = nullptr;
  bool exhausted_ = false;

  std::vector<std::unique_ptr<ColumnTest>> condition_tests_;  // One for each condition, or null.
  std::vector<std::unique_ptr<ColumnTest>> hint_tests_;
  std::vector<int> hinted_columns_;
  Sieve sieve_;

  StoredBatch stored_;
  Slicer slices_;
  std::vector<size_t> expansions_;  // Of each row of the slices. Empty if nothing is toasted.

  std::span<HeapTupleData> unsealed_;
  TupleTableSlot* tuple_slot_ = nullptr;
  RowGatherer gatherer_;
};

}  // namespace colonnade::exec
