#pragma once

#include <memory>
#include <vector>

#include "exec/keys/ordering.h"
#include "exec/node/input.h"
#include "exec/node/stage.h"
#include "exec/sort/sort_key.h"
#include "exec/vector/row_store.h"

namespace colonnade::exec {

// The scan tuple is the child's.
struct TopNPlan {
  std::vector<SortKey> keys;
  uint32_t limit;
  bool best_rows_come_last;  // Probably, in the order of the table.
};

// The first rows in some order, sorted. Once it has enough rows, the last of them is the bar that others must beat.
// Each key is decoded only for the rows that the keys before it leave undecided, the other columns only for the rows
// that beat the bar, and a scan skips the vectors that cannot.
class TopN final : public Operator {
 public:
  TopN(Stage& stage, PlanState* child, TopNPlan plan);

  Batch* next() override;
  bool reads_first(const PlanState& /*child*/) const override { return true; }
  void rescan() override;
  void end() override {}

 private:
  struct Key {
    int column;
    bool nulls_first;
    std::unique_ptr<Ordering> ordering;
    Vector bar;  // One row.

    int compare(const Vector& a, size_t a_row, const Vector& b, size_t b_row) const;
    // For each row, the sign of its comparison with the bar.
    const int8_t* compare_with_bar(const Vector& values, Arena& arena) const;
    // Drops most rows that come after the bar, by a quick comparison.
    Rows rows_not_after_bar(const Vector& values, Arena& arena) const;
  };

  void hint_at_bar(const SortKey& key, bool best_rows_come_last);
  void read_input();
  Rows rows_before_bar(Batch& batch) const;
  Rows best_by_first_key(Batch& batch, Rows rows) const;
  // Drops all but the best rows, of which the last becomes the bar.
  void keep_best(bool sorted);

  uint32_t limit_;
  size_t memory_limit_;
  Input input_;
  std::vector<Key> keys_;
  RowStore rows_;
  bool has_bar_ = false;
  Arena bar_arena_;

  bool computed_ = false;
  RowStore::Reader reader_;
  Arena arena_;
};

}  // namespace colonnade::exec
