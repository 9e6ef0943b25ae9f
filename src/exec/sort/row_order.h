#pragma once

#include <memory>
#include <vector>

#include "exec/sort/sort_key.h"
#include "vector/keys/equality.h"
#include "vector/row_store.h"
#include "vector/sort/radix_sort.h"

namespace colonnade::exec {

// The order that some keys give to rows.
class RowOrder {
 public:
  struct Key {
    int column;
    bool nulls_first;
    bool only_groups;
    std::unique_ptr<Ordering> ordering;

    int compare(const Vector& a, size_t a_row, const Vector& b, size_t b_row) const {
      return ordering->compare(a, a_row, b, b_row, nulls_first);
    }
  };

  // The store gives the columns' types.
  RowOrder(std::span<const SortKey> keys, const RowStore& rows);

  std::span<const Key> keys() const { return keys_; }
  // Whether the keys that only group may put their values in any order. compare() always gives the true one, so rows
  // that are only a part of those to be sorted need that.
  void allow_grouping(bool allowed) { may_group_ = allowed; }
  // As radix_sort(). Without keys, the rows stay as they are.
  std::span<const uint32_t> sort(const RowStore& rows, Arena& arena, std::span<const Places> wanted = kAllPlaces,
                                 uint64_t first_place = 0) const;

 private:
  std::vector<Key> keys_;
  bool may_group_ = true;
};

// The equalities that go with the keys' operators. The store gives the columns' types.
std::vector<Equality> equalities_of(std::span<const SortKey> keys, const RowStore& rows);

// Compares each of some sorted rows with the one before it.
class Ties {
 public:
  // The counts are bytes.
  static constexpr size_t kMaxKeys = UINT8_MAX;

  explicit Ties(std::span<const RowOrder::Key> keys) : keys_(keys) {}

  // For each row, in how many leading keys it ties. The very first row ties in none.
  const uint8_t* in(Batch& batch);

 private:
  std::span<const RowOrder::Key> keys_;
  std::vector<Vector> last_row_;
  Arena arena_;
};

}  // namespace colonnade::exec
