#pragma once

#include <array>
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
  bool single = false;     // It is known to be the same for all.
  uint32_t first_new = 0;  // Those with lower numbers had rows in earlier batches.

  uint32_t operator[](size_t row) const { return numbers[row]; }
};

// The rows that `rows` picks from those of `groups`.
inline Groups subset(Groups groups, Rows rows, Arena& arena) {
  if (rows.is_all() || groups.single) return {groups.numbers, rows.size, groups.single};
  return {pick(groups.numbers, rows.positions, rows.size, arena), rows.size};
}

// Adds `value(row)` to each row's group, of so many. Nothing may overflow.
template <class Value>
void add_to_groups(std::span<int64_t> totals, Groups groups, Value value) {
  // An addition must wait for the last one to the same place. So for few groups, rows take turns among several places.
  constexpr size_t kFewGroups = 32;
  constexpr uint32_t kTurns = 4;
  uint32_t row = 0;
  if (totals.size() <= kFewGroups && groups.size >= kFewGroups * kTurns) {
    std::array<std::array<int64_t, kFewGroups>, kTurns> parts{};
    for (; row + kTurns <= groups.size; row += kTurns) {
      for (uint32_t turn = 0; turn < kTurns; ++turn) parts[turn][groups[row + turn]] += value(row + turn);
    }
    for (const auto& part : parts) std::ranges::transform(totals, part, totals.begin(), std::plus<>());
  }
  int64_t* __restrict places = totals.data();
#pragma GCC unroll 4
  for (; row < groups.size; ++row) places[groups[row]] += value(row);
}

// A running value for each group. Aggregates are made of these: an average is a sum and a count.
class Accumulator {
 public:
  struct Setting {
    ValueType type;  // Of the values.
    Oid sort_operator;
    Oid collation;
    std::string_view separator;
  };

  virtual ~Accumulator() = default;

  // Adds empty groups.
  virtual void grow(uint32_t groups) = 0;
  virtual void clear() = 0;
  virtual size_t bytes() const = 0;
  // Merging the states of some groups gives just what adding their values would.
  virtual bool merges_exactly() const { return true; }
  virtual bool takes_wide() const { return false; }

  // There is at least one value, and none is NULL or opaque.
  virtual void add(const Vector& values, Groups groups, Arena& arena) = 0;
  // In place of add(), for one that takes pairs. The second of a pair may be NULL.
  virtual void add_pairs(const Vector& /*firsts*/, const Vector& /*seconds*/, Groups /*groups*/, Arena& /*arena*/) {}
  // If so, add_summary() does the work of add() for rows of one group, without their values.
  virtual bool accepts(const Summary& /*summary*/) const { return false; }
  virtual void add_summary(const Summary& /*summary*/, Groups /*groups*/) {}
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

using MakeAccumulator = std::unique_ptr<Accumulator> (*)(const Accumulator::Setting& setting);

// All that an accumulator depends on, but for its values.
struct AccumulatorKind {
  MakeAccumulator make;
  Oid sort_operator = InvalidOid;
  Oid collation = InvalidOid;
  std::string_view separator;

  std::unique_ptr<Accumulator> for_type(const ValueType& type) const {
    return make({type, sort_operator, collation, separator});
  }
  bool operator==(const AccumulatorKind&) const = default;
};

template <class T>
std::unique_ptr<Accumulator> make_accumulator(const Accumulator::Setting& setting) {
  if constexpr (std::is_constructible_v<T, const Accumulator::Setting&>) {
    return std::make_unique<T>(setting);
  } else {
    return std::make_unique<T>();
  }
}

// Ignores the values.
std::unique_ptr<Accumulator> make_count(const Accumulator::Setting& setting);
// Of integers or numerics, as a numeric.
std::unique_ptr<Accumulator> make_exact_sum(const Accumulator::Setting& setting);
// Of floats, in the precision of float8 and of float4.
std::unique_ptr<Accumulator> make_double_sum(const Accumulator::Setting& setting);
std::unique_ptr<Accumulator> make_float_sum(const Accumulator::Setting& setting);
// Keeps the first value.
std::unique_ptr<Accumulator> make_any_value(const Accumulator::Setting& setting);

}  // namespace colonnade::exec
