// The first rows in some order, sorted.
//
// Rows are gathered until there are twice as many as are wanted, and then the worse half goes. The last row that stays
// is the *threshold*, which a later row must beat, and which only ever gets stricter. Each key is decoded only for the
// rows that the keys before it leave undecided, the other columns only for the rows that beat the threshold, and a scan
// skips the vectors that cannot. If the rows outgrow work_mem, a Sorter takes them and the rest of the input.
//
// In a parallel plan each process has a threshold of its own, and Gather Merge puts their rows together.
#pragma once

#include <memory>
#include <vector>

#include "exec/node/driver.h"
#include "exec/node/input.h"
#include "exec/sort/sorter.h"
#include "vector/keys/ordering.h"
#include "vector/row_store.h"

namespace colonnade::exec {

// The scan tuple is the child's. The node's custom_exprs are those of LIMIT and OFFSET.
struct TopNPlan {
  std::span<const SortKey> keys;
  bool best_rows_come_last;  // Probably, in the order of the table.

  auto fields() { return std::tie(keys, best_rows_come_last); }
};

class TopN final : public Operator {
 public:
  TopN(Driver& driver, PlanState* child, const TopNPlan& plan);

  Batch* next() override;
  bool reads_first(const PlanState& /*child*/) const override { return true; }
  bool shows_order(const PlanState& /*child*/, bool /*own_order_is_seen*/) const override { return false; }
  void rescan() override;
  void end() override;

 private:
  struct Key {
    int column;
    bool nulls_first;
    std::unique_ptr<Ordering> ordering;
    Vector threshold;  // One row.

    int compare(const Vector& a, size_t a_row, const Vector& b, size_t b_row) const {
      return ordering->compare(a, a_row, b, b_row, nulls_first);
    }
    // For each row, the sign of its comparison with the threshold.
    const int8_t* compare_with_threshold(const Vector& values, Arena& arena) const;
    // Drops most rows that come after the threshold, by a quick comparison.
    Rows rows_near_threshold(const Vector& values, bool keeps_ties, Arena& arena) const;
  };

  void push_down_threshold(const SortKey& key, bool best_rows_come_last);
  uint64_t rows_wanted() const;
  void read_input();
  void hand_over_to_sorter(uint64_t rows_wanted);
  Rows rows_before_threshold(Batch& batch) const;
  Rows best_by_first_key(Batch& batch, Rows rows) const;
  // Drops all but the best rows, of which the last becomes the threshold.
  void keep_best(bool sorted);

  Driver& driver_;
  TopNPlan plan_;
  std::vector<Constant*> counts_;
  uint32_t limit_ = 0;
  size_t memory_limit_;
  Input input_;
  std::vector<Key> keys_;
  RowStore rows_;
  bool has_threshold_ = false;
  Arena threshold_arena_;

  bool computed_ = false;
  RowStore::Reader reader_;
  std::optional<Sorter> sorter_;
  Places wanted_{};
  Arena arena_;
};

}  // namespace colonnade::exec
