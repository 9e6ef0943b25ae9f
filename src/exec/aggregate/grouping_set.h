#pragma once

#include <memory>
#include <vector>

#include "exec/aggregate/accumulator_set.h"
#include "exec/aggregate/aggregate_plan.h"
#include "exec/node/driver.h"

namespace colonnade::exec {

// The groups by one set of keys, from input rows to batches of the node's scan tuple.
class GroupingSet final : public BatchSource {
 public:
  // Each of its tables may take `memory_limit`.
  GroupingSet(Driver& driver, const AggregatePlan& plan, const AggregatePlan::Set& set, int child_width,
              size_t memory_limit);

  Grouping& groups() { return groups_; }
  // The tables of the aggregates with DISTINCT.
  std::vector<Grouping*> distinct_values() const;

  void consume(Batch& batch);
  bool may_take_summaries() const;
  // A Summarizer.
  bool take_summaries(uint32_t rows, const SummaryOf& summary_of);
  // Once the tables of distinct values have all of their input.
  void finish_input();
  Batch* next() override;
  // For a table that is whole.
  void rewind();
  void reset();

 private:
  // Some groups of the table.
  class Results final : public Batch {
   public:
    explicit Results(GroupingSet& owner) : owner_(owner) {}
    Batch& of(uint32_t first, uint32_t size);

   private:
    Vector fetch(int index, Rows rows, Arena& arena) override;

    GroupingSet& owner_;
    uint32_t first_ = 0;
    Arena arena_;
  };

  std::vector<Equality> key_equalities() const;
  AccumulatorSet& accumulators_for(Expr* filter, const AggregateCall* distinct_call);
  AggregateResult result_of_call(const Aggref* node, std::span<Expr* const> inputs);
  AggregateResult first_value_of(Var* column);
  std::span<const Vector> keys_in(Batch& batch, Rows rows);
  std::optional<Groups> locate_by_origins(Batch& batch);
  void consume_first_rows(Batch& batch, Groups groups);

  Driver& driver_;
  bool is_grouped_;
  std::vector<AggregatePlan::Key> keys_;
  size_t memory_limit_;
  Grouping groups_;
  std::vector<std::unique_ptr<AccumulatorSet>> accumulator_sets_;
  std::optional<AccumulatorSet> first_rows_;  // For the columns that depend on the keys.
  std::vector<AggregateResult> outputs_;      // For the columns of the scan tuple that are used.

  int batches_until_origins_ = 0;
  uint32_t next_group_ = 0;
  uint32_t end_group_ = 0;
  Results results_{*this};
};

}  // namespace colonnade::exec
