#pragma once

#include <cstdint>

#include "access/order/row_order.h"
#include "pg/memory.h"

namespace colonnade::access {

// Places rows on a Z-order curve. Each key counts by its rank in a sample of the table, so any type that can be sorted
// will do, and skewed values spread as well as even ones. Server-style.
class ZOrder {
 public:
  static constexpr int kMaxKeys = 8;

  ZOrder(Relation table, const RowOrder& order);

  int64_t place(const NullableDatum* keys) const;

 private:
  KeyComparer comparer_;
  pg::Array<NullableDatum>* samples_;  // For each key, sorted.
};

}  // namespace colonnade::access
