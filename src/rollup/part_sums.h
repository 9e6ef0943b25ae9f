#pragma once

#include <deque>
#include <map>

#include "exec/aggregate/aggregate_function.h"
#include "exec/expr/compiler.h"
#include "rollup/definition.h"
#include "vector/keys/equality.h"

namespace colonnade::rollup {

// For the keys of cells, whose equal values are the same in every way.
Equality equality_of_keys(const ValueType& type);

// Computes parts for cells, from batches of the table's rows. Ordinary C++.
class PartSums final : exec::Accumulators {
 public:
  // No part is a sample.
  PartSums(exec::Compiler& compiler, const Definition& definition, std::span<const int> parts);

  // Begins anew, for only some of those parts.
  void start(uint32_t cells, std::span<const int> parts);
  void add(Batch& batch, const uint32_t* cells);
  size_t bytes() const;
  Vector values(int part, std::span<const uint32_t> cells, Arena& arena) const;

 private:
  static constexpr int kAnyPart = -1;

  struct Feed {
    int part;
    exec::AccumulatorKind kind;
    exec::Expression* argument;  // Null for a count of rows.
    exec::Expression* second;    // Of a pair.
    std::unique_ptr<exec::Accumulator> accumulator;
  };

  exec::AggregateResult start_part(const Part& part);
  exec::AggregateResult feed(int part, const exec::AccumulatorKind& kind, Expr* argument, Expr* second = nullptr);
  exec::AggregateResult row_count() override;
  exec::AggregateResult value_count(Expr* argument) override;
  exec::AggregateResult states(const exec::AccumulatorKind& kind, Expr* argument) override;
  exec::AggregateResult states_of_pairs(const exec::AccumulatorKind& kind, Expr* first, Expr* second) override;

  exec::Compiler& compiler_;
  int part_ = 0;  // The one that is being set up.
  std::deque<Feed> feeds_;
  std::vector<Feed*> running_;
  exec::AggregateResult row_count_;
  std::map<int, exec::AggregateResult> results_;
};

}  // namespace colonnade::rollup
