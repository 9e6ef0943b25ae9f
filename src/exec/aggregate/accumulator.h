#pragma once

#include <memory>
#include <span>

#include "vector/batch.h"
#include "vector/keys/ordering.h"
#include "vector/row_selection.h"

namespace colonnade::exec {

// The group of each row of a batch.
struct Groups {
  const uint32_t* numbers = nullptr;
  uint32_t size = 0;
  bool single = false;  // It is known to be the same for all.

  uint32_t operator[](size_t row) const { return numbers[row]; }
};

// The rows that `rows` picks from those of `groups`.
inline Groups subset(Groups groups, Rows rows, Arena& arena) {
  if (rows.is_all() || groups.single) return {groups.numbers, rows.size, groups.single};
  return {pick(groups.numbers, rows.positions, rows.size, arena), rows.size};
}

// A running value for each group. Aggregates are made of these: an average is a sum and a count.
class Accumulator {
 public:
  virtual ~Accumulator() = default;

  // Adds empty groups.
  virtual void grow(uint32_t groups) = 0;
  virtual void clear() = 0;
  virtual size_t bytes() const = 0;

  // There is at least one value, and none is NULL or opaque.
  virtual void add(const Vector& values, Groups groups, Arena& arena) = 0;
  // Does the work of add() without the values, if it can.
  virtual bool add_summary(const Summary& /*summary*/, Groups /*groups*/) { return false; }
  // Like add(), for what states() gave in another table.
  virtual void merge(const Vector& states, Groups groups, Arena& arena) { add(states, groups, arena); }
  // The same, where some states may be NULL.
  void merge_present(const Vector& states, Groups groups, Arena& arena) {
    const Rows rows = rows_not_null(states.nulls, states.size, arena);
    if (rows.size > 0) merge(without_nulls(states, rows, arena), subset(groups, rows, arena), arena);
  }
  // NULL for a group that has had no value.
  virtual Vector states(std::span<const uint32_t> groups, Arena& arena) = 0;
};

// Ignores the values.
std::unique_ptr<Accumulator> make_count();
// Of integers or numerics, as a numeric.
std::unique_ptr<Accumulator> make_exact_sum();
std::unique_ptr<Accumulator> make_float_sum(bool as_float4);
// Its states are Moments.
std::unique_ptr<Accumulator> make_moments();
// Of points. Its states are PairMoments.
std::unique_ptr<Accumulator> make_pair_moments();
std::unique_ptr<Accumulator> make_interval_sum();
std::unique_ptr<Accumulator> make_common_bits();
std::unique_ptr<Accumulator> make_any_bits();
// Keeps all values. A state is a chunk with one column.
std::unique_ptr<Accumulator> make_collection(const ValueType& type);
// The value that the operator sorts first.
std::unique_ptr<Accumulator> make_extreme(Oid op, Oid collation, const ValueType& type);
std::unique_ptr<Accumulator> make_any_value(const ValueType& type);

struct Moments {
  double count = 0;
  double sum = 0;
  double squared_deviations = 0;  // From the mean.
};

// In the order in which PostgreSQL's final functions take them.
struct PairMoments {
  double count = 0;
  double x_sum = 0;
  double x_squared_deviations = 0;
  double y_sum = 0;
  double y_squared_deviations = 0;
  double deviation_products = 0;
};

}  // namespace colonnade::exec
