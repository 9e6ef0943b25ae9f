#pragma once

#include "exec/aggregate/aggregate_function.h"
#include "vector/keys/ordering.h"

namespace colonnade::exec {

// Finds percentiles and modes.
class OrderStatistic {
 public:
  OrderStatistic(const AggregateFunction& function, Oid collation, const ValueType& type);

  // For the states of a collection.
  Vector of(const Vector& collections, Arena& arena);

 private:
  Datum of_values(const Vector& values);
  double interpolated(const Vector& values);
  uint32_t commonest_row(const Vector& values);

  AggregateFunction function_;
  ValueType type_;
  Ordering ordering_;
  Arena scratch_;
};

}  // namespace colonnade::exec
