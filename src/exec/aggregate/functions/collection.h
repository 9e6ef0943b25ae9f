#pragma once

#include "exec/aggregate/accumulator.h"
#include "exec/spill/spool.h"
#include "vector/column_store.h"

namespace colonnade::exec {

// Keeps all values, in the order of their arrival, and brings them together by group only when the states are wanted.
// A state is a chunk with one column.
class Collection final : public Accumulator {
 public:
  explicit Collection(const Setting& setting) : values_(setting.type), spilled_(*setting.node) {}

  void grow(uint32_t groups) override { group_count_ = groups; }
  void clear() override;
  // Making states and sorting them takes twice as much again.
  size_t bytes() const override { return 3 * (values_.bytes() + groups_.bytes()); }
  void spill() override;

  void add(const Vector& values, Groups groups, Arena& arena) override;
  void merge(const Vector& states, Groups groups, Arena& arena) override;
  Vector states(std::span<const uint32_t> groups, Arena& arena) override;

  // If so there are no states, and the values come from spilled_values() alone.
  bool has_spilled() const { return !spilled_.empty(); }
  // Batches of a value and its group.
  BatchSource& spilled_values();

 private:
  void forget_values();
  void arrange_by_group();
  std::string_view chunk_of(std::span<const uint32_t> entries);

  ColumnStore values_;
  GrowingArray<uint32_t> groups_;  // Of each value.
  uint32_t group_count_ = 0;
  GrowingArray<uint32_t> entries_;  // The values' numbers, group after group.
  GrowingArray<uint32_t> ends_;
  GrowingArray<char> chunk_;
  Arena scratch_;
  Spool spilled_;
};

}  // namespace colonnade::exec
