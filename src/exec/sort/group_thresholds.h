#pragma once

#include <vector>

#include "exec/sort/sort_key.h"
#include "vector/keys/key_index.h"
#include "vector/keys/ordering.h"
#include "vector/row_store.h"

namespace colonnade::exec {

// For a sort of which only the first few rows with each value of the leading keys are wanted. Once a group has that
// many, the next key of its last row is the threshold that later rows must reach.
class GroupThresholds {
 public:
  // `keys` are the leading ones and the next, whose order is given. Null if the types don't lend themselves.
  static std::unique_ptr<GroupThresholds> make(std::span<const SortKey> keys, const Ordering& ordering,
                                               const RowStore& rows);

  GroupThresholds(std::span<const SortKey> keys, const Ordering& ordering, std::vector<Equality> equalities);

  // Replaces all thresholds by those of these rows.
  void set(const RowStore& rows, std::span<const uint32_t> last_rows);
  void clear() { thresholds_.clear(); }
  // Drops most rows that fall short of their group's threshold.
  Rows rows_in_reach(Batch& batch);

 private:
  uint64_t word_of(const Vector& values, uint32_t row) const;

  std::span<const SortKey> leading_keys_;
  int column_;
  const Ordering& ordering_;
  KeyIndex groups_;
  GrowingArray<uint64_t> thresholds_;
  uint8_t scale_ = 0;
};

}  // namespace colonnade::exec
