// All rows, sorted.
//
// They are copied into a store, ordered by radix_sort(), and read back in that order. If they outgrow work_mem, or a
// key is toasted, PostgreSQL's sort takes them and the rest of the input.
//
// Where the consumer wants only the first few rows with each leading key, the store is sorted whenever it has grown
// fivefold, and the other rows are dropped. GroupThresholds then keeps most later rows out. A row is dropped only once
// enough rows with its key are known to come before it.
#pragma once

#include <memory>
#include <vector>

#include "exec/node/input.h"
#include "exec/sort/external_sort.h"
#include "exec/sort/group_thresholds.h"
#include "vector/row_store.h"
#include "vector/sort/radix_sort.h"

namespace colonnade::exec {

// The scan tuple is the child's.
struct SortPlan {
  std::span<const SortKey> keys;
  // If these are not 0, the consumer wants only the first few of the rows that tie in the leading keys, as for
  // DISTINCT ON or a limit on row_number().
  uint32_t leading_keys;
  uint32_t wanted_rows;

  auto fields() { return std::tie(keys, leading_keys, wanted_rows); }
};

class FullSort final : public Operator {
 public:
  FullSort(Driver& driver, PlanState* child, const SortPlan& plan);

  Batch* next() override;
  bool reads_first(const PlanState& /*child*/) const override { return true; }
  void rescan() override;
  void end() override;

 private:
  void read_input();
  bool fits_in(size_t bytes) const;
  bool has_toasted_key() const;
  void sort();
  void keep_first_rows(const SortedRows& sorted);
  void sort_externally();

  ScanState& node_;
  SortPlan plan_;
  Input input_;
  std::vector<std::unique_ptr<Ordering>> orderings_;
  RowStore rows_;
  std::unique_ptr<GroupThresholds> thresholds_;
  std::optional<ExternalSort> external_;

  bool computed_ = false;
  std::span<const uint32_t> order_;
  Arena order_arena_;
  RowStore::Reader reader_;
};

}  // namespace colonnade::exec
